// What the host calls. A build exports only the families that the plugin has a hook of.

#include "internal.h"

#include <math.h>
#include <stdio.h>

// A verdict is one byte. The last two are kept for the reasons that do not fit.
enum { MOST_REASONS = 253 };

typedef exports_scoria_plugin_order_keys_t packed_keys;
typedef exports_scoria_plugin_admit_list_amount_t asked_amounts;

static scoria_setup setup = {.version = "0.1.0", .score_weight = 1};

// The text may be in a buffer that the plugin uses again.
static wit_string_t copy(const char *text) {
  wit_string_t copied;
  wit_string_dup(&copied, text ? text : "");
  return copied;
}

static wit_list_string_t list_of(const char *const *texts) {
  wit_list_string_t list = {nullptr, 0};
  while (texts && texts[list.len]) {
    list.len++;
  }
  list.ptr = scoria_allocate(list.len * sizeof *list.ptr);
  for (size_t at = 0; at < list.len; at++) {
    list.ptr[at] = scoria_lower(texts[at]);
  }
  return list;
}

bool exports_scoria_plugin_lifecycle_configure(exports_scoria_plugin_lifecycle_settings_t *settings,
                                               exports_scoria_plugin_lifecycle_description_t *said,
                                               wit_string_t *error) {
  static scoria_arena lasting;
  scoria_begin_call();
  scoria_current_arena = &lasting;
  setvbuf(stdout, nullptr, _IOLBF, 0);
  setup.hierarchy = settings->hierarchy;
  scoria_open_arguments(scoria_lift(settings->arguments));
  if (scoria_configure) {
    scoria_configure(&setup);
  }
  const char *problem = scoria_close_arguments();
  *error = scoria_lower(problem ? problem : setup.error);
  said->name = scoria_lower(setup.name);
  said->version = scoria_lower(setup.version);
  said->notes = list_of((const char *[]){setup.note, nullptr});
  return !problem && !setup.error;
}

static void add_key(packed_keys *keys, scoria_key key) {
  if (key.length > sizeof key.numbers / sizeof *key.numbers) {
    scoria_fail("a key has %d numbers", key.length);
  }
  keys->lengths.ptr[keys->lengths.len++] = key.length;
  memcpy(keys->numbers.ptr + keys->numbers.len, key.numbers, key.length * sizeof(double));
  keys->numbers.len += key.length;
}

// The body of an export that answers with `hook`'s key for each of `items`, by its index `at`.
#define ANSWER_KEYS(hook, items, ...)                                                              \
  scoria_begin_call();                                                                             \
  if (!(hook)) {                                                                                   \
    return false;                                                                                  \
  }                                                                                                \
  *keys = (packed_keys){{scoria_allocate((items)->len), 0},                                        \
                        {scoria_allocate((items)->len * sizeof(scoria_key)), 0}};                  \
  for (size_t at = 0; at < (items)->len; at++) {                                                   \
    add_key(keys, hook(__VA_ARGS__));                                                              \
  }                                                                                                \
  return true

bool exports_scoria_plugin_order_queue_keys(exports_scoria_plugin_order_list_queue_id_t *queues,
                                            packed_keys *keys) {
  ANSWER_KEYS(scoria_queue_key, queues, (scoria_queue){queues->ptr[at]});
}

bool exports_scoria_plugin_order_job_keys(exports_scoria_plugin_order_list_job_id_t *jobs,
                                          packed_keys *keys) {
  ANSWER_KEYS(scoria_job_key, jobs, (scoria_job){jobs->ptr[at]});
}

bool exports_scoria_plugin_order_task_keys(exports_scoria_plugin_order_list_pod_id_t *pods,
                                           packed_keys *keys) {
  ANSWER_KEYS(scoria_task_key, pods, (scoria_pod){pods->ptr[at]});
}

bool exports_scoria_plugin_order_victim_keys(uint32_t asker,
                                             exports_scoria_plugin_order_list_pod_id_t *pods,
                                             packed_keys *keys) {
  ANSWER_KEYS(scoria_victim_key, pods, (scoria_job){asker}, (scoria_pod){pods->ptr[at]});
}

bool exports_scoria_plugin_order_queues_moved_by(uint32_t queue,
                                                 exports_scoria_plugin_order_list_queue_id_t *ids) {
  scoria_begin_call();
  if (!scoria_queues_moved_by) {
    return false;
  }
  scoria_queues moved = scoria_queues_moved_by((scoria_queue){queue});
  *ids = (exports_scoria_plugin_order_list_queue_id_t){(uint32_t *)moved.items, moved.count};
  return true;
}

