//! A test's cluster, and the sums that the host would keep of it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::objects::{Meta, resources};
use super::{TestJob, TestNode, TestPod, TestQueue};
use crate::bindings::imports::jobs::JobAmount;
use crate::{QueueAmount, Resources};

/// An object's id is its place in its list.
#[derive(Default)]
pub struct World {
    pub(super) nodes: Vec<TestNode>,
    pub(super) pods: Vec<TestPod>,
    pub(super) jobs: Vec<TestJob>,
    pub(super) queues: Vec<TestQueue>,
    pub(super) now: f64,
    pub(super) node_revision: u64,
    pub(super) queue_revision: u64,
    pub(super) demand_revision: u64,
    /// The nodes whose usage the plugin has yet to hear of; `None` for all.
    pub(super) changed_nodes: Option<BTreeSet<u32>>,
    /// The groups of pods that this call has been given.
    pub(super) groups: Vec<Vec<usize>>,
    /// The nodes that pass, for the pod being scored.
    pub(super) candidates: Vec<u32>,
    /// The imports that this call has used.
    pub(super) reads: Vec<&'static str>,
}

thread_local! {
    static CURRENT: RefCell<Rc<RefCell<World>>> = RefCell::default();
    // The SDK's mirrors outlive a world, so no two worlds of a thread may share a revision.
    static LAST_REVISION: Cell<u64> = const { Cell::new(0) };
}

fn next_revision() -> u64 {
    LAST_REVISION.set(LAST_REVISION.get() + 1);
    LAST_REVISION.get()
}

/// Makes this the world that the imports serve, for a new call.
pub(super) fn enter(world: &Rc<RefCell<World>>) {
    let previous = CURRENT.replace(world.clone());
    let mut entered = world.borrow_mut();
    if !Rc::ptr_eq(&previous, world) {
        entered.changed_nodes = None;
    }
    entered.groups.clear();
    entered.reads.clear();
}

/// Serves one import.
pub(super) fn serve<T>(import: &'static str, answer: impl FnOnce(&mut World) -> T) -> T {
    CURRENT.with_borrow(|world| {
        let mut world = world.borrow_mut();
        world.reads.push(import);
        answer(&mut world)
    })
}

/// A [`TestNode`], [`TestPod`], [`TestJob`] or [`TestQueue`].
pub trait TestObject: Sized {
    #[doc(hidden)]
    fn meta(&self) -> &Meta;
    #[doc(hidden)]
    fn add_to(self, world: &mut World);
}

pub(super) fn find<T: TestObject>(objects: &[T], name: &str) -> Option<usize> {
    objects.iter().position(|object| object.meta().name == name)
}

pub(super) fn id_of<T: TestObject>(objects: &[T], name: &str) -> u32 {
    find(objects, name)
        .unwrap_or_else(|| panic!("the test has added no {} `{name}`", std::any::type_name::<T>()))
        as u32
}

pub(super) fn ids_by_name<T: TestObject>(objects: &[T]) -> Vec<u32> {
    let mut ids: Vec<u32> = (0..objects.len() as u32).collect();
    ids.sort_by_key(|&id| &objects[id as usize].meta().name);
    ids
}

/// Returns the object that it replaces.
fn put<T: TestObject>(objects: &mut Vec<T>, object: T) -> Option<T> {
    match find(objects, &object.meta().name) {
        Some(id) => Some(std::mem::replace(&mut objects[id], object)),
        None => {
            objects.push(object);
            None
        }
    }
}

impl TestObject for TestNode {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn add_to(self, world: &mut World) {
        put(&mut world.nodes, self);
        world.changed_nodes = None;
        world.node_revision = next_revision();
        world.demand_revision = next_revision();
    }
}

impl TestObject for TestPod {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn add_to(self, world: &mut World) {
        if find(&world.jobs, self.job_name()).is_none() {
            TestJob::new(self.job_name()).add_to(world);
        }
        let new_node = world.node_of(&self);
        let old_node = put(&mut world.pods, self).and_then(|old| world.node_of(&old));
        if let Some(changed) = &mut world.changed_nodes {
            changed.extend(new_node.into_iter().chain(old_node));
        }
        world.demand_revision = next_revision();
    }
}

