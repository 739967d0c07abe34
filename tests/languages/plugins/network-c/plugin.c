// Takes the last device that is offered, and lets a gang lie anywhere.

#include <scoria.h>
#include <stdlib.h>

bool scoria_choose_devices(scoria_pod pod, scoria_resource resource,
                           const exports_scoria_plugin_devices_ask_t *ask,
                           const exports_scoria_plugin_devices_list_shape_t *shapes,
                           const exports_scoria_plugin_devices_list_pool_t *pools,
                           exports_scoria_plugin_devices_answer_t *answer) {
  (void)pod, (void)resource, (void)ask, (void)shapes;
  *answer = (exports_scoria_plugin_devices_answer_t){0};
  answer->picks.ptr = calloc(pools->len, sizeof *answer->picks.ptr);
  answer->picks.len = pools->len;
  for (size_t at = 0; at < pools->len; at++) {
    uint64_t offered = pools->ptr[at].offered;
    answer->picks.ptr[at].val.chosen.devices =
        offered ? 1ULL << (63 - __builtin_clzll(offered)) : 0;
  }
  return true;
}

exports_scoria_plugin_domains_plan_t scoria_arrange(scoria_job job, scoria_pods pods) {
  (void)job, (void)pods;
  return (exports_scoria_plugin_domains_plan_t){.tag = EXPORTS_SCORIA_PLUGIN_DOMAINS_PLAN_ANYWHERE};
}
