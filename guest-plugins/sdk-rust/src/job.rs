//! A job, as one hook call sees it.

use std::cell::OnceCell;

use crate::bindings::imports::jobs::{JobAmount, JobSpec};
use crate::host::{jobs, quotas};
use crate::lazy_map::LazyMap;
use crate::{MemberCounts, Node, Nodes, Pod, Queue, QuotaLimit, Resource, Resources, Role};

/// One PodGroup and its pods. Counts and amounts include trial placements.
pub struct Job {
    pub(crate) id: u32,
    facts: Facts,
}

/// Where the pods of one role are.
pub struct RoleLayout<'a> {
    /// The requests of its first pod by name.
    pub request: Resources,
    /// One entry for each placed pod, in order of name.
    pub nodes: Vec<Node<'a>>,
}

#[derive(Default)]
struct Facts {
    spec: OnceCell<JobSpec>,
    name: OnceCell<String>,
    namespace: OnceCell<String>,
    labels: LazyMap<String, Option<String>>,
    annotations: LazyMap<String, Option<String>>,
    members: OnceCell<MemberCounts>,
    roles: OnceCell<Vec<Role>>,
    role_names: OnceCell<Vec<String>>,
    amounts: LazyMap<JobAmount, Resources>,
    queue: OnceCell<Queue>,
}

impl PartialEq for Job {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Job {
    pub(crate) fn new(id: u32) -> Self {
        Self { id, facts: Facts::default() }
    }

    fn spec(&self) -> &JobSpec {
        self.facts.spec.get_or_init(|| jobs::spec(self.id))
    }

    fn amounts(&self, which: JobAmount) -> &Resources {
        self.facts.amounts.get(&which, || Resources(jobs::amounts(self.id, which)))
    }

    /// Its PodGroup's name.
    pub fn name(&self) -> &str {
        self.facts.name.get_or_init(|| jobs::name(self.id))
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        self.facts.namespace.get_or_init(|| jobs::namespace(self.id))
    }

    /// One of its PodGroup's labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.facts.labels.get(key, || jobs::label(self.id, key)).as_deref()
    }

    /// One of its PodGroup's annotations.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.facts.annotations.get(key, || jobs::annotation(self.id, key)).as_deref()
    }

    /// Its queue.
    pub fn queue(&self) -> &Queue {
        self.facts.queue.get_or_init(|| Queue::new(self.spec().queue))
    }

    /// The value of its PriorityClass, else of the default class, else 0.
    pub fn priority(&self) -> i32 {
        self.spec().priority
    }

    /// Its creation time, in seconds since the Unix epoch.
    pub fn created(&self) -> f64 {
        jobs::created(self.id)
    }

    /// The longest `activeDeadlineSeconds` of its pending pods; `None` unless each has one.
    pub fn deadline(&self) -> Option<f64> {
        jobs::deadline(self.id)
    }

    /// Its `minMember`.
    pub fn min_member(&self) -> u32 {
        self.spec().min_member
    }

    /// Its pods by state.
    pub fn members(&self) -> MemberCounts {
        *self.facts.members.get_or_init(|| jobs::members(self.id))
    }

    /// Its roles, in order of name. Pods with no role form one whose name is empty.
    pub fn roles(&self) -> &[Role] {
        self.facts.roles.get_or_init(|| jobs::roles(self.id))
    }

    /// The names of [`roles`](Self::roles), in the same order.
    pub fn role_names(&self) -> &[String] {
        self.facts.role_names.get_or_init(|| jobs::role_names(self.id))
    }

    /// Where the pods of each of its [`roles`](Self::roles) are. Sees other nodes.
    pub fn layout<'a>(&self, nodes: &'a Nodes) -> Vec<RoleLayout<'a>> {
        crate::call::note_other_nodes();
        let roles = jobs::layout(self.id).into_iter().map(|role| RoleLayout {
            request: Resources(role.request),
            nodes: role.nodes.into_iter().map(|row| nodes.node(row)).collect(),
        });
        roles.collect()
    }

    /// Its pods that wait for a node, without gated ones, in order of index and then of name.
    pub fn pending_pods(&self) -> Vec<Pod> {
        jobs::pending_pods(self.id).into_iter().map(Pod::new).collect()
    }

    /// The limits of its namespace's ResourceQuotas, with what it would add to each.
    pub fn quota_limits(&self) -> Vec<QuotaLimit> {
        quotas::limits(self.id)
    }

    /// Its `minResources`.
    pub fn minimum(&self) -> &Resources {
        self.amounts(JobAmount::Minimum)
    }

    /// The requests of its placed pods, without terminating ones.
    pub fn allocated(&self) -> &Resources {
        self.amounts(JobAmount::Allocated)
    }

    /// The requests of its pods that have no node, pipelined ones included.
    pub fn pending(&self) -> &Resources {
        self.amounts(JobAmount::Pending)
    }

    /// What admission sets aside: its minimum, less what it has and less the requests of pipelined
    /// and gated pods.
    pub fn unmet_minimum(&self) -> &Resources {
        self.amounts(JobAmount::UnmetMinimum)
    }

    /// How much of a resource its next turn would take: the pods that it lacks to run, or one more
    /// if it runs, each counted as the mean of its pending pods; and at least its unmet minimum.
    pub fn next_ask(&self, resource: Resource) -> f64 {
        let members = self.members();
        let lacking = self.min_member().saturating_sub(members.ready + members.pipelined);
        let mean = self.part_of_pending(resource, lacking.max(1).min(members.pending));
        if lacking > 0 { mean.max(self.unmet_minimum().get(resource)) } else { mean }
    }

    /// How much of a resource its pipelined pods will take, each counted as the mean of its pending pods.
    pub fn pipelined(&self, resource: Resource) -> f64 {
        self.part_of_pending(resource, self.members().pipelined)
    }

    fn part_of_pending(&self, resource: Resource, pods: u32) -> f64 {
        let waiting = self.members().pending + self.members().pipelined;
        self.pending().get(resource) * f64::from(pods) / f64::from(waiting.max(1))
    }
}

impl MemberCounts {
    /// Pods that are ready, pipelined or pending.
    pub fn total(&self) -> u32 {
        self.ready + self.pipelined + self.pending
    }
}
