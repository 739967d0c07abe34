//! Seeded cases, each checked against every possible set of victims.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use scoria_scheduler::sandbox::Library;

use super::*;
use crate::in_process;

const CASES: u64 = 400;

struct Running {
    job: usize,
    node: usize,
    cpu: u32,
}

struct Gang {
    priority: u32,
    minimum: usize,
    budgeted: bool,
}

/// Running jobs of priorities 1 to 4, and a gang of priority 4 that arrives later.
struct Case {
    nodes: Vec<u32>,
    jobs: Vec<Gang>,
    pods: Vec<Running>,
    asks: Vec<u32>,
    /// How many pods of the budgeted jobs may go.
    budget: usize,
    whole_gangs: bool,
}

/// A set of victims: bit `i` is pod `i`.
type Victims = u32;

impl Case {
    fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let nodes: Vec<u32> =
            (0..random.random_range(2..=4)).map(|_| random.random_range(3..=6)).collect();
        let job_count = random.random_range(2..=7);
        let mut pods = Vec::new();
        for (node, mut free) in nodes.iter().copied().enumerate() {
            while free > 0 && pods.len() < 12 && !random.random_ratio(1, 10) {
                let cpu = random.random_range(1..=free.min(3));
                pods.push(Running { job: random.random_range(0..job_count), node, cpu });
                free -= cpu;
            }
        }
        let gang = |job| {
            let size = pods.iter().filter(|pod| pod.job == job).count();
            Gang {
                priority: random.random_range(1..=4),
                minimum: random.random_range(1..=size.max(1)),
                budgeted: random.random_ratio(1, 4),
            }
        };
        let jobs = (0..job_count).map(gang).collect();
        let asks = (0..random.random_range(1..=3)).map(|_| random.random_range(1..=4)).collect();
        Self {
            nodes,
            jobs,
            pods,
            asks,
            budget: random.random_range(0..=2),
            whole_gangs: !seed.is_multiple_of(3),
        }
    }

    fn documents(&self, seed: u64) -> Vec<String> {
        let mut documents = vec![match seed % 3 {
            0 => conf_with("preempt", "", ""),
            1 => conf_with("preempt", "enablePreemptable: false", ""),
            _ => conf_with("gangpreempt", "", ""),
        }];
        documents.extend(
            self.nodes.iter().enumerate().map(|(index, cpu)| node(&format!("n{index}"), *cpu, "")),
        );
        documents.extend((1..=4).map(|value| priority_class(&format!("p{value}"), value)));
        for (index, job) in self.jobs.iter().enumerate() {
            let spec = format!("minMember: {}, priorityClassName: p{}", job.minimum, job.priority);
            documents.push(group(&format!("j{index}"), "", &spec));
        }
        for (index, pod) in self.pods.iter().enumerate() {
            let written = Pod::new(&format!("r{index}"), pod.cpu).group(&format!("j{}", pod.job));
            let labels = format!("budgeted: '{}'", self.jobs[pod.job].budgeted);
            documents
                .push(written.labels(&labels).spec(&format!("nodeName: n{}", pod.node)).yaml());
        }
        let spec = format!(
            "spec: {{maxUnavailable: {}, selector: {{matchLabels: {{budgeted: 'true'}}}}}}",
            self.budget
        );
        documents.push(object("policy/v1", "PodDisruptionBudget", "budget", "", &spec));
        documents.push(group(
            "asker",
            &submit_at(10),
            &format!("minMember: {}, priorityClassName: p4", self.asks.len()),
        ));
        let asker = |(index, cpu): (usize, &u32)| {
            Pod::new(&format!("a{index}"), *cpu).group("asker").submit_at(10).yaml()
        };
        documents.extend(self.asks.iter().enumerate().map(asker));
        documents
    }

    fn among(&self, victims: Victims) -> impl Iterator<Item = &Running> {
        self.pods
            .iter()
            .enumerate()
            .filter(move |(index, _)| victims >> index & 1 == 1)
            .map(|(_, pod)| pod)
    }

    fn is_allowed(&self, victims: Victims) -> bool {
        let keeps_gang = |(index, job): (usize, &Gang)| {
            let [size, gone] = [Victims::MAX, victims]
                .map(|set| self.among(set).filter(|pod| pod.job == index).count());
            gone == 0
                || (job.priority < 4
                    && (size - gone >= job.minimum
                        || (gone == size && (self.whole_gangs || size == 1))))
        };
        self.jobs.iter().enumerate().all(keeps_gang)
            && self.among(victims).filter(|pod| self.jobs[pod.job].budgeted).count() <= self.budget
    }

    fn makes_room(&self, victims: Victims) -> bool {
        fn pack(asks: &[u32], free: &mut [u32]) -> bool {
            let Some((&ask, rest)) = asks.split_first() else { return true };
            (0..free.len()).any(|node| {
                free[node] >= ask && {
                    free[node] -= ask;
                    let packed = pack(rest, free);
                    free[node] += ask;
                    packed
                }
            })
        }
        let mut free = self.nodes.clone();
        self.among(!victims).for_each(|pod| free[pod.node] -= pod.cpu);
        pack(&self.asks, &mut free)
    }

    fn works(&self, victims: Victims) -> bool {
        self.is_allowed(victims) && self.makes_room(victims)
    }

    /// The highest priority among the victims, then their number.
    fn cost(&self, victims: Victims) -> (Option<u32>, u32) {
        (self.among(victims).map(|pod| self.jobs[pod.job].priority).max(), victims.count_ones())
    }
}

