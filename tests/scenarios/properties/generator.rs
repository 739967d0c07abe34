//! Makes a case from a seed.

use std::ops::RangeInclusive;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::case::*;

/// Objects come and go before this time.
const HORIZON: u32 = 12;
const KEYS: [Key; 3] = [Key::Zone, Key::Rack, Key::Host];
const SCORERS: [&str; 3] =
    ["{name: nodeorder}", "{name: binpack}", "{name: nodeorder}, {name: binpack}"];

pub struct Size {
    pub nodes: RangeInclusive<usize>,
    pub jobs: RangeInclusive<usize>,
    /// Of one role.
    pub replicas: RangeInclusive<u32>,
    /// Each case takes one of these as the odds of each kind of rule between pods.
    pub rule_odds: [f64; 3],
}

struct Generator {
    random: StdRng,
    nodes: usize,
    apps: usize,
    rule_odds: f64,
}

pub fn generate(seed: u64, size: &Size) -> Case {
    let mut random = StdRng::seed_from_u64(seed);
    let (nodes, jobs) =
        (random.random_range(size.nodes.clone()), random.random_range(size.jobs.clone()));
    let rule_odds = size.rule_odds[random.random_range(0..3)];
    let mut make = Generator { random, nodes, apps: jobs + 1, rule_odds };
    let mut case = Case {
        nodes: (0..nodes).map(|_| make.node()).collect(),
        queues: (0..make.pick(&[1, 2, 3])).map(|_| make.queue()).collect(),
        jobs: Vec::new(),
        pods: (0..nodes / 2).map(|index| make.resident(index)).collect(),
        has_quotas: make.chance(0.6),
        scorers: make.pick(&SCORERS),
    };
    (0..jobs).for_each(|_| make.add_job(&mut case, size));
    case
}

impl Generator {
    fn chance(&mut self, odds: f64) -> bool {
        self.random.random_bool(odds)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())]
    }

    fn maybe(&mut self, odds: f64, range: RangeInclusive<u32>) -> Option<u32> {
        self.chance(odds).then(|| self.random.random_range(range))
    }

    /// A time after `time`, or none.
    fn later(&mut self, odds: f64, time: u32) -> Option<u32> {
        self.maybe(odds, time + 1..=time + HORIZON)
    }

    fn node(&mut self) -> Vec<Shape> {
        let mut versions = Vec::new();
        let mut next = Some(self.later(0.2, 0).unwrap_or(0));
        while let Some(at) = next {
            let until = self.later(0.1, at);
            next = self.later(0.25, until.unwrap_or(at));
            versions.push(Shape {
                at,
                until,
                allocatable: [
                    self.pick(&[3, 4, 6, 8]),
                    self.pick(&[0, 2, 4]),
                    self.pick(&[3, 110, 110]),
                ],
                zone: self.chance(0.9).then(|| self.random.random_range(0..3)),
                rack: self.random.random_range(0..2 + self.nodes / 8),
                ssd: self.chance(0.5),
                tainted: self.chance(0.12),
                cordoned: self.chance(0.08),
            });
        }
        versions
    }

    fn queue(&mut self) -> Queue {
        let nodes = self.nodes as u32;
        let capability = [self.maybe(0.4, 2..=4 * nodes), self.maybe(0.2, 1..=nodes)];
        Queue {
            weight: self.random.random_range(1..=4),
            priority: self.pick(&[0, 0, 1]),
            guaranteed_cpu: self.maybe(0.1, 1..=capability[0].unwrap_or(3 * nodes)).unwrap_or(0),
            capability,
        }
    }

    /// Most name one of the apps `near`, which are those of the same job.
    fn rules(&mut self, near: &[usize]) -> Vec<Rule> {
        let mut rules = Vec::new();
        let first = self.random.random_range(0..KEYS.len());
        while rules.len() < 2 && self.chance(self.rule_odds) {
            let app = if self.chance(0.8) {
                self.pick(near)
            } else {
                self.random.random_range(0..self.apps)
            };
            rules.push(Rule { app, key: KEYS[(first + rules.len()) % KEYS.len()] });
        }
        rules
    }

    fn template(&mut self, near: &[usize]) -> Template {
        let (cpu, gpu) =
            (self.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 5, 7]), self.pick(&[0, 0, 0, 1, 2]));
        Template {
            request: [cpu, gpu, 1],
            app: self.pick(near),
            needs_ssd: self.chance(0.15),
            tolerant: self.chance(0.3),
            host_port: self.chance(0.1),
            affinity: self.rules(near),
            anti_affinity: self.rules(near),
            spread: self
                .rules(near)
                .into_iter()
                .map(|rule| (rule, self.pick(&[1, 1, 2])))
                .collect(),
            likes: self.rules(near),
            dislikes: self.rules(near),
            soft_spread: self.rules(near),
        }
    }

    fn resident(&mut self, index: usize) -> Pod {
        let (at, app) = (self.later(0.3, 0).unwrap_or(0), self.random.random_range(0..self.apps));
        Pod {
            name: format!("resident-{index}"),
            origin: Origin::Resident { node: self.random.random_range(0..self.nodes) },
            template: self.template(&[app]),
            at,
            until: self.later(0.2, at),
            run_for: self.maybe(0.5, 1..=HORIZON),
            fails: false,
        }
    }

    fn add_job(&mut self, case: &mut Case, size: &Size) {
        let (job, at) = (case.jobs.len(), self.later(0.6, 0).unwrap_or(0));
        let (has_role_minimums, is_whole) = (self.chance(0.4), self.chance(0.5));
        let (mut min_of_role, mut members, mut cpu) = (Vec::new(), 0, 0);
        for role in 0..self.pick(&[1, 1, 2, 2, 3]) {
            let template = self.template(&[job, job + 1]);
            let replicas = self.random.random_range(size.replicas.clone());
            let run_for = self.maybe(0.6, 1..=HORIZON);
            for index in 0..replicas {
                let at = self.later(0.04, at).unwrap_or(at);
                case.pods.push(Pod {
                    name: format!("j{job}-r{role}-{index}"),
                    origin: Origin::Member { job, role },
                    template: template.clone(),
                    at,
                    until: self.later(0.04, at),
                    run_for: self.maybe(0.1, 1..=HORIZON).or(run_for),
                    fails: self.chance(0.1),
                });
            }
            min_of_role.push(if has_role_minimums {
                self.random.random_range(0..=replicas)
            } else {
                0
            });
            (members, cpu) = (members + replicas, cpu + replicas * template.request[0]);
        }
        let least = min_of_role.iter().sum::<u32>().max(1);
        let min_member = if is_whole { members } else { self.random.random_range(least..=members) };
        case.jobs.push(Job {
            at,
            queue: self.random.random_range(0..case.queues.len()),
            priority: self.random.random_range(0..PRIORITIES),
            min_member,
            min_of_role,
            min_cpu: self.chance(0.4).then_some(cpu * min_member / members),
        });
    }
}
