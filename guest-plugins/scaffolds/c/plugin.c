// Keeps pods off nodes that are under maintenance, and prefers the emptiest of the others.

#include <math.h>
#include <scoria.h>

void scoria_configure(scoria_setup *setup) { setup->name = "plugin-name"; }

scoria_verdict scoria_filter(scoria_pod, scoria_node node) {
  if (scoria_equal(scoria_node_label(node, "example.com/maintenance"), "true")) {
    return scoria_refuse("node(s) were under maintenance");
  }
  return SCORIA_PASS;
}

double scoria_score(scoria_pod, scoria_node node) {
  return 100 * fmax(scoria_node_free(node, SCORIA_CPU), 0) /
         fmax(scoria_node_allocatable(node, SCORIA_CPU), 1);
}
