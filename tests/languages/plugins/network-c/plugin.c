// Has the two families that the host does not call yet.

#include <scoria.h>

bool scoria_choose_devices(scoria_pod pod, scoria_resource resource,
                           const exports_scoria_plugin_devices_list_shape_t *shapes,
                           const exports_scoria_plugin_devices_list_pool_t *pools,
                           exports_scoria_plugin_devices_answer_t *answer) {
  (void)pod, (void)resource, (void)shapes, (void)pools, (void)answer;
  return false;
}

exports_scoria_plugin_domains_plan_t
scoria_arrange(scoria_job job, scoria_pods pods,
               const exports_scoria_plugin_domains_list_domain_t *among) {
  (void)job, (void)pods, (void)among;
  return (exports_scoria_plugin_domains_plan_t){.tag = EXPORTS_SCORIA_PLUGIN_DOMAINS_PLAN_ANYWHERE};
}
