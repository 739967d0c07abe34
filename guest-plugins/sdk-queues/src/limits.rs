//! What the queues' specs allow, whatever their demand.

use scoria_sdk::{Queue, QueueAmount, Refusal, Resource, Resources, cluster};

use crate::guarantees::Guarantees;
use crate::{Request, Tree, refusals};

/// Every queue's spec. Keep it in a [`QueueCache`](scoria_sdk::QueueCache), by `of_specs`.
pub struct Limits {
    /// Siblings are in order of age. Without nesting, every queue is right below the top.
    pub tree: Tree,
    /// The queues' rows, in order of name, so that sums round the same way on every run.
    pub order: Vec<usize>,
    /// The row of `root`, if queues nest and it exists.
    pub root: Option<usize>,
    nested: bool,
    specs: Vec<Spec>,
    /// By node, those of its children.
    guarantees: Vec<Vec<Guarantees>>,
}

/// What a Queue says.
#[derive(Clone, Default)]
pub struct Spec {
    /// Its `spec.weight`.
    pub weight: f64,
    /// Its `spec.priority`.
    pub priority: f64,
    /// At least the sum of its children's.
    pub guarantee: Resources,
    capability: Resources,
    closed: bool,
    /// Its parents do not lead to `root`. It stands right below that, and has no guarantee.
    detached: bool,
}

impl Limits {
    /// Reads the queues side by side, whatever their `spec.parent`.
    pub fn flat() -> Self {
        Self::read(false)
    }

    /// Reads the queues as a tree.
    pub fn nested() -> Self {
        Self::read(true)
    }

    fn read(nested: bool) -> Self {
        let mut queues = Queue::all();
        let order: Vec<usize> = queues.iter().map(Queue::row).collect();
        let top = order.iter().max().map_or(0, |last| last + 1);
        let root = queues.iter().find(|queue| nested && queue.name() == "root").map(Queue::row);
        queues.sort_by(|a, b| a.created().total_cmp(&b.created()));
        let parent = |queue: &Queue| match queue.parent() {
            Some(parent) if nested => parent.row(),
            // As its own parent, it is cut off like the queues of a cycle.
            None if nested && Some(queue.row()) != root && !queue.parent_name().is_empty() => {
                queue.row()
            }
            _ => top,
        };
        let mut links: Vec<_> = queues.iter().map(|queue| (queue.row(), parent(queue))).collect();
        let mut specs = vec![Spec { detached: true, ..Spec::default() }; top + 1];
        Tree::new(top, &links).top_down().iter().for_each(|&node| specs[node].detached = false);
        for (queue, (row, parent)) in queues.iter().zip(&mut links) {
            let spec = &mut specs[*row];
            (spec.weight, spec.priority) = (queue.weight().into(), queue.priority().into());
            spec.closed = !queue.is_open();
            spec.capability = queue.amounts(QueueAmount::Capability).clone();
            if spec.detached {
                *parent = root.unwrap_or(top);
            } else {
                spec.guarantee = queue.amounts(QueueAmount::Guarantee).clone();
            }
        }
        let tree = Tree::new(top, &links);
        let guarantees = gather_guarantees(&tree, &mut specs);
        Self { tree, order, root, nested, specs, guarantees }
    }

    /// One queue's spec.
    pub fn spec(&self, row: usize) -> &Spec {
        &self.specs[row]
    }

    /// `spec.capability`, or infinity. For cpu and memory, 0 also means no limit.
    pub fn capability(&self, row: usize, resource: Resource) -> f64 {
        self.specs[row].capability.stated(resource).unwrap_or(f64::INFINITY)
    }

    fn among_siblings(&self, row: usize, resource: Resource) -> Option<&Guarantees> {
        self.guarantees[self.tree.parent(row)].iter().find(|own| own.resource == resource)
    }

    /// What is set aside for the queue and for all its siblings, when they have `whole` to share.
    fn set_aside(&self, row: usize, resource: Resource, whole: f64) -> (f64, f64) {
        let all = self.among_siblings(row, resource).map_or(0.0, |all| all.kept(whole));
        let own = self.specs[row].guarantee.get(resource);
        (if own <= all { own } else { 0.0 }, all)
    }

