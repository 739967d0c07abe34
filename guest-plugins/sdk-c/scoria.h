// Write Scoria scheduler plugins in C.
//
// A plugin defines any of the hooks at the end of this file, and exports only their families. Facts
// are fetched when a hook asks for them, and the host reuses each answer until a fact that it read
// changes. So a hook must answer from its arguments and from what it reads in that very call.
//
// Free nothing. What the SDK or wit.h returns lasts until the hook does, and for ever in
// scoria_configure. A string that is absent is nullptr, and a time that is absent is NAN.
//
// What this file does not wrap is in wit.h, whose functions take each object's `id`.

#ifndef SCORIA_H
#define SCORIA_H

#include "wit.h"

// ---- Errors and text

// Ends the call with a fault that shows this message, formatted as by printf, and where it is.
#define scoria_fail(...) scoria_fail_at(__FILE_NAME__, __LINE__, scoria_format(__VA_ARGS__))
[[noreturn]] void scoria_fail_at(const char *file, int line, const char *message);
// As sprintf, into memory of the SDK's.
[[gnu::format(printf, 1, 2)]] const char *scoria_format(const char *format, ...);
// Memory that lasts as long as what the SDK returns.
void *scoria_allocate(size_t bytes);
// Whether both strings are present, and the same.
bool scoria_equal(const char *first, const char *second);

// ---- Resources: millicores for cpu, bytes for memory, and else whole units

typedef uint32_t scoria_resource;
enum { SCORIA_CPU, SCORIA_MEMORY, SCORIA_PODS };
// The result may be kept between calls.
scoria_resource scoria_resource_named(const char *name);

typedef struct {
  const scoria_plugin_types_amount_t *items;
  size_t count;
} scoria_amounts;
// One amount; 0 if it is not listed.
double scoria_amount(scoria_amounts amounts, scoria_resource resource);

// ---- Nodes, pods, jobs and queues. Each lasts for one call

typedef struct {
  uint32_t id;
} scoria_node;
typedef struct {
  uint32_t id;
} scoria_pod;
typedef struct {
  uint32_t id;
} scoria_job;
typedef struct {
  uint32_t id;
} scoria_queue;

const char *scoria_node_name(scoria_node node);
const char *scoria_node_label(scoria_node node, const char *key);
const char *scoria_node_annotation(scoria_node node, const char *key);
double scoria_node_allocatable(scoria_node node, scoria_resource resource);
// The sum of its pods' requests, with trial placements but not the pod being placed.
double scoria_node_requested(scoria_node node, scoria_resource resource);
// Allocatable less requested. It is negative on a node that is overfull.
double scoria_node_free(scoria_node node, scoria_resource resource);
bool scoria_node_cordoned(scoria_node node);
scoria_plugin_nodes_list_taint_t scoria_node_taints(scoria_node node);

// Pods that agree on the facts that a hook read share its answer. None shares a name.
const char *scoria_pod_name(scoria_pod pod);
const char *scoria_pod_namespace(scoria_pod pod);
const char *scoria_pod_label(scoria_pod pod, const char *key);
const char *scoria_pod_annotation(scoria_pod pod, const char *key);
const char *scoria_pod_role(scoria_pod pod);
double scoria_pod_request(scoria_pod pod, scoria_resource resource);
int32_t scoria_pod_priority(scoria_pod pod);
// Times are in seconds since the Unix epoch.
double scoria_pod_created(scoria_pod pod);
double scoria_pod_started(scoria_pod pod);
scoria_job scoria_pod_job(scoria_pod pod);
// Unlike the queue of its job, this lets the queue's jobs share an answer.
scoria_queue scoria_pod_queue(scoria_pod pod);

const char *scoria_job_name(scoria_job job);
const char *scoria_job_namespace(scoria_job job);
const char *scoria_job_label(scoria_job job, const char *key);
const char *scoria_job_annotation(scoria_job job, const char *key);
scoria_queue scoria_job_queue(scoria_job job);
int32_t scoria_job_priority(scoria_job job);
uint32_t scoria_job_min_member(scoria_job job);
double scoria_job_created(scoria_job job);
// The longest activeDeadlineSeconds of its pending pods, if each has one.
double scoria_job_deadline(scoria_job job);
scoria_plugin_jobs_member_counts_t scoria_job_members(scoria_job job);
// `which` is a SCORIA_PLUGIN_JOBS_JOB_AMOUNT_ constant.
scoria_amounts scoria_job_amounts(scoria_job job, scoria_plugin_jobs_job_amount_t which);

