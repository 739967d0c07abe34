//! The pods, and how each change of one reaches the nodes, jobs and counts.

use jiff::Timestamp;
use smallvec::SmallVec;

use super::peers::Rules;
use super::{
    Amounts, Claim, GroupId, Held, JobId, NodeId, PODS, Picks, PodId, Snapshot, Stamp, Totals,
};
use crate::ingest::objects::{AffinityTerm, Pod, PodPhase, SpreadConstraint, Text};

/// The annotation that names a pod's PodGroup.
pub const GROUP_ANNOTATION: &str = "scheduling.k8s.io/group-name";
const ROLE_KEY: &str = "volcano.sh/task-spec";
const PRIORITY_ANNOTATION: &str = "volcano.sh/task-priority";

/// What a pod counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It waits for a node from this scheduler.
    Pending,
    /// The same, but it has a scheduling gate.
    Gated,
    /// It has a node, by a bind, a decision or a trial.
    Placed(NodeId),
    /// It is being deleted, and still takes up room.
    Releasing(NodeId),
    /// It has a node, and is taken off it on trial.
    Lifted,
    /// It has finished well, and still counts towards its gang.
    Succeeded,
    /// It has failed.
    Failed,
    /// It counts for nothing: it has no node, and is being deleted or is another scheduler's.
    Apart,
}

impl Standing {
    /// The node on which the pod takes up room.
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Placed(node) | Self::Releasing(node) => Some(node),
            _ => None,
        }
    }

    fn is_demand(self) -> bool {
        matches!(self, Self::Pending | Self::Placed(_))
    }
}

/// A pod.
#[derive(Debug)]
pub struct PodEntry {
    /// The pod as last seen. It may not show a bind that has been decided.
    pub object: Pod,
    /// Its requests, with one of `pods`.
    pub request: Amounts,
    /// What it counts as.
    pub standing: Standing,
    /// The room that is kept for it while it is pending.
    pub claim: Option<Claim>,
    /// Its devices.
    pub held: Option<Box<Held>>,
    /// The scheduler has decided to evict it.
    pub evicted: bool,
    /// Its own marks let it be evicted. A survey for victims reads this of every pod.
    pub preemptable: bool,
    /// The priority that its annotation or its spec states.
    priority: Option<i32>,
    role: Text,
    /// When it started, or else was first seen with a node.
    pub since: Option<Timestamp>,
    /// The job whose PodGroup it names.
    pub job: Option<JobId>,
    /// When its object last changed. No two pods share a value.
    pub serial: Stamp,
    /// The counted sets that it belongs to, in order of id.
    pub groups: SmallVec<GroupId, 2>,
    pub(super) rules: Option<std::sync::Arc<Rules>>,
}

impl PodEntry {
    /// Its `volcano.sh/task-spec`, or empty.
    pub fn role(&self) -> &str {
        &self.role
    }

    /// Whether it requests nothing.
    pub fn is_best_effort(&self) -> bool {
        self.object.spec.requests.is_empty()
    }

    /// The number that ends its name, if the name has three or more parts.
    pub fn index(&self) -> Option<u32> {
        let (start, last) = self.object.meta.name.rsplit_once('-')?;
        start.contains('-').then(|| last.parse().ok())?
    }

    /// Its inter-pod terms, each with the pods at its other end.
    pub fn affinity_terms(&self) -> impl Iterator<Item = (&AffinityTerm, GroupId)> {
        let others = self.rules.iter().flat_map(|rules| rules.affinity.iter().copied());
        self.object.spec.affinity_terms.iter().zip(others)
    }

    /// Its spread constraints, each with the pods that it counts.
    pub fn spread_constraints(&self) -> impl Iterator<Item = (&SpreadConstraint, GroupId)> {
        let others = self.rules.iter().flat_map(|rules| rules.spread.iter().copied());
        self.object.spec.spread.iter().zip(others)
    }

    /// Its creation time.
    pub fn created(&self) -> Timestamp {
        self.object.meta.created.unwrap_or_default()
    }
}

