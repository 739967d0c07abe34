//! A pod, as one hook call sees it.

use std::cell::{Cell, OnceCell};

use crate::host::{peers, pods};
use crate::lazy_map::LazyMap;
use crate::{
    AffinityTerm, Budget, HostPort, Job, Node, NodeRequirements, Nodes, PreferredNodeTerm, Queue,
    Resource, Resources, SpreadConstraint, Toleration,
};

/// A pod. Each fact is fetched when it is first asked for, and pods that agree on the facts that a
/// hook read share its answer.
pub struct Pod {
    id: u32,
    requests: OnceCell<Resources>,
    padded_requests: OnceCell<(f64, f64)>,
    priority: OnceCell<i32>,
    /// Boxed so that the frequent calls, which read only the above, have little to set up and drop.
    details: OnceCell<Box<Details>>,
}

#[derive(Default)]
struct Details {
    name: OnceCell<String>,
    namespace: OnceCell<String>,
    created: OnceCell<f64>,
    priority_class: OnceCell<String>,
    role: OnceCell<String>,
    index: OnceCell<Option<u32>>,
    labels: LazyMap<String, Option<String>>,
    annotations: LazyMap<String, Option<String>>,
    required_nodes: OnceCell<NodeRequirements>,
    preferred_nodes: OnceCell<Vec<PreferredNodeTerm>>,
    tolerations: OnceCell<Vec<Toleration>>,
    host_ports: OnceCell<Vec<HostPort>>,
    images: OnceCell<Vec<String>>,
    affinity_terms: OnceCell<Vec<AffinityTerm>>,
    terms_selecting: OnceCell<Vec<AffinityTerm>>,
    spread_constraints: OnceCell<Vec<SpreadConstraint>>,
    job: OnceCell<Job>,
    queue: OnceCell<Queue>,
    /// Those of an earlier pod of the batch, with what has been read of them.
    earlier_job: Cell<Option<Job>>,
    earlier_queue: Cell<Option<Queue>>,
}

impl Pod {
    pub(crate) fn new(id: u32) -> Self {
        let (requests, padded_requests, priority, details) = Default::default();
        Self { id, requests, padded_requests, priority, details }
    }

    /// Becomes the next pod of a batch. Neighbours mostly share a job or a queue, which is then read once.
    pub(crate) fn advance(&mut self, id: u32) -> &Self {
        if let Some(old) = std::mem::replace(self, Self::new(id)).details.into_inner() {
            let Details { job, queue, earlier_job, earlier_queue, .. } = *old;
            self.details().earlier_job.set(job.into_inner().or(earlier_job.take()));
            self.details().earlier_queue.set(queue.into_inner().or(earlier_queue.take()));
        }
        self
    }

    /// Tells it from other pods, within one call. A filter or a score must not go by it.
    pub fn id(&self) -> u32 {
        self.id
    }

    fn details(&self) -> &Details {
        self.details.get_or_init(Box::default)
    }

    /// What it takes on a node, summed as the kubelet sums it, with one of `pods`.
    pub fn requests(&self) -> &Resources {
        self.requests.get_or_init(|| Resources(pods::requests(self.id)))
    }

    /// One of its [`requests`](Self::requests); 0 if it has none.
    pub fn request(&self, resource: impl Into<Resource>) -> f64 {
        self.requests().get(resource)
    }

    /// Its `cpu` and `memory`, where a container that states none counts 100m or 200 MiB.
    pub fn padded_requests(&self) -> (f64, f64) {
        *self.padded_requests.get_or_init(|| pods::padded_requests(self.id))
    }

    /// The annotation `volcano.sh/task-priority`, else the value of its PriorityClass.
    pub fn priority(&self) -> i32 {
        *self.priority.get_or_init(|| pods::priority(self.id))
    }