const char *scoria_queue_name(scoria_queue queue);
const char *scoria_queue_label(scoria_queue queue, const char *key);
const char *scoria_queue_annotation(scoria_queue queue, const char *key);
scoria_plugin_queues_queue_spec_t scoria_queue_spec(scoria_queue queue);
// `which` is a SCORIA_PLUGIN_QUEUES_QUEUE_AMOUNT_ constant.
scoria_amounts scoria_queue_amounts(scoria_queue queue, scoria_plugin_queues_queue_amount_t which);

// ---- The cluster

typedef struct {
  const scoria_node *items;
  size_t count;
} scoria_nodes;
typedef struct {
  const scoria_pod *items;
  size_t count;
} scoria_pods;
typedef struct {
  const scoria_queue *items;
  size_t count;
} scoria_queues;

// Every node, by name. A filter or a score that reads this is asked again about all nodes.
scoria_nodes scoria_all_nodes();
scoria_queues scoria_all_queues();
// `which` is a SCORIA_PLUGIN_CLUSTER_CLUSTER_AMOUNT_ constant.
scoria_amounts scoria_cluster_amounts(scoria_plugin_cluster_cluster_amount_t which);
// The cycle's time. The answer then lasts for one cycle.
double scoria_now();
// Whether the cycle's time is at or past `moment`. If not, the host asks again then.
bool scoria_has_reached(double moment);
// Says that this answer for a node may depend on any other node. The SDK calls it for you. Call it
// yourself after reading other nodes through wit.h.
void scoria_depend_on_other_nodes();

// ---- Starting

typedef struct {
  // The flag enableHierarchy.
  bool hierarchy;
  // The rest is for the plugin to set.
  const char *name, *version;
  // What refuses the conf. It should name the argument at fault.
  const char *error;
  // A remark for the operator, such as that an argument has no effect.
  const char *note;
  // What the scaled scoria_score is multiplied by; 1 unless it is set.
  double score_weight;
  // An EXPORTS_SCORIA_PLUGIN_SCORE_SCALE_ constant. Unscaled, values of 0 to 100 are customary.
  exports_scoria_plugin_score_scale_t score_scale;
} scoria_setup;

// Arguments of the conf, for scoria_configure. One that it does not ask for refuses the conf, and
// so does one of the wrong type. With nullptr or NAN as the fallback, the argument is required.
const char *scoria_text_argument(const char *name, const char *fallback);
double scoria_number_argument(const char *name, double fallback);
bool scoria_flag_argument(const char *name, bool fallback);
// An argument of any type, as JSON.
const char *scoria_json_argument(const char *name, const char *fallback);

// ---- Answers

// Up to 32 numbers, compared in turn. The lower goes first.
typedef struct {
  uint8_t length;
  double numbers[32];
} scoria_key;
#define SCORIA_KEY(...)                                                                            \
  ((scoria_key){sizeof((double[]){__VA_ARGS__}) / sizeof(double), {__VA_ARGS__}})

typedef exports_scoria_plugin_admit_vote_t scoria_vote;
#define SCORIA_ABSTAIN ((scoria_vote){.tag = EXPORTS_SCORIA_PLUGIN_ADMIT_VOTE_ABSTAIN})
#define SCORIA_PERMIT ((scoria_vote){.tag = EXPORTS_SCORIA_PLUGIN_ADMIT_VOTE_PERMIT})
// For overused and allocatable: wait while any other queue can place something.
#define SCORIA_LAST_RESORT ((scoria_vote){.tag = EXPORTS_SCORIA_PLUGIN_ADMIT_VOTE_LAST_RESORT})
// One CamelCase word for scripts, the cause, and what would let the job go on. The refusal's other
// fields are in the result's `val.reject`.
scoria_vote scoria_reject(const char *reason, const char *message, const char *advice);

typedef struct {
  // It follows a count, as in "3 node(s) had no licence".
  const char *reason;
  // Evicting pods, or their ending, could change the verdict.
  bool resolvable;
} scoria_verdict;
#define SCORIA_PASS ((scoria_verdict){nullptr, false})
#define scoria_refuse(reason) ((scoria_verdict){(reason), false})
#define scoria_refuse_for_now(reason) ((scoria_verdict){(reason), true})

typedef exports_scoria_plugin_evict_stance_t scoria_stance;
#define SCORIA_NO_STANCE ((scoria_stance){.tag = EXPORTS_SCORIA_PLUGIN_EVICT_STANCE_ABSTAIN})
#define SCORIA_OFFER ((scoria_stance){.tag = EXPORTS_SCORIA_PLUGIN_EVICT_STANCE_OFFER})
scoria_stance scoria_protect(const char *cause);

