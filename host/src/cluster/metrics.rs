//! Prometheus metrics. No label names a job or a pod, so the number of series stays small.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use jiff::Timestamp;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::api::Failure;
use super::outbox::{Rank, Reply};
use crate::actions::Scheduler;
use crate::ingest::objects::GroupPhase;
use crate::sandbox;
use crate::snapshot::{CPU, MEMORY, PodEntry, QueueEntry, Snapshot, Standing, Totals};

type Fixed<const N: usize> = [(&'static str, &'static str); N];
type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

/// What accumulates. All else is read from the scheduler at each scrape.
pub struct Metrics {
    cycles: Histogram,
    pod_latency: Family<Fixed<1>, Histogram>,
    bind_latency: Family<Fixed<1>, Histogram>,
    attempts: Family<Fixed<1>, Counter>,
    writes: Family<Fixed<2>, Counter>,
    eviction_plans: Counter,
    last_victims: Gauge,
}

/// The engine's state at a scrape.
pub struct Levels {
    pub is_leader: bool,
    pub is_conf_refused: bool,
    pub rejected_plugins: usize,
    pub obstructed_jobs: usize,
    pub unsettled_binds: usize,
    pub unreadable_objects: usize,
    pub dropped_events: u64,
}

fn milliseconds() -> Histogram {
    Histogram::new(exponential_buckets(0.25, 2.0, 24))
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            cycles: milliseconds(),
            pod_latency: Family::new_with_constructor(milliseconds),
            bind_latency: Family::new_with_constructor(milliseconds),
            attempts: Family::default(),
            writes: Family::default(),
            eviction_plans: Counter::default(),
            last_victims: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn cycled(&self, time: Duration) {
        self.cycles.observe(time.as_secs_f64() * 1e3);
    }

    pub fn bound(&self, pod: &PodEntry) {
        let waited = Timestamp::now().duration_since(pod.created()).as_millis_f64().max(0.0);
        self.pod_latency.get_or_create(&[("stage", "Bound")]).observe(waited);
        self.attempted("scheduled");
    }

    pub fn planned_eviction(&self, victims: usize) {
        self.eviction_plans.inc();
        self.last_victims.set(victims as i64);
    }

    pub fn attempted(&self, result: &'static str) {
        self.attempts.get_or_create(&[("result", result)]).inc();
    }

    pub fn replied(&self, reply: &Reply) {
        let result = match &reply.result {
            Ok(_) => "ok",
            Err(failure) if failure.is_outdated() => "conflict",
            Err(failure) if failure.is(http::StatusCode::TOO_MANY_REQUESTS) => "throttled",
            Err(Failure::Silence(_)) => "unanswered",
            Err(_) => "error",
        };
        self.writes.get_or_create(&[("rank", reply.rank.name()), ("result", result)]).inc();
        if reply.rank == Rank::Bind {
            let time = reply.sent.elapsed().as_secs_f64() * 1e3;
            self.bind_latency.get_or_create(&[("stage", "Bind")]).observe(time);
        }
    }

    pub fn render(&self, scheduler: &Scheduler, levels: Levels) -> String {
        let mut registry = Registry::default();
        let volcano = registry.sub_registry_with_prefix("volcano");
        volcano.register("e2e_scheduling_latency_milliseconds", "One cycle", self.cycles.clone());
        let (name, help) = ("task_scheduling_latency_milliseconds", "From creation to bind");
        volcano.register(name, help, self.pod_latency.clone());
        let (name, help) = ("scheduling_stage_duration_milliseconds", "One bind request");
        volcano.register(name, help, self.bind_latency.clone());
        volcano.register("schedule_attempts", "Binds, by result", self.attempts.clone());
        let plans = self.eviction_plans.get() as usize;
        // As a counter it would get a suffix that Volcano's name lacks.
        volcano.register("total_preemption_attempts", "Plans that evict", level(plans));
        volcano.register("pod_preemption_victims", "In the last plan", self.last_victims.clone());
        register_queues(volcano, scheduler.snapshot());
        let jobs =
            scheduler.snapshot().jobs.iter().filter(|(_, job)| job.counts.pending > 0).count();
        volcano.register("unschedule_job_count", "Jobs with pods that wait", level(jobs));

        let standings = scheduler.snapshot().pods.iter().map(|(_, pod)| pod.standing);
        let pods = standings.filter(|standing| *standing == Standing::Pending).count();
        let phases = scheduler.snapshot().jobs.iter().map(|(_, job)| job.phase());
        let unadmitted = phases.filter(|phase| *phase == GroupPhase::Pending).count();

        let scoria = registry.sub_registry_with_prefix("scoria");
        let gauges = [
            ("leader", "1 while this replica schedules", levels.is_leader.into()),
            ("conf_refused", "1 while the newest conf is refused", levels.is_conf_refused.into()),
            (
                "rejected_plugins",
                "Plugins whose newest version is rejected",
                levels.rejected_plugins,
            ),
            ("pending_pods", "Pods that wait for a node", pods),
            ("obstructed_jobs", "Jobs whose objects cannot be made", levels.obstructed_jobs),
            ("unadmitted_jobs", "Jobs that wait for admission, with pods or without", unadmitted),
            ("unsettled_binds", "Binds decided and not yet seen", levels.unsettled_binds),
            ("unreadable_objects", "Objects that are set aside", levels.unreadable_objects),
        ];
        gauges
            .into_iter()
            .for_each(|(name, help, value)| scoria.register(name, help, level(value)));
        scoria.register("api_writes", "Writes, by rank and result", self.writes.clone());
        let dropped = ConstCounter::new(levels.dropped_events);
        scoria.register("dropped_events", "Events left out by a limit", dropped);
        register_plugins(scoria, scheduler);

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any text");
        text
    }
}