fn stated_priority(pod: &Pod) -> Option<i32> {
    let annotated = pod.meta.annotations.get(PRIORITY_ANNOTATION);
    annotated.and_then(|text| text.parse().ok()).or(pod.spec.priority)
}

fn role(pod: &Pod) -> &str {
    pod.meta.annotations.get(ROLE_KEY).or_else(|| pod.meta.labels.get(ROLE_KEY)).unwrap_or("")
}

/// Whether two versions of a pod belong in the same places of every index.
fn indexed_alike(old: &Pod, new: &Pod) -> bool {
    (&old.meta.labels, &old.spec, role(old), old.group_name())
        == (&new.meta.labels, &new.spec, role(new), new.group_name())
}

impl Pod {
    /// The name of its PodGroup.
    pub fn group_name(&self) -> Option<&str> {
        self.meta.annotations.get(GROUP_ANNOTATION).filter(|name| !name.is_empty())
    }
}

impl Snapshot {
    /// The pod of this name.
    pub fn find_pod(&self, namespace: &str, name: &str) -> Option<PodId> {
        self.pod_names.get(namespace, name)
    }

    /// A pod's priority within its job.
    pub fn pod_priority(&self, pod: PodId) -> i32 {
        let pod = &self.pods[pod];
        pod.priority.unwrap_or_else(|| self.priority_of(&pod.object.spec.priority_class))
    }

    /// The sum of these pods' requests.
    pub fn total_request(&self, pods: impl Iterator<Item = PodId>) -> Totals {
        let mut total = Totals::default();
        pods.for_each(|pod| total.add(1, self.pods[pod].request.iter()));
        total
    }

    /// What each of these pods requests at least; `None` if there are none.
    pub fn least_request(&self, pods: impl Iterator<Item = PodId>) -> Option<Amounts> {
        let mut requests = pods.map(|pod| &self.pods[pod].request);
        let mut least = requests.next()?.clone();
        requests.for_each(|request| least.lower_to(request));
        Some(least)
    }

    /// Whether a pod names this scheduler.
    pub fn is_ours(&self, pod: &Pod) -> bool {
        self.settings.scheduler_names.contains(&pod.spec.scheduler)
    }

    /// Adds a pod, or puts it in place of the one of that name, whose id it keeps.
    pub fn apply_pod(&mut self, pod: Pod) -> PodId {
        let Some(id) = self.find_pod(&pod.meta.namespace, &pod.meta.name) else {
            if self.is_ours(&pod) {
                self.mix.count(&pod.spec);
            }
            return self.add_pod(pod, None, false, None);
        };
        let entry = &self.pods[id];
        let same_pod = entry.object.meta.uid == pod.meta.uid;
        // A decided bind stays counted until the pod shows it, or the bind is given up.
        let decided = entry.standing.node().filter(|_| same_pod && entry.object.node.is_none());
        if !same_pod || !indexed_alike(&entry.object, &pod) {
            let decided = decided.map(|node| self.nodes.table[node].name.clone());
            let evicted = same_pod && entry.evicted;
            let held = self.pods[id].held.take().filter(|_| same_pod);
            let old_job = self.unindex_pod(id);
            let decided = decided.map(|name| self.nodes.row(&name, self.stamps.next()));
            let id = self.add_pod(pod, decided, evicted, held);
            old_job.into_iter().for_each(|job| self.settle_job(job));
            return id;
        }
        if entry.object != pod {
            let serial = self.stamps.next();
            let entry = &mut self.pods[id];
            (entry.preemptable, entry.priority) =
                (pod.meta.is_preemptable(), stated_priority(&pod));
            (entry.object, entry.serial) = (pod, serial);
            self.news.any = true;
            self.news.restated.extend(entry.standing.node());
            if let (Some(job), Standing::Pending) = (entry.job, entry.standing) {
                self.touch_job(job);
            }
            self.restate(id, decided);
        }
        id
    }