scoria_vote scoria_reject(const char *reason, const char *message, const char *advice) {
  return (scoria_vote){
      .tag = EXPORTS_SCORIA_PLUGIN_ADMIT_VOTE_REJECT,
      .val.reject = {.reason = copy(reason), .message = copy(message), .advice = copy(advice)}};
}

// The body of an export that puts `hook`'s result in `answer`, unless the plugin has left it out.
#define ANSWER_IF_DEFINED(hook, ...)                                                               \
  scoria_begin_call();                                                                             \
  if (hook) {                                                                                      \
    *answer = hook(__VA_ARGS__);                                                                   \
  }                                                                                                \
  return (hook) != nullptr

bool exports_scoria_plugin_admit_valid(uint32_t job, scoria_vote *answer) {
  ANSWER_IF_DEFINED(scoria_valid, (scoria_job){job});
}

bool exports_scoria_plugin_admit_enqueueable(uint32_t job, scoria_vote *answer) {
  ANSWER_IF_DEFINED(scoria_enqueueable, (scoria_job){job});
}

bool exports_scoria_plugin_admit_overused(uint32_t queue, scoria_vote *answer) {
  ANSWER_IF_DEFINED(scoria_overused, (scoria_queue){queue});
}

bool exports_scoria_plugin_admit_allocatable(uint32_t job, asked_amounts *ask,
                                             scoria_vote *answer) {
  ANSWER_IF_DEFINED(scoria_allocatable, (scoria_job){job}, (scoria_amounts){ask->ptr, ask->len});
}

bool exports_scoria_plugin_admit_may_reclaim(uint32_t job, asked_amounts *ask,
                                             scoria_vote *answer) {
  ANSWER_IF_DEFINED(scoria_may_reclaim, (scoria_job){job}, (scoria_amounts){ask->ptr, ask->len});
}

bool exports_scoria_plugin_gang_starving(uint32_t job, bool *answer) {
  ANSWER_IF_DEFINED(scoria_starving, (scoria_job){job});
}

void exports_scoria_plugin_gang_shortfall(uint32_t job, exports_scoria_plugin_gang_need_t *need) {
  scoria_begin_call();
  int32_t members = scoria_shortfall ? scoria_shortfall((scoria_job){job}) : 0;
  *need = (exports_scoria_plugin_gang_need_t){.members = members > 0 ? (uint32_t)members : 0};
}

void exports_scoria_plugin_filter_checks(wit_list_string_t *names) {
  scoria_begin_call();
  *names = list_of((const char *[]){"filter", nullptr});
}

static uint8_t code(scoria_verdict verdict, exports_scoria_plugin_filter_list_reason_t *reasons) {
  static const char OTHERS[] = "node(s) were refused for other reasons";
  for (size_t at = 0; at < reasons->len; at++) {
    if (reasons->ptr[at].resolvable == verdict.resolvable &&
        strcmp(scoria_lift(reasons->ptr[at].text), verdict.reason) == 0) {
      return (uint8_t)(at + 1);
    }
  }
  if (reasons->len >= MOST_REASONS && verdict.reason != OTHERS) {
    return code((scoria_verdict){OTHERS, verdict.resolvable}, reasons);
  }
  reasons->ptr[reasons->len++] =
      (exports_scoria_plugin_filter_reason_t){copy(verdict.reason), verdict.resolvable};
  return (uint8_t)reasons->len;
}

void exports_scoria_plugin_filter_run_check(uint32_t, uint32_t pod,
                                            exports_scoria_plugin_filter_list_node_id_t *nodes,
                                            exports_scoria_plugin_filter_answer_t *answer) {
  scoria_begin_call();
  uint8_t *codes = scoria_allocate(nodes->len);
  answer->reasons.ptr = scoria_allocate(UINT8_MAX * sizeof *answer->reasons.ptr);
  answer->reasons.len = 0;
  for (size_t at = 0; at < nodes->len; at++) {
    scoria_verdict verdict = scoria_filter((scoria_pod){pod}, (scoria_node){nodes->ptr[at]});
    codes[at] = verdict.reason ? code(verdict, &answer->reasons) : 0;
  }
  answer->verdicts.tag = EXPORTS_SCORIA_PLUGIN_FILTER_VERDICTS_LISTED;
  answer->verdicts.val.listed = (wit_list_u8_t){codes, nodes->len};
  answer->reach = scoria_reach();
}