    /// Its name. An answer that reads this serves no other pod.
    pub fn name(&self) -> &str {
        self.details().name.get_or_init(|| pods::name(self.id))
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        self.details().namespace.get_or_init(|| pods::namespace(self.id))
    }

    /// Its creation time, in seconds since the Unix epoch.
    pub fn created(&self) -> f64 {
        *self.details().created.get_or_init(|| pods::created(self.id))
    }

    /// The name of its PriorityClass, or empty.
    pub fn priority_class(&self) -> &str {
        self.details().priority_class.get_or_init(|| pods::priority_class(self.id))
    }

    /// Its `volcano.sh/task-spec`, or empty.
    pub fn role(&self) -> &str {
        self.details().role.get_or_init(|| pods::role(self.id))
    }

    /// The number that ends its name, if the name has three or more parts.
    pub fn index(&self) -> Option<u32> {
        *self.details().index.get_or_init(|| pods::index(self.id))
    }

    /// One of its labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.details().labels.get(key, || pods::label(self.id, key)).as_deref()
    }

    /// One of its annotations.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.details().annotations.get(key, || pods::annotation(self.id, key)).as_deref()
    }

    /// Its node selector and required node affinity.
    pub fn required_nodes(&self) -> &NodeRequirements {
        self.details().required_nodes.get_or_init(|| pods::required_nodes(self.id))
    }

    /// Its preferred node affinity.
    pub fn preferred_nodes(&self) -> &[PreferredNodeTerm] {
        self.details().preferred_nodes.get_or_init(|| pods::preferred_nodes(self.id))
    }

    /// Its tolerations.
    pub fn tolerations(&self) -> &[Toleration] {
        self.details().tolerations.get_or_init(|| pods::tolerations(self.id))
    }

    /// The host ports of its containers and sidecars.
    pub fn host_ports(&self) -> &[HostPort] {
        self.details().host_ports.get_or_init(|| pods::host_ports(self.id))
    }

    /// The image of each container and init container, as written.
    pub fn images(&self) -> &[String] {
        self.details().images.get_or_init(|| pods::images(self.id))
    }

    /// Its own inter-pod affinity terms.
    pub fn affinity_terms(&self) -> &[AffinityTerm] {
        self.details().affinity_terms.get_or_init(|| peers::affinity_terms(self.id))
    }

    /// Other pods' terms that select it, except for required affinity, which is not symmetric.
    pub fn terms_selecting(&self) -> &[AffinityTerm] {
        self.details().terms_selecting.get_or_init(|| peers::terms_selecting(self.id))
    }

    /// Its topology spread constraints.
    pub fn spread_constraints(&self) -> &[SpreadConstraint] {
        self.details().spread_constraints.get_or_init(|| peers::spread_constraints(self.id))
    }

    /// Its job.
    pub fn job(&self) -> &Job {
        self.details().job.get_or_init(|| {
            let (id, earlier) = (pods::job(self.id), self.details().earlier_job.take());
            earlier.filter(|job| job.id == id).unwrap_or_else(|| Job::new(id))
        })
    }

    /// Its job's queue. Unlike `job().queue()`, this lets the queue's jobs share an answer.
    pub fn queue(&self) -> &Queue {
        self.details().queue.get_or_init(|| {
            let (id, earlier) = (pods::queue(self.id), self.details().earlier_queue.take());
            earlier.filter(|queue| queue.id == id).unwrap_or_else(|| Queue::new(id))
        })
    }

    /// When it started, or else was given its node, in seconds since the Unix epoch.
    pub fn started(&self) -> Option<f64> {
        pods::started(self.id)
    }

    /// The PodDisruptionBudgets that select it.
    pub fn budgets(&self) -> Vec<Budget> {
        pods::budgets(self.id)
    }

    /// The node that it is placed on.
    pub fn node<'a>(&self, nodes: &'a Nodes) -> Option<Node<'a>> {
        crate::call::note_other_nodes();
        pods::node(self.id).map(|row| nodes.node(row))
    }
}
