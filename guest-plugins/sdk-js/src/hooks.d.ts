// The hooks that a plugin may have.

import type * as devices from "scoria:plugin/devices@0.1.0";
import type * as domains from "scoria:plugin/domains@0.1.0";
import type { Purpose } from "scoria:plugin/evict@0.1.0";
import type { Claim } from "scoria:plugin/hold@0.1.0";
import type { Scale } from "scoria:plugin/score@0.1.0";
import type { Node } from "./node.js";
import type { Job, Pod, Queue } from "./objects.js";
import type { Resources } from "./resources.js";

/** A number, or up to 32 that are compared in turn. The lower goes first. */
export type Key = number | number[];

/** Why a job may not go on. `explain` and the pods' conditions print it. */
export interface Refusal {
  /** One CamelCase word that scripts can match. */
  reason: string;
  /** The cause, with its amounts. */
  message: string;
  /** What would let the job go on. */
  advice?: string;
  /** A larger cluster would lift the refusal. Autoscalers act on this. */
  moreNodesHelp?: boolean;
  /** Neither a new job nor a placement can lift it, so the host asks again less often. */
  untilEased?: boolean;
}

/** Nothing abstains. `last-resort` waits while any other queue can place something. */
export type Vote = void | "permit" | "last-resort" | Refusal;

/**
 * Nothing passes the node. A reason follows a count, as in "3 node(s) had no licence". It is
 * resolvable if evicting pods, or their ending, could lift it.
 */
export type Verdict = void | string | { text: string; resolvable: boolean };

/** A search for victims. */
export interface Eviction {
  purpose: Purpose;
  /** The action may take a job's pods all together. */
  wholeGangs: boolean;
  /** The job that wants the room. */
  asker: Job;
}

/** A job whose gang lacks only room. */
export interface Waiter {
  job: Job;
  /** When it last lost a member of a gang that ran, if it still lacks one. */
  brokenAt?: number;
  /** When its hold began, or when a pod last left a node of that hold. */
  gainedAt?: number;
}

/** The values of arguments, from their declarations. */
export type Values<Declared> = {
  [Name in keyof Declared]: Declared[Name] extends (...values: never[]) => infer Value
    ? Value
    : Declared[Name];
};

/** Write the hooks that you need. Only their families are exported. */
export interface Hooks {
  name: string;
  version?: string;
  /** Runs once, before any hook. Return a string to refuse the conf. Notes are for the operator. */
  configure?(setup: { hierarchy: boolean; notes: string[] }): string | void;

  queueKey?(queue: Queue): Key;
  /** The other queues whose keys can change when this queue's `allocated` does. */
  queuesMovedBy?(queue: Queue): Queue[];
  /** Orders the jobs of one queue. */
  jobKey?(job: Job): Key;
  /** Orders the pods of one job. */
  taskKey?(pod: Pod): Key;
  /** Orders the pods that might be evicted for `asker`. */
  victimKey?(asker: Job, pod: Pod): Key;

  /** May this job be placed at all? */
  valid?(job: Job): Vote;
  /** May this job be enqueued? After a permit, later tiers are not asked. */
  enqueueable?(job: Job): Vote;
  /** Has this queue had enough? A refusal holds its jobs. */
  overused?(queue: Queue): Vote;
  /** May the job's queue take `ask` more, for pods that would be bound together? */
  allocatable?(job: Job, ask: Resources): Vote;
  /** May the job's queue take `ask` from other queues? */
  mayReclaim?(job: Job, ask: Resources): Vote;

  /** How many more pods the job needs before any is bound: in all, and for each of `job.roles`. */
  shortfall?(job: Job): number | { members: number; roles: number[] };
  /** May this job evict others? */
  starving?(job: Job): boolean;

  /** Why the node may not take the pod. */
  filter?(pod: Pod, node: Node): Verdict;

  /** One node's raw value. The highest sum of weight × scaled value wins. */
  score?(pod: Pod, node: Node): number;
  /** How the host scales the values of `score`. With `raw`, the default, 0 to 100 is customary. */
  scale?: Scale;
  /** What the scaled `score` is multiplied by. */
  scoreWeight?(): number;

  /** Judges a pod as the next to go. It may only if a plugin offers it and none protects it. */
  stance?(eviction: Eviction, candidate: Pod): void | "offer" | { protect: string };
  /** Whether `stance` can ever offer. If not, it is asked only about pods on offer. */
  offers?(purpose: Purpose): boolean;

  /** Whether room should be held for a job that waits. */
  wantsHold?(waiter: Waiter): Claim;
  /** The kinds of controller whose pods a hold never expects to end. */
  lastingOwners?(): string[];
  /** May `borrower` use held room? `expected` is when the holder should get it, if known. */
  mayBorrow?(holder: Job, expected: number | undefined, borrower: Job): boolean;

  /** Picks devices in each pool, in the contract's own types. Nothing leaves it to others. */
  chooseDevices?(
    pod: Pod,
    resource: string,
    ask: devices.Ask,
    shapes: devices.Shape[],
    pools: devices.Pool[],
  ): devices.Answer | undefined;
  /** Says where in the network a gang goes, in the contract's own types. */
  arrange?(job: Job, pods: Pod[]): domains.Plan;
}

/** What `plugin()` returns. */
export interface Plugin {
  definition: Hooks & { arguments?: Record<string, unknown> };
  families: string[];
}