    /// The queue's guarantee if it can be kept out of `whole`, else 0.
    pub fn guarantee(&self, row: usize, resource: Resource, whole: f64) -> f64 {
        self.set_aside(row, resource, whole).0
    }

    /// What is left of `whole` after the guarantees of the queue's siblings.
    pub fn room(&self, row: usize, resource: Resource, whole: f64) -> f64 {
        let (own, all) = self.set_aside(row, resource, whole);
        whole - (all - own)
    }

    /// The most that the queue may have when it shares `whole` with its siblings.
    pub fn real_capability(&self, row: usize, resource: Resource, whole: f64) -> f64 {
        self.capability(row, resource).min(self.room(row, resource, whole))
    }

    /// Why the queue can take no job at all.
    pub fn fault(&self, queue: &Queue) -> Option<Refusal> {
        let row = queue.row();
        if self.specs[row].detached {
            Some(refusals::detached(queue))
        } else if let Some(&child) = self.tree.children(row).first() {
            Some(refusals::not_leaf(queue, &Queue::at(child)))
        } else {
            let closed = self.tree.path(row).find(|&node| self.specs[node].closed)?;
            Some(refusals::closed(&Queue::at(closed)))
        }
    }

    /// Refuses a queue that has a [`fault`](Self::fault), or that `ask` would take past a real
    /// capability, its own or an ancestor's. `taken` is what counts against a node already.
    pub fn refusal(
        &self,
        queue: &Queue,
        ask: &Resources,
        taken: impl Fn(usize, Resource) -> f64,
    ) -> Option<Refusal> {
        if let Some(fault) = self.fault(queue) {
            return Some(fault);
        }
        let path: Vec<usize> = self.tree.path(queue.row()).collect();
        let within = |total: &dyn Fn(Resource) -> f64| {
            ask.beyond_pods().find_map(|(resource, asked)| {
                let request = |row| Request { row, resource, asked, taken: taken(row, resource) };
                self.first_limit_passed(&path, resource, total(resource), request)
            })
        };
        // Capabilities come first, in every resource, because more nodes do not lift them.
        within(&|_| f64::INFINITY).or_else(|| {
            let totals = cluster::allocatable();
            within(&|resource| totals.get(resource))
        })
    }

    fn first_limit_passed(
        &self,
        path: &[usize],
        resource: Resource,
        total: f64,
        request: impl Fn(usize) -> Request,
    ) -> Option<Refusal> {
        // What siblings share, the limit that it comes from, and whose capability that is.
        let (mut shared, mut whole, mut owner) = (total, total, None);
        for &row in path.iter().rev() {
            let (capability, room) =
                (self.capability(row, resource), self.room(row, resource, shared));
            // A tree may ask for more than the cluster has, so that an autoscaler sees its pods.
            let has_room_limit = room < shared || (!self.nested && room.is_finite());
            if has_room_limit || capability.is_finite() {
                let request = request(row);
                if request.exceeds(capability) {
                    return Some(request.over_capability(capability));
                }
                if has_room_limit && request.exceeds(room) {
                    let mut refusal = request.over_room(room, whole, owner);
                    let siblings = self.among_siblings(row, resource);
                    if let Some(shortfall) = siblings.and_then(|all| all.shortfall(shared)) {
                        refusal.message += &format!("; {shortfall}");
                    }
                    return Some(refusal);
                }
            }
            if capability <= room {
                (whole, owner) = (capability, Some(row));
            }
            shared = capability.min(room);
        }
        None
    }
}

/// Lifts each guarantee to the sum of the children's, and lists those by resource.
fn gather_guarantees(tree: &Tree, specs: &mut [Spec]) -> Vec<Vec<Guarantees>> {
    let mut by_node: Vec<_> = specs.iter().map(|_| Vec::new()).collect();
    for &node in tree.top_down().iter().rev() {
        let children = || tree.children(node).iter().map(|&child| &specs[child].guarantee);
        let sum: Resources = children().flat_map(Resources::iter).collect();
        let of_resource = |(resource, _)| {
            Guarantees::new(resource, children().filter_map(|own| own.listed(resource)).collect())
        };
        by_node[node] = sum.iter().map(of_resource).collect();
        specs[node].guarantee = specs[node].guarantee.at_least(&sum);
    }
    by_node
}
