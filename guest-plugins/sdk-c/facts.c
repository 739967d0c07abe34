// The facts of pods, jobs, queues and the cluster.

#include "internal.h"

#include <math.h>

typedef bool (*text_reader)(uint32_t id, wit_string_t *key, wit_string_t *value);

// A filter or a score asks the same of its pod for every node, so a call's latest answers are kept.
static const char *keyed_text(text_reader read, uint32_t id, const char *key) {
  enum { KEPT = 8 };
  static struct answer {
    uint64_t serial;
    text_reader read;
    uint32_t id;
    const char *key, *value;
  } answers[KEPT];
  static size_t count;
  for (const struct answer *kept = answers; kept < answers + KEPT; kept++) {
    if (kept->serial == scoria_serial && kept->read == read && kept->id == id &&
        strcmp(kept->key, key) == 0) {
      return kept->value;
    }
  }
  wit_string_t copy, value;
  wit_string_dup(&copy, key);
  const char *found = read(id, &copy, &value) ? scoria_lift(value) : nullptr;
  answers[count++ % KEPT] = (struct answer){scoria_serial, read, id, scoria_lift(copy), found};
  return found;
}

static const char *text(void (*read)(uint32_t, wit_string_t *), uint32_t id) {
  wit_string_t value;
  read(id, &value);
  return scoria_lift(value);
}

static double optional_number(bool (*read)(uint32_t, double *), uint32_t id) {
  double value;
  return read(id, &value) ? value : NAN;
}

static scoria_plugin_jobs_job_spec_t job_spec(scoria_job job) {
  scoria_plugin_jobs_job_spec_t spec;
  scoria_plugin_jobs_spec(job.id, &spec);
  return spec;
}

scoria_resource scoria_resource_named(const char *name) {
  wit_string_t lowered = scoria_lower(name);
  return scoria_plugin_cluster_resource_by_name(&lowered);
}

double scoria_amount(scoria_amounts amounts, scoria_resource resource) {
  for (size_t at = 0; at < amounts.count; at++) {
    if (amounts.items[at].resource == resource) {
      return amounts.items[at].value;
    }
  }
  return 0;
}

double scoria_pod_request(scoria_pod pod, scoria_resource resource) {
  static scoria_plugin_pods_list_amount_t requests;
  static uint64_t serial;
  static uint32_t id;
  if (serial != scoria_serial || id != pod.id) {
    scoria_plugin_pods_requests(pod.id, &requests);
    serial = scoria_serial;
    id = pod.id;
  }
  return scoria_amount((scoria_amounts){requests.ptr, requests.len}, resource);
}

const char *scoria_pod_name(scoria_pod pod) { return text(scoria_plugin_pods_name, pod.id); }

const char *scoria_pod_namespace(scoria_pod pod) {
  return text(scoria_plugin_pods_namespace, pod.id);
}

const char *scoria_pod_role(scoria_pod pod) { return text(scoria_plugin_pods_role, pod.id); }

const char *scoria_pod_label(scoria_pod pod, const char *key) {
  return keyed_text(scoria_plugin_pods_label, pod.id, key);
}

const char *scoria_pod_annotation(scoria_pod pod, const char *key) {
  return keyed_text(scoria_plugin_pods_annotation, pod.id, key);
}

int32_t scoria_pod_priority(scoria_pod pod) { return scoria_plugin_pods_priority(pod.id); }

double scoria_pod_created(scoria_pod pod) { return scoria_plugin_pods_created(pod.id); }

double scoria_pod_started(scoria_pod pod) {
  return optional_number(scoria_plugin_pods_started, pod.id);
}

scoria_job scoria_pod_job(scoria_pod pod) { return (scoria_job){scoria_plugin_pods_job(pod.id)}; }

scoria_queue scoria_pod_queue(scoria_pod pod) {
  return (scoria_queue){scoria_plugin_pods_queue(pod.id)};
}

const char *scoria_job_name(scoria_job job) { return text(scoria_plugin_jobs_name, job.id); }

const char *scoria_job_namespace(scoria_job job) {
  return text(scoria_plugin_jobs_namespace, job.id);
}

const char *scoria_job_label(scoria_job job, const char *key) {
  return keyed_text(scoria_plugin_jobs_label, job.id, key);
}

const char *scoria_job_annotation(scoria_job job, const char *key) {
  return keyed_text(scoria_plugin_jobs_annotation, job.id, key);
}

scoria_queue scoria_job_queue(scoria_job job) { return (scoria_queue){job_spec(job).queue}; }

int32_t scoria_job_priority(scoria_job job) { return job_spec(job).priority; }

uint32_t scoria_job_min_member(scoria_job job) { return job_spec(job).min_member; }

double scoria_job_created(scoria_job job) { return scoria_plugin_jobs_created(job.id); }

double scoria_job_deadline(scoria_job job) {
  return optional_number(scoria_plugin_jobs_deadline, job.id);
}

scoria_plugin_jobs_member_counts_t scoria_job_members(scoria_job job) {
  scoria_plugin_jobs_member_counts_t members;
  scoria_plugin_jobs_members(job.id, &members);
  return members;
}

scoria_amounts scoria_job_amounts(scoria_job job, scoria_plugin_jobs_job_amount_t which) {
  scoria_plugin_jobs_list_amount_t amounts;
  scoria_plugin_jobs_amounts(job.id, which, &amounts);
  return (scoria_amounts){amounts.ptr, amounts.len};
}

const char *scoria_queue_name(scoria_queue queue) {
  return text(scoria_plugin_queues_name, queue.id);
}

const char *scoria_queue_label(scoria_queue queue, const char *key) {
  return keyed_text(scoria_plugin_queues_label, queue.id, key);
}

const char *scoria_queue_annotation(scoria_queue queue, const char *key) {
  return keyed_text(scoria_plugin_queues_annotation, queue.id, key);
}

scoria_plugin_queues_queue_spec_t scoria_queue_spec(scoria_queue queue) {
  scoria_plugin_queues_queue_spec_t spec;
  scoria_plugin_queues_spec(queue.id, &spec);
  return spec;
}

scoria_amounts scoria_queue_amounts(scoria_queue queue, scoria_plugin_queues_queue_amount_t which) {
  scoria_plugin_queues_list_amount_t amounts;
  scoria_plugin_queues_amounts(queue.id, which, &amounts);
  return (scoria_amounts){amounts.ptr, amounts.len};
}

scoria_queues scoria_all_queues() {
  scoria_plugin_queues_list_queue_id_t queues;
  scoria_plugin_queues_all(&queues);
  return (scoria_queues){(const scoria_queue *)queues.ptr, queues.len};
}

scoria_amounts scoria_cluster_amounts(scoria_plugin_cluster_cluster_amount_t which) {
  scoria_depend_on_other_nodes();
  scoria_plugin_cluster_list_amount_t amounts;
  scoria_plugin_cluster_amounts(which, &amounts);
  return (scoria_amounts){amounts.ptr, amounts.len};
}

double scoria_now() { return scoria_plugin_cluster_now(); }

bool scoria_has_reached(double moment) { return scoria_plugin_cluster_has_reached(moment); }
