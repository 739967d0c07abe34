//! What a change costs in a large cluster where much else waits. It runs in this process.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use rand::RngExt;
use scoria_scheduler::actions::{Decision, Driver, Options, Scheduler};
use scoria_scheduler::ingest::conf::Conf;
use scoria_scheduler::ingest::objects::{Object, Queue};
use scoria_scheduler::sandbox::Library;
use scoria_scheduler::snapshot::Snapshot;
use serde_json::{Value, json};

use crate::workloads::{self, NODES, job, node_name, requests};
use crate::{median, report};

#[derive(Default)]
pub struct Count {
    pub bound: usize,
    pub evicted: usize,
}

impl Driver for Count {
    fn decided(&mut self, _: &Snapshot, decision: Decision) {
        match decision {
            Decision::Bind(_, placements) => self.bound += placements.len(),
            Decision::Evict(eviction) => self.evicted += eviction.victims.iter().flatten().count(),
            Decision::Admit(_) => {}
        }
    }
}

pub fn parse(objects: impl Iterator<Item = Value>) -> Vec<Object> {
    workloads::read(objects).unwrap().objects
}

/// A scheduler, and its clock.
pub struct Bench {
    pub scheduler: Scheduler,
    now: Timestamp,
}

impl Bench {
    pub fn new(conf: &str) -> Self {
        let conf = Conf::parse(conf).unwrap();
        let mut scheduler = Scheduler::new(&conf, &Library::stock(), Options::default()).unwrap();
        scheduler.snapshot_mut().apply(Object::Queue(Queue::named("default")));
        Self { scheduler, now: Timestamp::UNIX_EPOCH }
    }

    pub fn advance(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    /// Applies the objects, and runs cycles until all is quiet.
    pub fn settle(&mut self, objects: Vec<Object>) -> Count {
        objects.into_iter().for_each(|object| self.scheduler.snapshot_mut().apply(object));
        let mut count = Count::default();
        while self.scheduler.has_work() {
            self.scheduler.cycle(self.now, &mut count);
        }
        count
    }
}

pub fn percentiles(mut millis: Vec<f64>) -> String {
    millis.sort_by(f64::total_cmp);
    let (slow, mean) =
        (millis[millis.len() * 99 / 100], millis.iter().sum::<f64>() / millis.len() as f64);
    format!("median {:.3} ms, mean {mean:.3} ms, 99th percentile {slow:.3} ms", median(millis))
}

/// Thirty pods on each node, one of which holds a GPU.
fn running() -> impl Iterator<Item = Value> {
    let mut random = workloads::random(5);
    (0..30 * NODES / 100).flat_map(move |index| {
        let size = requests(
            random.random_range(500..2500),
            random.random_range(1024..16_384),
            u32::from(index < NODES / 100),
        );
        job(&format!("running-{index}"), 100, &size, &json!({})).enumerate().map(
            move |(place, mut object)| {
                if place > 0 {
                    object["spec"]["nodeName"] = node_name((100 * index + place) % NODES).into();
                    object["status"] = json!({"phase": "Running"});
                }
                object
            },
        )
    })
}

/// Jobs that want all the GPUs of a node, more memory than any has, or a label that none has.
fn waiting() -> impl Iterator<Item = Value> {
    (0..10_000).flat_map(|index| {
        let (size, spec) = match index % 3 {
            0 => (requests(1000 + index, 4096, 8), json!({})),
            1 => (requests(1000 + index, 3 << 20, 0), json!({})),
            _ => (
                requests(1000 + index, 4096, 1),
                json!({"nodeSelector": {"example.com/missing": "true"}}),
            ),
        };
        job(&format!("waiting-{index}"), 1, &size, &spec)
    })
}

pub fn one_new_pod() {
    let mut bench = Bench::new(workloads::CHART_CONF);
    assert_eq!(bench.settle(parse(workloads::nodes().chain(running()).chain(waiting()))).bound, 0);

    let millis: Vec<f64> = (0..501)
        .map(|index| {
            let objects =
                parse(job(&format!("new-{index}"), 1, &requests(700 + index, 2048, 0), &json!({})));
            let began = Instant::now();
            assert_eq!(bench.settle(objects).bound, 1);
            began.elapsed().as_secs_f64() * 1000.0
        })
        .collect();
    let measured = percentiles(millis);
    report("one new pod, with 150,000 running and 10,000 that cannot fit", &measured, "1 ms");
}
