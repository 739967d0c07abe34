// Uses every family that the host calls. Each language's probe behaves exactly as this one.

#include <scoria.h>
#include <stdlib.h>

static const char *closed_label;

static double number(const char *text) { return text ? strtod(text, nullptr) : 0; }

void scoria_configure(scoria_setup *setup) {
  closed_label = scoria_text_argument("closedLabel", nullptr);
  setup->score_weight = scoria_number_argument("weight", 1);
  if (setup->score_weight < 0) {
    setup->error = "argument `weight` is negative";
  }
  setup->note = scoria_format("closes by %s", closed_label);
}

scoria_key scoria_job_key(scoria_job job) {
  return SCORIA_KEY(0, number(scoria_job_annotation(job, "rank")));
}

scoria_vote scoria_valid(scoria_job job) {
  if (!scoria_equal(scoria_job_label(job, "banned"), "true")) {
    return SCORIA_ABSTAIN;
  }
  scoria_queue queue = scoria_job_queue(job);
  scoria_amounts pending = scoria_job_amounts(job, SCORIA_PLUGIN_JOBS_JOB_AMOUNT_PENDING);
  const char *message =
      scoria_format("%s %s %u %u %g %s %u %s", scoria_job_namespace(job), scoria_job_name(job),
                    scoria_job_min_member(job), scoria_job_members(job).pending,
                    scoria_amount(pending, SCORIA_CPU), scoria_queue_name(queue),
                    scoria_queue_spec(queue).weight, scoria_queue_label(queue, "team"));
  return scoria_reject("Banned", message, "");
}

scoria_vote scoria_allocatable(scoria_job, scoria_amounts ask) {
  bool too_large = scoria_amount(ask, scoria_resource_named("example.com/licence")) > 2;
  return too_large ? scoria_reject("TooLarge", "too large", "") : SCORIA_ABSTAIN;
}

int32_t scoria_shortfall(scoria_job job) {
  return (int32_t)(number(scoria_job_annotation(job, "at-least")) - scoria_job_members(job).ready);
}

scoria_verdict scoria_filter(scoria_pod pod, scoria_node node) {
  if (scoria_equal(scoria_pod_label(pod, "crash"), "true")) {
    scoria_fail("boom");
  }
  if (!scoria_equal(scoria_node_label(node, closed_label), "true")) {
    return SCORIA_PASS;
  }
  scoria_plugin_pods_list_host_port_t ports;
  scoria_plugin_pods_host_ports(pod.id, &ports);
  return scoria_refuse(scoria_format(
      "%s %s %g %s %d %s %g %s %zu", scoria_node_name(node), scoria_node_annotation(node, "why"),
      scoria_node_free(node, SCORIA_CPU), (const char *)scoria_node_taints(node).ptr[0].key.ptr,
      scoria_node_cordoned(node), scoria_pod_namespace(pod), scoria_pod_request(pod, SCORIA_CPU),
      scoria_queue_name(scoria_pod_queue(pod)), ports.len));
}

double scoria_score(scoria_pod, scoria_node node) {
  scoria_nodes nodes = scoria_all_nodes();
  size_t at = 0;
  while (nodes.items[at].id != node.id) {
    at++;
  }
  return scoria_node_requested(nodes.items[(at + 1) % nodes.count], SCORIA_CPU);
}

scoria_stance scoria_judge(scoria_eviction, scoria_pod pod) {
  bool kept = scoria_equal(scoria_pod_label(pod, "keep"), "true");
  return kept ? scoria_protect("it is kept") : SCORIA_OFFER;
}

scoria_claim scoria_wants_hold(scoria_job, double, double) { return SCORIA_HOLD_URGENTLY; }

bool scoria_may_borrow(scoria_job, double, scoria_job borrower) {
  return scoria_equal(scoria_job_label(borrower, "borrows"), "true");
}
