// Reads a plugin's `arguments`.

/** @param {unknown} value a value, or the constructor that stands for its type */
function kind(value) {
  if (typeof value === "function") return value.name.toLowerCase();
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/**
 * The values in this JSON, with defaults for the rest, or else what is wrong with it.
 * @param {Record<string, unknown>} declared
 * @param {string} json
 * @returns {Record<string, unknown> | string}
 */
export function readArguments(declared, json) {
  const given = JSON.parse(json);
  // A misspelt argument is the likelier cause of a missing one, so it is reported first.
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(declared, name)) return `unknown argument \`${name}\``;
    const expected = kind(declared[name]);
    if (kind(value) !== expected) {
      return `argument \`${name}\`: expected ${expected}, not ${JSON.stringify(value)}`;
    }
  }
  const values = { ...declared, ...given };
  const missing = Object.keys(values).find((name) => typeof values[name] === "function");
  return missing ? `missing argument \`${missing}\`` : values;
}