typedef struct {
  // Room is wanted for a job of another queue, and not of the same.
  bool reclaims;
  // The action may take a job's pods all together.
  bool whole_gangs;
  scoria_job asker;
} scoria_eviction;

typedef enum { SCORIA_NO_HOLD, SCORIA_HOLD_IN_TURN, SCORIA_HOLD_URGENTLY } scoria_claim;

// ---- Hooks. Any other function of the plugin must be static, or have a prototype

// The build finds a plugin's families by these names.
#ifndef SCORIA_HOOK
#define SCORIA_HOOK(name) [[clang::export_name(name)]]
#endif

// Runs once, before any other hook. The cluster cannot be read yet.
SCORIA_HOOK("lifecycle:configure") void scoria_configure(scoria_setup *setup);

SCORIA_HOOK("order:queue") scoria_key scoria_queue_key(scoria_queue queue);
// The other queues whose keys can change when this queue's allocation does.
SCORIA_HOOK("order:moved") scoria_queues scoria_queues_moved_by(scoria_queue queue);
// Orders the jobs of one queue.
SCORIA_HOOK("order:job") scoria_key scoria_job_key(scoria_job job);
// Orders the pods of one job.
SCORIA_HOOK("order:task") scoria_key scoria_task_key(scoria_pod pod);
// Orders the pods that might be evicted for `asker`.
SCORIA_HOOK("order:victim") scoria_key scoria_victim_key(scoria_job asker, scoria_pod pod);

// May this job be placed at all?
SCORIA_HOOK("admit:valid") scoria_vote scoria_valid(scoria_job job);
// May it be enqueued? After a permit, later tiers are not asked.
SCORIA_HOOK("admit:enqueueable") scoria_vote scoria_enqueueable(scoria_job job);
// Has this queue had enough? A rejection holds its jobs.
SCORIA_HOOK("admit:overused") scoria_vote scoria_overused(scoria_queue queue);
// May the job's queue take `ask` more, for pods that would be bound together?
SCORIA_HOOK("admit:allocatable") scoria_vote scoria_allocatable(scoria_job job, scoria_amounts ask);
// May the job's queue take `ask` from other queues?
SCORIA_HOOK("admit:may-reclaim") scoria_vote scoria_may_reclaim(scoria_job job, scoria_amounts ask);

// How many more pods the job needs before any is bound.
SCORIA_HOOK("gang:shortfall") int32_t scoria_shortfall(scoria_job job);
// May this job evict others?
SCORIA_HOOK("gang:starving") bool scoria_starving(scoria_job job);

// May the node take the pod? The host itself checks that its requests fit.
SCORIA_HOOK("filter:filter") scoria_verdict scoria_filter(scoria_pod pod, scoria_node node);

// One node's raw value. The highest sum of weight times scaled value wins.
SCORIA_HOOK("score:score") double scoria_score(scoria_pod pod, scoria_node node);

// Judges a pod as the next to go. It may only if a plugin offers it and none protects it.
SCORIA_HOOK("evict:judge") scoria_stance scoria_judge(scoria_eviction eviction, scoria_pod pod);
// Whether scoria_judge can ever offer. If not, it is asked only about pods on offer.
SCORIA_HOOK("evict:offers") bool scoria_offers(bool reclaims);

// Should room be held for this job? It lost a member at `broken_at`, and gained room at
// `gained_at`.
SCORIA_HOOK("hold:wants")
scoria_claim scoria_wants_hold(scoria_job job, double broken_at, double gained_at);
// The kinds of controller whose pods a hold never expects to end. The list ends with nullptr.
SCORIA_HOOK("hold:lasting") const char *const *scoria_lasting_owners();
// May `borrower` use held room? `expected` is when the holder should get it.
SCORIA_HOOK("hold:borrow")
bool scoria_may_borrow(scoria_job holder, double expected, scoria_job borrower);

// Picks devices in each pool, in the contract's own types. False leaves the resource to others.
SCORIA_HOOK("devices:choose")
bool scoria_choose_devices(scoria_pod pod, scoria_resource resource,
                           const exports_scoria_plugin_devices_ask_t *ask,
                           const exports_scoria_plugin_devices_list_shape_t *shapes,
                           const exports_scoria_plugin_devices_list_pool_t *pools,
                           exports_scoria_plugin_devices_answer_t *answer);

// Says where in the network a gang goes, in the contract's own types.
SCORIA_HOOK("domains:arrange")
exports_scoria_plugin_domains_plan_t scoria_arrange(scoria_job job, scoria_pods pods);

#endif
