//! Replays a run's binds in a [`World`], and looks there by brute force for work that was left undone.

use std::collections::HashSet;

use scoria_scheduler::simulator::report::Report;

use super::case::*;
use super::world::{State, World, plus};

/// How many partial placements of one gang the search may visit, times the pods that each looks at.
const EFFORT: usize = 20_000;

/// How much of what matters a run has exercised.
#[derive(Debug, Default)]
pub struct Tally {
    pub binds: usize,
    /// Binds that came later than their pods.
    pub delayed: usize,
    /// Waiting jobs for which the search was exhaustive.
    pub proved_stuck: usize,
}

pub fn check(case: &Case, report: &Report, tally: &mut Tally) -> Result<(), String> {
    let mut binds: Vec<_> = report.pods.iter().filter(|pod| pod.bind_order.is_some()).collect();
    binds.sort_by_key(|pod| pod.bind_order);
    let end = report.ended_at.0.as_secs() as u32;
    let mut world = World::new(case);
    for now in 0..=end {
        let before = (world.pods.clone(), case.nodes.iter().flatten());
        world.advance(now);
        let mut grown = HashSet::new();
        for bind in binds
            .iter()
            .filter(|pod| pod.bound_at.is_some_and(|at| at.0.as_secs() == i64::from(now)))
        {
            let pod = case.pods.iter().position(|pod| pod.name == bind.name).expect("a known pod");
            let node = bind.node.as_ref().and_then(|name| name[1..].parse().ok()).expect("a node");
            grown.insert(world.check_bind(pod, node)?);
            tally.binds += 1;
            tally.delayed += usize::from(case.pods[pod].at < now);
        }
        if let Some(job) = grown.into_iter().find(|job| world.shortfall(*job).0 > 0) {
            return Err(format!("at {now}s only a part of the gang j{job} was bound"));
        }
        let (pods, mut shapes) = before;
        if now == end
            || pods != world.pods
            || shapes.any(|shape| shape.at == now || shape.until == Some(now))
        {
            // The report says who was admitted only as of the end.
            let is_admitted = |job: &usize| {
                let phase = report
                    .jobs
                    .iter()
                    .find(|own| own.name == format!("j{job}"))
                    .map(|own| &own.phase);
                case.jobs[*job].min_cpu.is_none()
                    || (now == end && phase.is_some_and(|phase| phase != "Pending"))
            };
            (0..case.jobs.len())
                .filter(is_admitted)
                .try_for_each(|job| world.check_stuck(job, tally))?;
        }
    }
    Ok(())
}

