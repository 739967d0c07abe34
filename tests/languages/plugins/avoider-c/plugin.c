// Keeps a pod off the nodes whose annotation `state` is what the pod's label `avoids` names.

#include <scoria.h>

scoria_verdict scoria_filter(scoria_pod pod, scoria_node node) {
  bool avoided =
      scoria_equal(scoria_node_annotation(node, "state"), scoria_pod_label(pod, "avoids"));
  return avoided ? scoria_refuse("node(s) were avoided") : SCORIA_PASS;
}