    /// Sets a pod's phase. A pod that has been given a node shows it from then on.
    pub fn set_pod_phase(&mut self, id: PodId, phase: PodPhase) {
        let entry = &mut self.pods[id];
        entry.object.phase = phase;
        if let (Some(node), None) = (entry.standing.node(), &entry.object.node) {
            entry.object.node = Some(self.nodes.table[node].name.clone());
        }
        if matches!(phase, PodPhase::Succeeded | PodPhase::Failed)
            || entry.standing.node().is_none()
        {
            self.restate(id, None);
        }
    }

    /// Adds the annotations that its bind carries to a pod that has been given a node.
    pub fn annotate_pod<'a>(
        &mut self,
        id: PodId,
        annotations: impl Iterator<Item = (&'a str, &'a str)>,
    ) {
        let meta = &mut self.pods[id].object.meta;
        let added: Vec<_> = annotations.collect();
        meta.annotations = meta.annotations.with(added.iter().copied());
    }

    /// Gives up a bind that was decided, and that the pod does not show.
    pub fn forget_bind(&mut self, id: PodId) {
        self.restate(id, None);
    }

    /// Removes a pod.
    pub fn remove_pod(&mut self, id: PodId) {
        if let Some(job) = self.unindex_pod(id) {
            self.settle_job(job);
        }
    }

    /// Puts a pending pod on a node, on trial.
    pub fn place(&mut self, pod: PodId, node: NodeId, picks: Picks) {
        assert!(
            self.nodes.has_room(node, &self.pods[pod].request),
            "a node must not be overfilled"
        );
        self.hand_out(pod, node, picks);
        self.shift(pod, Standing::Placed(node));
    }

    /// Undoes [`Self::place`].
    pub fn unplace(&mut self, pod: PodId) {
        self.shift(pod, Standing::Pending);
    }

    /// Makes a trial placement final.
    pub fn commit_placement(&mut self, pod: PodId) {
        self.announce(pod, Standing::Pending);
        if let Some(job) = self.pods[pod].job {
            self.jobs[job].revision = self.stamps.any;
            self.settle_job(job);
        }
    }

    fn add_pod(
        &mut self,
        pod: Pod,
        decided: Option<NodeId>,
        evicted: bool,
        held: Option<Box<Held>>,
    ) -> PodId {
        let serial = self.stamps.next();
        let mut request = self.resources.resolve(&pod.spec.requests);
        request.0.push((PODS, 1));
        let counts = pod.node.is_some() || self.is_ours(&pod);
        let job = pod.group_name().filter(|_| counts).map(|name| self.job_row(&pod.meta, name));
        let id = self.pods.insert(PodEntry {
            preemptable: pod.meta.is_preemptable(),
            priority: stated_priority(&pod),
            role: role(&pod).into(),
            object: pod,
            request,
            standing: Standing::Apart,
            claim: None,
            held,
            evicted,
            since: None,
            job,
            serial,
            groups: SmallVec::new(),
            rules: None,
        });
        let meta = &self.pods[id].object.meta;
        self.pod_names.insert(&meta.namespace, &meta.name, id);
        if let Some(job) = job {
            self.jobs[job].pods.insert(id);
        }
        self.join_groups(id);
        self.restate(id, decided);
        id
    }

    /// Takes a pod out of every index, and returns its job, which the caller must settle.
    fn unindex_pod(&mut self, id: PodId) -> Option<JobId> {
        self.change_standing(id, Standing::Apart);
        self.leave_groups(id);
        let entry = self.pods.remove(id);
        self.pod_names.remove(&entry.object.meta.namespace, &entry.object.meta.name);
        self.jobs[entry.job?].pods.remove(&id);
        self.touch_job(entry.job?);
        entry.job
    }

    /// Brings a pod's standing in line with its object.
    pub(super) fn restate(&mut self, id: PodId, decided: Option<NodeId>) {
        let PodEntry { object: pod, evicted, .. } = &self.pods[id];
        let standing = match (pod.phase, &pod.node) {
            (PodPhase::Succeeded, _) => Standing::Succeeded,
            (PodPhase::Failed, _) => Standing::Failed,
            (_, name) => {
                let bound = name.as_ref().map(|name| self.nodes.row(name, self.stamps.next()));
                match bound.or(decided) {
                    Some(node) if pod.meta.deleting || *evicted => Standing::Releasing(node),
                    Some(node) => Standing::Placed(node),
                    None if pod.meta.deleting || !self.is_ours(pod) => Standing::Apart,
                    None if pod.spec.gates.is_empty() => Standing::Pending,
                    None => Standing::Gated,
                }
            }
        };
        // The device plugin may correct a pod's devices after its bind.
        if let Some(node) = standing.node()
            && self.read_holdings(id, node)
            && self.pods[id].standing == standing
        {
            self.nodes.usage_trail.record(self.stamps.next(), node);
            self.restate_pools(node);
            self.news.unclaimed.push(node);
        }
        if self.change_standing(id, standing)
            && let Some(job) = self.pods[id].job
        {
            self.touch_job(job);
            self.settle_job(job);
        }
    }

    /// A change of standing that is final. Says whether anything changed.
    fn change_standing(&mut self, id: PodId, standing: Standing) -> bool {
        let old = self.pods[id].standing;
        if old == standing {
            return false;
        }
        self.release_claim(id);
        self.shift(id, standing);
        self.announce(id, old);
        if let Some(node) = old.node() {
            self.nodes.drop_if_unused(node);
        }
        true
    }

    /// Moves a pod to another standing in every index and sum.
    pub(super) fn shift(&mut self, id: PodId, new: Standing) {
        let at = self.stamps.next();
        let old = std::mem::replace(&mut self.pods[id].standing, new);
        let pod = &self.pods[id];
        for (times, node) in [(-1, old.node()), (1, new.node())] {
            if let Some(node) = node.filter(|_| old.node() != new.node()) {
                self.nodes.occupy(times, node, id, pod, at);
                if self.nodes.counts_by_use(node) {
                    self.stamps.demand = at;
                }
            }
        }
        for &group in &pod.groups {
            self.peers.recount(group, old, new, at);
        }
        if let Some(job) = pod.job {
            if old.is_demand() != new.is_demand() || self.jobs[job].unfit {
                self.stamps.demand = at;
            }
            let job = &mut self.jobs[job];
            let held = job.holds_minimum();
            self.queues.count(-1, job);
            job.recount(id, pod, old);
            self.queues.count(1, job);
            if held && !job.holds_minimum() {
                self.eased.add(1, job.unmet_minimum());
            }
        }
        self.volumes.move_user(&self.pods[id].object, old.node(), new.node());
        self.recount_quota(id, old);
        if old.node() != new.node() && !self.pods[id].object.spec.containers.is_empty() {
            old.node().into_iter().chain(new.node()).for_each(|node| self.restate_pools(node));
        }
    }

    /// Tells waiting work that a pod has moved from `old` for good.
    fn announce(&mut self, id: PodId, old: Standing) {
        let pod = &mut self.pods[id];
        let since = pod.object.started.or(pod.since).unwrap_or(self.now);
        pod.since = pod.standing.node().map(|_| since);
        let (left, joined) = (old.node(), pod.standing.node());
        self.news.any = true;
        if left != joined {
            self.news.vacated.extend(left);
            self.news.filled.extend(joined);
        } else {
            self.news.restated.extend(left);
        }
        if left.is_some() || joined.is_some() {
            self.news.groups.extend(&pod.groups);
        }
        let enlarges_usable = joined.is_some_and(|node| self.nodes.counts_by_use(node));
        let lowers_demand = old.is_demand() && !pod.standing.is_demand();
        if left.is_some() || lowers_demand || enlarges_usable || pod.standing == Standing::Gated {
            self.eased.add(1, pod.request.iter());
            self.news.note_easing();
        }
    }
}
