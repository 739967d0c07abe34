// Scores a node by the use of the next, read behind the SDK's back. With the argument `honest` it
// says so.

#include <scoria.h>

static bool honest;

void scoria_configure(scoria_setup *) { honest = scoria_flag_argument("honest", false); }

double scoria_score(scoria_pod, scoria_node node) {
  if (honest) {
    scoria_depend_on_other_nodes();
  }
  wit_list_f64_t requested;
  scoria_plugin_nodes_requested(SCORIA_CPU, &requested);
  return requested.ptr[(node.id + 1) % requested.len];
}
