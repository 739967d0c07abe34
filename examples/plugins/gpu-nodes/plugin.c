// Keeps pods that need no GPU off the nodes that have some, where they would strand them.

#include <scoria.h>

static scoria_resource gpu;
static const char *exemption;

void scoria_configure(scoria_setup *setup) {
  setup->name = "gpu-nodes";
  gpu = scoria_resource_named(scoria_text_argument("resource", "nvidia.com/gpu"));
  exemption = scoria_text_argument("exemptLabel", "example.com/allow-gpu-nodes");
}

scoria_verdict scoria_filter(scoria_pod pod, scoria_node node) {
  if (scoria_node_allocatable(node, gpu) == 0 || scoria_pod_request(pod, gpu) > 0 ||
      scoria_equal(scoria_pod_label(pod, exemption), "true")) {
    return SCORIA_PASS;
  }
  return scoria_refuse("node(s) were kept for pods that need a GPU");
}
