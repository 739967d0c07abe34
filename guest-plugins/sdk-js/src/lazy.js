/**
 * Loads each value when its key is first looked up.
 * @template K, V
 */
export class LazyMap {
  /** @type {Map<K, V>} */
  known = new Map();

  /** @param {(key: K) => V} load */
  constructor(load) {
    this.load = load;
  }

  /** @param {K} key */
  get(key) {
    let value = this.known.get(key);
    if (value === undefined) this.known.set(key, (value = this.load(key)));
    return value;
  }
}
