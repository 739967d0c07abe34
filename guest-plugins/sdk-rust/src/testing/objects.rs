//! The objects of a test's cluster. Amounts are in millicores, bytes, or the resource's own units.

use std::collections::BTreeMap;

use crate::volumes::VolumeClaim;
use crate::{
    Budget, GroupAffinity, HostPort, NodeRequirements, NodeTerm, PreferredNodeTerm, Protocol,
    QueueAmount, QuotaLimit, Resource, Resources, Taint, TaintEffect, TermKind, Toleration,
};

#[derive(Clone, Default)]
pub struct Meta {
    pub(super) name: String,
    pub(super) created: f64,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) annotations: BTreeMap<String, String>,
}

macro_rules! with_metadata {
    ($($object:ident),+) => {$(
        impl $object {
            /// An object with nothing but its name and the defaults.
            pub fn new(name: &str) -> Self {
                Self { meta: Meta { name: name.into(), ..Meta::default() }, ..Self::default() }
            }

            /// Sets a label.
            pub fn label(mut self, key: &str, value: &str) -> Self {
                self.meta.labels.insert(key.into(), value.into());
                self
            }

            /// Sets an annotation.
            pub fn annotation(mut self, key: &str, value: &str) -> Self {
                self.meta.annotations.insert(key.into(), value.into());
                self
            }

            /// Sets its creation time, in seconds since the Unix epoch.
            pub fn created(mut self, time: f64) -> Self {
                self.meta.created = time;
                self
            }
        }
    )+};
}

with_metadata!(TestNode, TestPod, TestJob, TestQueue);

/// Amounts by the name of their resource.
type Amounts = BTreeMap<String, f64>;

pub(super) fn resources(amounts: &Amounts) -> Resources {
    amounts.iter().map(|(name, &amount)| (name.as_str(), amount)).collect()
}

/// Stated amounts without zeros, and with this many `pods` unless they say otherwise.
fn with_pods(amounts: &Amounts, pods: f64) -> Resources {
    let pods = (!amounts.contains_key("pods")).then_some((Resource::PODS, pods));
    resources(amounts).iter().filter(|(_, amount)| *amount > 0.0).chain(pods).collect()
}

/// A node. It has room for 110 pods unless it says otherwise.
#[derive(Clone, Default)]
pub struct TestNode {
    pub(super) meta: Meta,
    allocatable: Amounts,
    pub(super) cordoned: bool,
    pub(super) taints: Vec<Taint>,
    pub(super) images: BTreeMap<String, f64>,
    pub(super) attach_limit: Option<u32>,
}

impl TestNode {
    /// Sets its `status.allocatable` of a resource.
    pub fn allocatable(mut self, resource: &str, amount: f64) -> Self {
        self.allocatable.insert(resource.into(), amount);
        self
    }

    /// Sets `spec.unschedulable`.
    pub fn cordoned(self) -> Self {
        Self { cordoned: true, ..self }
    }

    /// Adds a taint.
    pub fn taint(mut self, key: &str, value: &str, effect: TaintEffect) -> Self {
        self.taints.push(Taint { key: key.into(), value: value.into(), effect });
        self
    }

    /// Sets how many volumes it can attach. All claims count as of one driver.
    pub fn attach_limit(self, limit: u32) -> Self {
        Self { attach_limit: Some(limit), ..self }
    }

    /// Lists an image in its status.
    pub fn image(mut self, name: &str, bytes: f64) -> Self {
        self.images.insert(name.into(), bytes);
        self
    }

    pub(super) fn size(&self) -> Resources {
        with_pods(&self.allocatable, 110.0)
    }
}

/// A pod of one container, in the namespace `default`. If it names no job, it gets one of its own name.
#[derive(Clone, Default)]
pub struct TestPod {
    pub(super) meta: Meta,
    namespace: Option<String>,
    requests: Amounts,
    job: Option<String>,
    pub(super) node: Option<String>,
    pub(super) pipelined: bool,
    pub(super) evicted: bool,
    pub(super) role: String,
    pub(super) priority: i32,
    pub(super) priority_class: String,
    selector: Vec<(String, String)>,
    required_terms: Vec<NodeTerm>,
    pub(super) preferred_terms: Vec<PreferredNodeTerm>,
    pub(super) tolerations: Vec<Toleration>,
    pub(super) host_ports: Vec<HostPort>,
    pub(super) images: Vec<String>,
    pub(super) peer_terms: Vec<PeerTerm>,
    pub(super) spreads: Vec<TestSpread>,
    pub(super) budgets: Vec<Budget>,
    pub(super) claims: Vec<VolumeClaim>,
}

/// A label that a pod of the same namespace must have.
pub(super) type Selector = (String, String);

#[derive(Clone, PartialEq)]
pub(super) struct PeerTerm {
    pub(super) kind: TermKind,
    pub(super) weight: u32,
    pub(super) topology_key: String,
    pub(super) selector: Selector,
}

