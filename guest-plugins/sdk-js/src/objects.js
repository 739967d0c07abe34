// Pods, jobs and queues, as one hook call sees them.

import { dependOnOtherNodes } from "./call.js";
import { Node } from "./node.js";
import { Resources } from "./resources.js";
import { jobs, pods, queues } from "./wit.js";

/** An object that lasts for one call. Each fact is fetched when it is first asked for. */
class Labelled {
  /** @type {Pick<typeof pods, "label" | "annotation">} */
  static host;
  /** @type {Map<string, any> | undefined} */
  #facts;

  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }

  /**
   * @protected
   * @template T
   * @param {string} fact
   * @param {(id: number) => T} read
   * @returns {T}
   */
  once(fact, read) {
    this.#facts ??= new Map();
    if (!this.#facts.has(fact)) this.#facts.set(fact, read(this.id));
    return this.#facts.get(fact);
  }

  /** @param {string} key */
  label(key) {
    const { host } = /** @type {typeof Labelled} */ (this.constructor);
    return this.once(`label ${key}`, (id) => host.label(id, key));
  }

  /** @param {string} key */
  annotation(key) {
    const { host } = /** @type {typeof Labelled} */ (this.constructor);
    return this.once(`annotation ${key}`, (id) => host.annotation(id, key));
  }
}

/** A pod. Pods that agree on the facts that a hook read share its answer. */
export class Pod extends Labelled {
  static host = pods;

  /** What it takes on a node, summed as the kubelet sums it, with one of `pods`. */
  get requests() {
    return this.once("requests", (id) => new Resources(pods.requests(id)));
  }

  /** An answer that reads this serves no other pod. */
  get name() {
    return this.once("name", pods.name);
  }

  get namespace() {
    return this.once("namespace", pods.namespace);
  }

  /** In seconds since the Unix epoch. */
  get created() {
    return this.once("created", pods.created);
  }

  /** When it started, or else was given its node. */
  get started() {
    return this.once("started", pods.started);
  }

  /** The annotation `volcano.sh/task-priority`, else the value of its PriorityClass. */
  get priority() {
    return this.once("priority", pods.priority);
  }

  /** The name of its PriorityClass, or empty. */
  get priorityClass() {
    return this.once("priorityClass", pods.priorityClass);
  }

  /** Its `volcano.sh/task-spec`, or empty. */
  get role() {
    return this.once("role", pods.role);
  }

  /** The number that ends its name, if the name has three or more parts. */
  get index() {
    return this.once("index", pods.index);
  }

  get tolerations() {
    return this.once("tolerations", pods.tolerations);
  }

  /** The image of each container and init container, as written. */
  get images() {
    return this.once("images", pods.images);
  }

  get job() {
    return this.once("job", (id) => new Job(pods.job(id)));
  }

  /** Its job's queue. Unlike `job.queue`, this lets the queue's jobs share an answer. */
  get queue() {
    return this.once("queue", (id) => new Queue(pods.queue(id)));
  }

  /** The node that it is placed on. */
  get node() {
    dependOnOtherNodes();
    const row = this.once("node", pods.node);
    return row === undefined ? undefined : new Node(row);
  }
}

/** A PodGroup and its pods. Counts and amounts include trial placements. */
export class Job extends Labelled {
  static host = jobs;

  /** Its PodGroup's name. */
  get name() {
    return this.once("name", jobs.name);
  }

  get namespace() {
    return this.once("namespace", jobs.namespace);
  }

  /** Its PodGroup's creation time, in seconds since the Unix epoch. */
  get created() {
    return this.once("created", jobs.created);
  }

  /** The longest `activeDeadlineSeconds` of its pending pods, if each has one. */
  get deadline() {
    return this.once("deadline", jobs.deadline);
  }

  get queue() {
    return this.once("queue", () => new Queue(this.once("spec", jobs.spec).queue));
  }

  /** The value of its PriorityClass, else of the default class, else 0. */
  get priority() {
    return this.once("spec", jobs.spec).priority;
  }

  get minMember() {
    return this.once("spec", jobs.spec).minMember;
  }

  /** Its pods by state. */
  get members() {
    return this.once("members", jobs.members);
  }

  /** The groups of its pods that share a `volcano.sh/task-spec`, in order of name. */
  get roles() {
    const names = this.once("roleNames", jobs.roleNames);
    return this.once("roles", jobs.roles).map((role, at) => ({ name: names[at], ...role }));
  }

  /** Its `minResources`. */
  get minimum() {
    return this.once("minimum", (id) => new Resources(jobs.amounts(id, "minimum")));
  }

  /** The requests of its placed pods, without terminating ones. */
  get allocated() {
    return this.once("allocated", (id) => new Resources(jobs.amounts(id, "allocated")));
  }

  /** The requests of its pods that have no node. */
  get pending() {
    return this.once("pending", (id) => new Resources(jobs.amounts(id, "pending")));
  }
}

/** A queue. Amounts are of its own jobs, and include trial placements. */
export class Queue extends Labelled {
  static host = queues;

  get name() {
    return this.once("name", queues.name);
  }

  get priority() {
    return this.once("spec", queues.spec).priority;
  }

  /** At least 1. */
  get weight() {
    return this.once("spec", queues.spec).weight;
  }

  /** Whether its state is `Open`. */
  get open() {
    return this.once("spec", queues.spec).open;
  }

  get reclaimable() {
    return this.once("spec", queues.spec).reclaimable;
  }

  /**
   * Its parent, if that exists.
   * @returns {Queue | undefined}
   */
  get parent() {
    const { parent } = this.once("spec", queues.spec);
    return parent === undefined ? undefined : new Queue(parent);
  }

  /** Its `spec.capability`. A resource that is not listed has no limit. */
  get capability() {
    return this.once("capability", (id) => new Resources(queues.amounts(id, "capability")));
  }

  /** Its `spec.guarantee.resource`. */
  get guarantee() {
    return this.once("guarantee", (id) => new Resources(queues.amounts(id, "guarantee")));
  }

  /** Its `spec.deserved`. */
  get deserved() {
    return this.once("deserved", (id) => new Resources(queues.amounts(id, "deserved")));
  }

  /** The requests of its placed pods, without terminating ones. */
  get allocated() {
    return this.once("allocated", (id) => new Resources(queues.amounts(id, "allocated")));
  }

  /** `allocated`, plus the requests of pods that wait for a node. */
  get demand() {
    return this.once("demand", (id) => new Resources(queues.amounts(id, "demand")));
  }
}