impl TestObject for TestJob {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn add_to(self, world: &mut World) {
        if find(&world.queues, self.queue_name()).is_none() {
            TestQueue::new(self.queue_name()).add_to(world);
        }
        put(&mut world.jobs, self);
        world.demand_revision = next_revision();
    }
}

impl TestObject for TestQueue {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn add_to(self, world: &mut World) {
        put(&mut world.queues, self);
        world.queue_revision = next_revision();
        world.demand_revision = next_revision();
    }
}

pub(super) fn sum(parts: impl IntoIterator<Item = Resources>) -> Resources {
    parts.into_iter().flat_map(|part| part.iter().collect::<Vec<_>>()).collect()
}

/// What `amounts` has beyond `floor`.
fn excess(amounts: &Resources, floor: &Resources) -> Resources {
    let above = amounts.iter().map(|(resource, amount)| (resource, amount - floor.get(resource)));
    above.filter(|(_, amount)| *amount > 0.0).collect()
}

impl World {
    pub(super) fn new() -> Self {
        let revision = next_revision();
        Self {
            node_revision: revision,
            queue_revision: revision,
            demand_revision: revision,
            ..Self::default()
        }
    }

    pub(super) fn node_of(&self, pod: &TestPod) -> Option<u32> {
        pod.node.as_ref().map(|node| id_of(&self.nodes, node))
    }

    pub(super) fn pods_on(&self, node: &TestNode) -> impl Iterator<Item = &TestPod> {
        self.pods.iter().filter(|pod| pod.node.as_ref() == Some(&node.meta.name))
    }

    pub(super) fn pods_of(&self, job: &TestJob) -> impl Iterator<Item = &TestPod> {
        self.pods.iter().filter(|pod| pod.job_name() == job.meta.name && !pod.evicted)
    }

    pub(super) fn requested(&self, node: &TestNode) -> Resources {
        sum(self.pods_on(node).map(TestPod::requests))
    }

    pub(super) fn job_amount(&self, job: &TestJob, which: JobAmount) -> Resources {
        let is_placed = |pod: &TestPod| pod.node.is_some() && !pod.pipelined;
        match which {
            JobAmount::Minimum => resources(&job.minimum),
            JobAmount::Allocated => self.requests_of(job, is_placed),
            JobAmount::Pending => self.requests_of(job, |pod| !is_placed(pod)),
            JobAmount::UnmetMinimum => {
                excess(&resources(&job.minimum), &self.requests_of(job, |pod| pod.node.is_some()))
            }
        }
    }

    fn requests_of(&self, job: &TestJob, counts: impl Fn(&TestPod) -> bool) -> Resources {
        sum(self.pods_of(job).filter(|pod| counts(pod)).map(TestPod::requests))
    }

    pub(super) fn queue_amount(&self, queue: &TestQueue, which: QueueAmount) -> Resources {
        let of_job = |job: &TestJob| {
            let amount = |which| self.job_amount(job, which);
            match which {
                QueueAmount::Demand if !job.unfit => self.requests_of(job, |_| true),
                QueueAmount::Allocated | QueueAmount::Demand => {
                    self.requests_of(job, |pod| pod.node.is_some())
                }
                QueueAmount::Held if job.admitted && !job.unfit => amount(JobAmount::UnmetMinimum),
                QueueAmount::Elastic => {
                    excess(&amount(JobAmount::Allocated), &amount(JobAmount::Minimum))
                }
                _ => Resources::default(),
            }
        };
        let stated = queue
            .stated
            .iter()
            .filter(|stated| stated.0 == which)
            .map(|stated| (stated.1, stated.2));
        sum(self
            .jobs
            .iter()
            .filter(|job| job.queue_name() == queue.meta.name)
            .map(of_job)
            .chain([stated.collect()]))
    }
}
