// Takes the last device that is offered, and lets a gang lie anywhere.

#include <scoria.h>
#include <stdlib.h>

bool scoria_choose_devices(scoria_pod, scoria_resource, const exports_scoria_plugin_devices_ask_t *,
                           const exports_scoria_plugin_devices_list_shape_t *,
                           const exports_scoria_plugin_devices_list_pool_t *pools,
                           exports_scoria_plugin_devices_answer_t *answer) {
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

exports_scoria_plugin_domains_plan_t scoria_arrange(scoria_job, scoria_pods) {
  return (exports_scoria_plugin_domains_plan_t){.tag = EXPORTS_SCORIA_PLUGIN_DOMAINS_PLAN_ANYWHERE};
}