void exports_scoria_plugin_score_terms(exports_scoria_plugin_score_list_term_t *terms) {
  static exports_scoria_plugin_score_term_t term;
  term = (exports_scoria_plugin_score_term_t){scoria_lower("score"), setup.score_weight,
                                              setup.score_scale};
  *terms = (exports_scoria_plugin_score_list_term_t){&term, 1};
}

void exports_scoria_plugin_score_run_term(uint32_t, uint32_t pod,
                                          exports_scoria_plugin_score_list_node_id_t *nodes,
                                          exports_scoria_plugin_score_answer_t *answer) {
  scoria_begin_call();
  double *values = scoria_allocate(nodes->len * sizeof *values);
  for (size_t at = 0; at < nodes->len; at++) {
    values[at] = scoria_score((scoria_pod){pod}, (scoria_node){nodes->ptr[at]});
  }
  answer->values.tag = EXPORTS_SCORIA_PLUGIN_SCORE_VALUES_LISTED;
  answer->values.val.listed = (wit_list_f64_t){values, nodes->len};
  answer->reach = scoria_reach();
}

scoria_stance scoria_protect(const char *cause) {
  return (scoria_stance){.tag = EXPORTS_SCORIA_PLUGIN_EVICT_STANCE_PROTECT,
                         .val.protect = copy(cause)};
}

bool exports_scoria_plugin_evict_offers(exports_scoria_plugin_evict_purpose_t purpose) {
  scoria_begin_call();
  return !scoria_offers || scoria_offers(purpose == EXPORTS_SCORIA_PLUGIN_EVICT_PURPOSE_RECLAIM);
}

void exports_scoria_plugin_evict_judge(exports_scoria_plugin_evict_purpose_t purpose,
                                       bool whole_gangs, uint32_t asker,
                                       exports_scoria_plugin_evict_list_pod_id_t *candidates,
                                       exports_scoria_plugin_evict_list_stance_t *stances) {
  scoria_begin_call();
  scoria_eviction eviction = {
      purpose == EXPORTS_SCORIA_PLUGIN_EVICT_PURPOSE_RECLAIM, whole_gangs, {asker}};
  stances->ptr = scoria_allocate(candidates->len * sizeof *stances->ptr);
  stances->len = candidates->len;
  for (size_t at = 0; at < candidates->len; at++) {
    scoria_pod pod = {candidates->ptr[at]};
    stances->ptr[at] = scoria_judge ? scoria_judge(eviction, pod) : SCORIA_NO_STANCE;
  }
}

static double time_or_nan(exports_scoria_plugin_hold_option_time_t time) {
  return time.is_some ? time.val : NAN;
}

exports_scoria_plugin_hold_claim_t
exports_scoria_plugin_hold_wants_hold(exports_scoria_plugin_hold_waiter_t *waiter) {
  scoria_begin_call();
  if (!scoria_wants_hold) {
    return EXPORTS_SCORIA_PLUGIN_HOLD_CLAIM_NO;
  }
  return scoria_wants_hold((scoria_job){waiter->job}, time_or_nan(waiter->broken_at),
                           time_or_nan(waiter->gained_at));
}

void exports_scoria_plugin_hold_lasting_owners(wit_list_string_t *kinds) {
  scoria_begin_call();
  *kinds = list_of(scoria_lasting_owners ? scoria_lasting_owners() : nullptr);
}

bool exports_scoria_plugin_hold_may_borrow(uint32_t holder, double *expected, uint32_t borrower) {
  scoria_begin_call();
  return scoria_may_borrow && scoria_may_borrow((scoria_job){holder}, expected ? *expected : NAN,
                                                (scoria_job){borrower});
}

bool exports_scoria_plugin_devices_choose(uint32_t pod, scoria_resource resource,
                                          exports_scoria_plugin_devices_ask_t *ask,
                                          exports_scoria_plugin_devices_list_shape_t *shapes,
                                          exports_scoria_plugin_devices_list_pool_t *pools,
                                          exports_scoria_plugin_devices_answer_t *answer) {
  scoria_begin_call();
  return scoria_choose_devices((scoria_pod){pod}, resource, ask, shapes, pools, answer);
}

void exports_scoria_plugin_domains_arrange(uint32_t job,
                                           exports_scoria_plugin_domains_list_pod_id_t *pods,
                                           exports_scoria_plugin_domains_plan_t *plan) {
  scoria_begin_call();
  *plan =
      scoria_arrange((scoria_job){job}, (scoria_pods){(const scoria_pod *)pods->ptr, pods->len});
}