fn level(value: usize) -> ConstGauge {
    ConstGauge::new(value as i64)
}

/// A label's value as the text format needs it.
fn label(value: &str) -> String {
    value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}

fn register_queues(registry: &mut Registry, snapshot: &Snapshot) {
    let queues = || {
        let entries = snapshot.queues.known().map(|id| &snapshot.queues.table[id]);
        entries.map(|queue| (queue, vec![("queue_name", label(&queue.name))]))
    };
    let weights = Gauges::default();
    for (queue, labels) in queues() {
        weights.get_or_create(&labels).set(queue.object.as_ref().map_or(0, |q| q.weight).into());
    }
    registry.register("queue_weight", "A queue's weight", weights);

    let mut register = |sum: &str, help: &str, of: fn(&QueueEntry) -> Totals| {
        let [cpu, memory, scalars]: [Gauges; 3] = Default::default();
        for (queue, labels) in queues() {
            let totals = of(queue);
            cpu.get_or_create(&labels).set(totals.get(CPU) as f64);
            memory.get_or_create(&labels).set(totals.get(MEMORY) as f64);
            for (id, value) in totals.iter().filter(|(id, _)| ![CPU, MEMORY].contains(id)) {
                let name = ("resource", label(&snapshot.resources.name(id).unwrap_or_default()));
                scalars.get_or_create(&[labels.clone(), vec![name]].concat()).set(value as f64);
            }
        }
        registry.register(format!("queue_{sum}_milli_cpu"), help, cpu);
        registry.register(format!("queue_{sum}_memory_bytes"), help, memory);
        registry.register(format!("queue_{sum}_scalar_resources"), help, scalars);
    };
    register("allocated", "Requests of placed pods", |queue| queue.allocated.clone());
    register("request", "Requests of placed and pending pods", |q| q.allocated.plus(&q.pending));
    register("inqueue", "Unmet minimums of admitted jobs", |queue| queue.held.clone());
}

fn register_plugins(registry: &mut Registry, scheduler: &Scheduler) {
    let [calls, faults]: [Family<Labels, Counter>; 2] = Default::default();
    let seconds = Family::<Labels, Counter<f64, AtomicU64>>::default();
    for plugin in scheduler.policy().plugins() {
        for family in sandbox::Family::ALL.into_iter().filter(|family| plugin.has(*family)) {
            let labels = vec![("plugin", label(plugin.name())), ("hook", family.name().into())];
            let cost = plugin.cost(family);
            calls.get_or_create(&labels).inc_by(cost.calls);
            faults.get_or_create(&labels).inc_by(cost.faults);
            seconds.get_or_create(&labels).inc_by(cost.time.as_secs_f64());
        }
    }
    registry.register("plugin_calls", "Calls of a hook", calls);
    registry.register("plugin_faults", "Calls that gave no usable answer", faults);
    registry.register("plugin_seconds", "Time in a hook, from a sample of its calls", seconds);
}