impl World<'_> {
    /// Makes a bind, and returns the pod's job.
    fn check_bind(&mut self, index: usize, node: usize) -> Result<usize, String> {
        let (pod, now) = (&self.case.pods[index], self.now);
        let (Origin::Member { job, .. }, State::Pending) = (&pod.origin, self.pods[index]) else {
            return Err(format!("at {now}s {} was bound, although it did not wait", pod.name));
        };
        if !self.nodes_for(&pod.template).contains(&node) {
            return Err(format!(
                "at {now}s {} overfilled n{node}, or broke a rule there",
                pod.name
            ));
        }
        if !self.within_capability(self.case.jobs[*job].queue, pod.template.request) {
            return Err(format!("at {now}s {} took its queue past its capability", pod.name));
        }
        self.bind(index, node);
        Ok(*job)
    }

    /// A job's pods, each with its role.
    fn members(&self, job: usize) -> impl Iterator<Item = (usize, usize)> {
        self.case.pods.iter().enumerate().filter_map(move |(index, pod)| match pod.origin {
            Origin::Member { job: own, role } if own == job => Some((index, role)),
            _ => None,
        })
    }

    /// How many more pods a gang needs in all, and of each role.
    fn shortfall(&self, job: usize) -> (u32, Vec<u32>) {
        let Job { min_member: mut all, min_of_role: mut roles, .. } = self.case.jobs[job].clone();
        for (pod, role) in self.members(job) {
            if matches!(self.pods[pod], State::Running { .. } | State::Succeeded) {
                (all, roles[role]) = (all.saturating_sub(1), roles[role].saturating_sub(1));
            }
        }
        (all.max(roles.iter().sum()), roles)
    }

    fn allocated(&self, queue: usize) -> Amounts {
        let in_queue = |pod: &Pod| matches!(pod.origin, Origin::Member { job, .. } if self.case.jobs[job].queue == queue);
        let pods = self.running().filter(|(pod, _)| in_queue(pod));
        pods.fold([0; 3], |sum, (pod, _)| plus(sum, pod.template.request))
    }

    /// No queue may have more than its capability, or than the cluster, which can shrink under it.
    fn within_capability(&self, queue: usize, request: Amounts) -> bool {
        let total = plus(self.allocated(queue), request);
        let cluster =
            self.nodes.iter().flatten().fold([0; 3], |sum, shape| plus(sum, shape.allocatable));
        let limit =
            |at: usize| self.case.queues[queue].capability[at].unwrap_or(u32::MAX).min(cluster[at]);
        !self.case.has_quotas || (0..2).all(|at| request[at] == 0 || total[at] <= limit(at))
    }

    /// The resources in which a queue is sure to be allowed one more gang, up to its capability:
    /// where it has nothing, has no rival, or has less than its weight's part of the cluster.
    fn below_share(&self, queue: usize) -> [bool; 2] {
        let queues = &self.case.queues;
        let usable = self.nodes.iter().flatten().filter(|shape| !shape.cordoned);
        let usable = usable.fold([0; 3], |sum, shape| plus(sum, shape.allocatable));
        let weights: u32 = queues.iter().map(|queue| queue.weight).sum();
        let allocated = self.allocated(queue);
        let is_below = |at: usize| {
            allocated[at] == 0 || allocated[at] * weights < usable[at] * queues[queue].weight
        };
        let no_guarantees = queues.iter().all(|queue| queue.guaranteed_cpu == 0);
        [0, 1].map(|at| {
            !self.case.has_quotas || (no_guarantees && (queues.len() == 1 || is_below(at)))
        })
    }

    fn check_stuck(&self, job: usize, tally: &mut Tally) -> Result<(), String> {
        let allowed = self.below_share(self.case.jobs[job].queue);
        let may_ask = |pod: usize| {
            (0..2).all(|at| allowed[at] || self.case.pods[pod].template.request[at] == 0)
        };
        let pending =
            self.members(job).filter(|(pod, _)| self.pods[*pod] == State::Pending && may_ask(*pod));
        let pending: Vec<_> = pending.collect();
        if pending.len() < self.shortfall(job).0.max(1) as usize {
            return Ok(());
        }
        let mut search =
            Search { world: self.clone(), job, pending, placed: Vec::new(), seen: HashSet::new() };
        if search.completes() {
            let placed = search.placed.iter().map(|(role, node)| format!("r{role} on n{node}"));
            return Err(format!(
                "at {}s j{job} waits, although {:?} would do",
                self.now,
                placed.collect::<Vec<_>>()
            ));
        }
        tally.proved_stuck += usize::from(!search.is_spent());
        Ok(())
    }
}

/// Tries every order of pods, and every node for each.
struct Search<'a> {
    world: World<'a>,
    job: usize,
    /// Pods and their roles.
    pending: Vec<(usize, usize)>,
    /// Roles and their nodes.
    placed: Vec<(usize, usize)>,
    seen: HashSet<Vec<(usize, usize)>>,
}

impl Search<'_> {
    fn is_spent(&self) -> bool {
        self.seen.len() * self.world.pods.len() >= EFFORT
    }

    /// Whether the gang can be made whole or, if it is whole, be given one more pod.
    fn completes(&mut self) -> bool {
        let (case, (all, roles)) = (self.world.case, self.world.shortfall(self.job));
        if all == 0 && !self.placed.is_empty() {
            return true;
        }
        let mut outcome = self.placed.clone();
        outcome.sort_unstable();
        if self.is_spent() || !self.seen.insert(outcome) {
            return false;
        }
        let any_role_helps = all == 0 || all > roles.iter().sum();
        for role in (0..roles.len()).filter(|role| any_role_helps || roles[*role] > 0) {
            let is_next = |&&(pod, own): &&(usize, usize)| {
                own == role && self.world.pods[pod] == State::Pending
            };
            let Some(&(pod, _)) = self.pending.iter().find(is_next) else { continue };
            let template = &case.pods[pod].template;
            if !self.world.within_capability(case.jobs[self.job].queue, template.request) {
                continue;
            }
            for node in self.world.nodes_for(template) {
                self.world.bind(pod, node);
                self.placed.push((role, node));
                if self.completes() {
                    return true;
                }
                self.placed.pop();
                self.world.pods[pod] = State::Pending;
                if self.is_spent() {
                    return false;
                }
            }
        }
        false
    }
}