impl TestPod {
    /// Puts it under a PodDisruptionBudget that lets so many more pods go.
    pub fn budget(mut self, name: &str, allowed: u32) -> Self {
        self.budgets.push(Budget { name: name.into(), allowed });
        self
    }

    /// Adds a PersistentVolumeClaim.
    pub fn claim(mut self, claim: VolumeClaim) -> Self {
        self.claims.push(claim);
        self
    }

    /// Sets its namespace.
    pub fn namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Sets its request of a resource.
    pub fn request(mut self, resource: &str, amount: f64) -> Self {
        self.requests.insert(resource.into(), amount);
        self
    }

    /// Makes it a member of a job. A job that has not been added gets the defaults.
    pub fn job(self, job: &str) -> Self {
        Self { job: Some(job.into()), ..self }
    }

    /// Places it on a node.
    pub fn on(self, node: &str) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// Gives it room that pods being evicted have yet to leave.
    pub fn pipelined_on(self, node: &str) -> Self {
        Self { pipelined: true, ..self.on(node) }
    }

    /// Sets its `volcano.sh/task-spec`.
    pub fn role(self, role: &str) -> Self {
        Self { role: role.into(), ..self }
    }

    /// Sets its PriorityClass and that class's value.
    pub fn priority(self, class: &str, priority: i32) -> Self {
        Self { priority_class: class.into(), priority, ..self }
    }

    /// Adds to its `nodeSelector`.
    pub fn node_selector(mut self, key: &str, value: &str) -> Self {
        self.selector.push((key.into(), value.into()));
        self
    }

    /// Adds a term of required node affinity.
    pub fn require_node(mut self, term: NodeTerm) -> Self {
        self.required_terms.push(term);
        self
    }

    /// Adds a term of preferred node affinity.
    pub fn prefer_node(mut self, weight: u32, term: NodeTerm) -> Self {
        self.preferred_terms.push(PreferredNodeTerm { weight, term });
        self
    }

    /// Adds a toleration. An empty key, no value and no effect each stand for any.
    pub fn tolerate(mut self, key: &str, value: Option<&str>, effect: Option<TaintEffect>) -> Self {
        self.tolerations.push(Toleration { key: key.into(), value: value.map(Into::into), effect });
        self
    }

    /// Adds a host port.
    pub fn host_port(mut self, address: &str, port: u16, protocol: Protocol) -> Self {
        self.host_ports.push(HostPort { address: address.into(), port, protocol });
        self
    }

    /// Adds an image.
    pub fn image(mut self, image: &str) -> Self {
        self.images.push(image.into());
        self
    }

    /// Adds an inter-pod term that selects the pods of its namespace with this label.
    pub fn peer_term(
        mut self,
        kind: TermKind,
        weight: u32,
        topology_key: &str,
        (key, value): (&str, &str),
    ) -> Self {
        let selector = (key.into(), value.into());
        self.peer_terms.push(PeerTerm {
            kind,
            weight,
            topology_key: topology_key.into(),
            selector,
        });
        self
    }

    /// Adds a topology spread constraint.
    pub fn spread(mut self, spread: TestSpread) -> Self {
        self.spreads.push(spread);
        self
    }

    pub(super) fn evicted(self) -> Self {
        Self { node: None, evicted: true, ..self }
    }

    pub(super) fn namespace_name(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub(super) fn job_name(&self) -> &str {
        self.job.as_ref().unwrap_or(&self.meta.name)
    }

    pub(super) fn requests(&self) -> Resources {
        with_pods(&self.requests, 1.0)
    }

    pub(super) fn padded_requests(&self) -> (f64, f64) {
        let request = |name, default| self.requests.get(name).copied().unwrap_or(default);
        (request("cpu", 100.0), request("memory", 200.0 * super::MI))
    }

    pub(super) fn required_nodes(&self) -> NodeRequirements {
        NodeRequirements { selector: self.selector.clone(), terms: self.required_terms.clone() }
    }

    pub(super) fn selects(&self, (key, value): &Selector, other: &Self) -> bool {
        other.namespace_name() == self.namespace_name() && other.meta.labels.get(key) == Some(value)
    }
}

/// A topology spread constraint.
#[derive(Clone)]
pub struct TestSpread {
    /// `DoNotSchedule`, as opposed to `ScheduleAnyway`.
    pub required: bool,
    /// Its `topologyKey`.
    pub topology_key: String,
    /// Its `maxSkew`.
    pub max_skew: u32,
    /// Its `minDomains`.
    pub min_domains: u32,
    /// Its `nodeAffinityPolicy` is `Honor`.
    pub honor_node_affinity: bool,
    /// Its `nodeTaintsPolicy` is `Honor`.
    pub honor_taints: bool,
    /// The label of the pods that it counts.
    pub selector: (String, String),
}

impl TestSpread {
    /// A `DoNotSchedule` constraint with a `maxSkew` of 1 and Kubernetes' defaults.
    pub fn new(topology_key: &str, (key, value): (&str, &str)) -> Self {
        Self {
            required: true,
            topology_key: topology_key.into(),
            max_skew: 1,
            min_domains: 1,
            honor_node_affinity: true,
            honor_taints: false,
            selector: (key.into(), value.into()),
        }
    }
}

/// A job: by default in the queue `default`, with a `minMember` of 1, and not yet admitted.
#[derive(Clone, Default)]
pub struct TestJob {
    pub(super) meta: Meta,
    queue: Option<String>,
    pub(super) priority: i32,
    pub(super) min_member: Option<u32>,
    pub(super) role_minimums: BTreeMap<String, u32>,
    pub(super) minimum: Amounts,
    pub(super) admitted: bool,
    pub(super) unfit: bool,
    pub(super) deadline: Option<f64>,
    pub(super) quota_limits: Vec<QuotaLimit>,
}

impl TestJob {
    /// Sets the longest `activeDeadlineSeconds` of its pending pods.
    pub fn deadline(self, seconds: f64) -> Self {
        Self { deadline: Some(seconds), ..self }
    }