#[test]
fn plans_keep_every_rule_and_are_mostly_the_best() {
    let library = Library::stock();
    let (mut solvable, mut solved, mut best) = (0, 0, 0);
    for seed in 0..CASES {
        let case = Case::new(seed);
        let report = in_process::run(&case.documents(seed), &library, false).unwrap();
        let evicted =
            report.evictions.iter().map(|eviction| 1 << eviction.name[1..].parse::<u32>().unwrap());
        let victims: Victims = evicted.sum();
        let placed = report
            .pods
            .iter()
            .filter(|pod| pod.name.starts_with('a') && pod.node.is_some())
            .count();
        assert_eq!(
            placed,
            if case.makes_room(victims) { case.asks.len() } else { 0 },
            "seed {seed}"
        );
        assert!(
            victims == 0 || case.works(victims),
            "seed {seed}: {victims:b} breaks a rule or does not help"
        );
        assert!(
            report.evictions.iter().all(|eviction| eviction.at == report.evictions[0].at),
            "seed {seed}: two rounds"
        );
        let of_job = |job| {
            (0..case.pods.len())
                .filter(|index| case.pods[*index].job == job)
                .map(|index| 1 << index)
                .sum()
        };
        for spared in
            (0..case.pods.len()).map(|index| 1 << index).chain((0..case.jobs.len()).map(of_job))
        {
            let spared: Victims = spared;
            assert!(
                victims & spared == 0 || !case.works(victims & !spared),
                "seed {seed}: {spared:b} could be spared"
            );
        }
        let cheapest = (0..1 << case.pods.len())
            .filter(|set| case.works(*set))
            .map(|set| case.cost(set))
            .min();
        if cheapest.is_some_and(|(_, count)| count > 0) {
            solvable += 1;
            solved += u32::from(victims != 0);
            best += u32::from(Some(case.cost(victims)) == cheapest);
        }
    }
    println!(
        "of {solvable} cases that eviction can solve, {solved} got a plan, and {best} the best one"
    );
    assert!(solvable > 100 && solved * 100 >= solvable * 95 && best * 100 >= solvable * 85);
}

#[test]
fn queues_never_take_the_same_room_back_and_forth() {
    let library = Library::stock();
    let mut evictions = 0;
    for seed in 0..CASES / 4 {
        let mut random = StdRng::seed_from_u64(seed);
        let plugin = if seed % 2 == 0 { "{name: proportion}" } else { "{name: capacity}" };
        let actions = if seed % 4 < 2 { "reclaim" } else { "gangreclaim" };
        let mut documents = vec![conf_with(actions, "", plugin), cluster(&[4, 4, 4])];
        for name in ["a", "b", "c"] {
            documents.push(queue(
                name,
                &format!(
                    "weight: {}, deserved: {{cpu: {}}}",
                    random.random_range(1..=3),
                    random.random_range(2..=4)
                ),
            ));
        }
        for index in 0..6 {
            let (pods, queue) =
                (random.random_range(1..=5), ["a", "b", "c"][random.random_range(0..3)]);
            let workload = workload(&format!("j{index}"), pods, random.random_range(1..=3))
                .minimum(random.random_range(1..=pods));
            documents.push(workload.queue(queue).at(100 * index).yaml(Form::VolcanoJob));
        }
        // A fight would never end. The last job comes at 500 s, and an eviction takes 30 s.
        let report = in_process::run_until(&documents, &library, false, Some(4 * 3600)).unwrap();
        let last = report.evictions.iter().map(|eviction| eviction.at.0.as_secs()).max();
        assert!(last < Some(1000), "seed {seed}: still evicting at {last:?} s");
        evictions += report.evictions.len();
    }
    assert!(evictions > 50, "only {evictions} evictions were tried");
}