    /// Puts it under a limit of a ResourceQuota.
    pub fn quota_limit(mut self, limit: QuotaLimit) -> Self {
        self.quota_limits.push(limit);
        self
    }

    /// Sets its queue. A queue that has not been added gets the defaults.
    pub fn queue(self, queue: &str) -> Self {
        Self { queue: Some(queue.into()), ..self }
    }

    /// Sets its priority.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Sets its `minMember`.
    pub fn min_member(self, min_member: u32) -> Self {
        Self { min_member: Some(min_member), ..self }
    }

    /// Sets one role's `minTaskMember`.
    pub fn role_minimum(mut self, role: &str, minimum: u32) -> Self {
        self.role_minimums.insert(role.into(), minimum);
        self
    }

    /// Sets its `minResources` of a resource.
    pub fn minimum(mut self, resource: &str, amount: f64) -> Self {
        self.minimum.insert(resource.into(), amount);
        self
    }

    /// Makes it enqueued, so that its unmet minimum is held.
    pub fn admitted(self) -> Self {
        Self { admitted: true, ..self }
    }

    /// Makes it a job that could not run even on empty nodes, and so adds to no demand.
    pub fn unfit(self) -> Self {
        Self { unfit: true, ..self }
    }

    pub(super) fn queue_name(&self) -> &str {
        self.queue.as_deref().unwrap_or("default")
    }
}

/// A queue: by default open, reclaimable and of weight 1.
#[derive(Clone, Default)]
pub struct TestQueue {
    pub(super) meta: Meta,
    pub(super) weight: Option<u32>,
    pub(super) priority: i32,
    pub(super) closed: bool,
    pub(super) unreclaimable: bool,
    pub(super) parent: Option<String>,
    pub(super) group_affinity: Option<GroupAffinity>,
    pub(super) group_limits: BTreeMap<String, Amounts>,
    pub(super) stated: Vec<(QueueAmount, Resource, f64)>,
}

impl TestQueue {
    /// Sets its weight.
    pub fn weight(self, weight: u32) -> Self {
        Self { weight: Some(weight), ..self }
    }

    /// Sets its priority.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Closes it.
    pub fn closed(self) -> Self {
        Self { closed: true, ..self }
    }

    /// Sets `reclaimable: false`.
    pub fn unreclaimable(self) -> Self {
        Self { unreclaimable: true, ..self }
    }

    /// Sets its parent.
    pub fn parent(self, parent: &str) -> Self {
        Self { parent: Some(parent.into()), ..self }
    }

    /// Sets its `spec.affinity`.
    pub fn group_affinity(self, affinity: GroupAffinity) -> Self {
        Self { group_affinity: Some(affinity), ..self }
    }

    /// Limits its use of a resource in a node group.
    pub fn group_limit(mut self, group: &str, resource: &str, amount: f64) -> Self {
        self.group_limits.entry(group.into()).or_default().insert(resource.into(), amount);
        self
    }

    /// Sets its `capability` of a resource.
    pub fn capability(self, resource: &str, amount: f64) -> Self {
        self.state(QueueAmount::Capability, resource, amount)
    }

    /// Sets its `guarantee` of a resource.
    pub fn guarantee(self, resource: &str, amount: f64) -> Self {
        self.state(QueueAmount::Guarantee, resource, amount)
    }

    /// Sets its `deserved` of a resource.
    pub fn deserved(self, resource: &str, amount: f64) -> Self {
        self.state(QueueAmount::Deserved, resource, amount)
    }

    fn state(mut self, which: QueueAmount, resource: &str, amount: f64) -> Self {
        self.stated.push((which, resource.into(), amount));
        self
    }
}
