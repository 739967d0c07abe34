//! Each node's devices, and what is left of them.
//!
//! There is no ledger to keep right. A pool's state is worked out from its node's pods and claims
//! whenever those change, so an undo leaves it as a fresh start would.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    Blocked, JobId, NodeId, PodEntry, PodId, PoolState, ResourceId, SharedShape, Snapshot, Stamp,
    bits,
};
use crate::ingest::devices::{
    Ask, DeviceSet, Dialect, Holding, Load, MOST_DEVICES, MOST_POOLS, Pool, Records, Restriction,
    Shape, WHOLE, first_devices,
};
use crate::ingest::objects::{
    DEVICE_INFO_PREFIX, HardwareRecord, NODE_INFO_PREFIX, Node, Numatopology, PodPhase, Text,
};

/// The devices chosen for a pod, by the pool's place on the node.
pub type Picks = [DeviceSet; MOST_POOLS];

/// A pool of a node.
#[derive(Debug)]
pub struct PoolEntry {
    /// The resource that counts its devices.
    pub resource: ResourceId,
    /// What its records say.
    pub pool: Pool,
    /// What is left of it.
    pub state: PoolState,
    /// When its records last changed.
    read_at: Stamp,
}

/// What a pod has of its node's pools. It counts only while the pod is on that node.
#[derive(Debug, Default)]
pub struct Held {
    /// Each with its pool's resource.
    pub holdings: Vec<(ResourceId, Holding)>,
    /// When this scheduler chose them; 0 if it did not.
    chosen_at: Stamp,
}

impl PodEntry {
    /// What it has of the devices of a resource.
    pub fn holdings(&self, resource: ResourceId) -> impl Iterator<Item = Holding> {
        let all = self.held.iter().flat_map(|held| &held.holdings);
        all.filter(move |(own, _)| *own == resource).map(|(_, holding)| *holding)
    }

    /// The devices of a resource that it has a part of.
    pub fn devices(&self, resource: ResourceId) -> DeviceSet {
        self.holdings(resource).fold(0, |set, holding| set | 1 << holding.device)
    }
}

/// The pools of one resource, over all nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolKind {
    /// The resource.
    pub resource: ResourceId,
    /// Its name.
    pub name: Text,
    /// How many nodes have one.
    nodes: u32,
    /// How many of those name their devices.
    pub named: u32,
}

/// What describes devices, besides the nodes themselves.
#[derive(Debug, Default)]
pub struct Inventory {
    /// In order of name.
    pub kinds: Vec<PoolKind>,
    /// When a kind last came or went, or first named its devices.
    pub revision: Stamp,
    records: HashMap<Text, HardwareRecord>,
    numa: HashMap<Text, Numatopology>,
    shapes: HashSet<Arc<Shape>>,
}

impl Inventory {
    fn count(&mut self, times: i32, entry: &PoolEntry, at: Stamp) {
        let PoolEntry { resource, pool, .. } = entry;
        let place = self.kinds.binary_search_by(|kind| kind.name.cmp(&pool.resource));
        let place = place.unwrap_or_else(|place| {
            let kind =
                PoolKind { resource: *resource, name: pool.resource.clone(), nodes: 0, named: 0 };
            self.kinds.insert(place, kind);
            place
        });
        let kind = &mut self.kinds[place];
        let before = (kind.nodes > 0, kind.named > 0);
        kind.nodes = kind.nodes.wrapping_add_signed(times);
        kind.named =
            kind.named.wrapping_add_signed(times * i32::from(pool.dialect != Dialect::Counted));
        if before != (kind.nodes > 0, kind.named > 0) {
            self.revision = at;
        }
        self.kinds.retain(|kind| kind.nodes > 0);
    }

    fn share(&mut self, shape: &mut Arc<Shape>) {
        if let Some(known) = self.shapes.get(shape) {
            return *shape = Arc::clone(known);
        }
        if self.shapes.len() == self.shapes.capacity() {
            self.shapes.retain(|shape| Arc::strong_count(shape) > 1);
        }
        self.shapes.insert(Arc::clone(shape));
    }

    pub(super) fn pools_of(&self, node: &Node) -> Vec<Pool> {
        let record = |prefix: &str| {
            let any = !self.records.is_empty();
            any.then(|| self.records.get(&*[prefix, &node.meta.name].concat()))?
        };
        let (device_info, node_info) = (record(DEVICE_INFO_PREFIX), record(NODE_INFO_PREFIX));
        Records { node, device_info, node_info, numa: self.numa.get(&node.meta.name) }.pools()
    }
}

impl Snapshot {
    pub(super) fn set_node_record(&mut self, name: &str, record: Option<HardwareRecord>) {
        let prefixes = [DEVICE_INFO_PREFIX, NODE_INFO_PREFIX];
        let Some(node) = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)) else {
            return;
        };
        match record {
            Some(record) => self.inventory.records.insert(name.into(), record),
            None => self.inventory.records.remove(name),
        };
        self.read_pools_again(node);
    }

    pub(super) fn set_numa(&mut self, node: &str, numa: Option<Numatopology>) {
        match numa {
            Some(numa) => self.inventory.numa.insert(node.into(), numa),
            None => self.inventory.numa.remove(node),
        };
        self.read_pools_again(node);
    }

    fn read_pools_again(&mut self, node: &str) {
        let Some(entry) = self.nodes.find(node).map(|id| &self.nodes.table[id]) else { return };
        let Some(node) = &entry.object else { return };
        let pools = self.inventory.pools_of(node);
        if !pools.iter().eq(entry.pools.iter().map(|entry| &entry.pool)) {
            self.put_node(node.clone(), pools);
        }
    }

    /// Says whether anything changed that could matter to any job. A NUMA report follows pods
    /// that come and go, so it is only news of room.
    pub(super) fn set_pools(&mut self, node: NodeId, mut pools: Vec<Pool>, at: Stamp) -> bool {
        if pools.iter().eq(self.nodes.table[node].pools.iter().map(|entry| &entry.pool)) {
            return false;
        }
        let old = std::mem::take(&mut self.nodes.table[node].pools);
        pools.iter_mut().for_each(|pool| self.inventory.share(&mut pool.shape));
        let new = pools.into_iter().map(|pool| {
            let read_at = old.iter().find(|own| own.pool == pool).map_or(at, |own| own.read_at);
            PoolEntry {
                resource: self.resources.intern(&pool.resource),
                pool,
                state: PoolState::default(),
                read_at,
            }
        });
        let new: Vec<PoolEntry> = new.collect();
        new.iter().for_each(|entry| self.inventory.count(1, entry, at));
        old.iter().for_each(|entry| self.inventory.count(-1, entry, at));
        let same = |by: fn(&Pool, &Pool) -> bool| {
            old.len() == new.len()
                && old.iter().zip(&new).all(|(old, new)| by(&old.pool, &new.pool))
        };
        let same_devices =
            same(|a, b| (&a.resource, &a.ids, &a.shape) == (&b.resource, &b.ids, &b.shape));
        let same_health = same(|a, b| (a.healthy, a.connected) == (b.healthy, b.connected));
        self.nodes.table[node].pools = new;
        for pod in Vec::from_iter(self.nodes.table[node].pods.iter().copied()) {
            if !same_devices {
                self.pods[pod].held = None;
            }
            self.read_holdings(pod, node);
        }
        self.restate_pools(node);
        self.news.unclaimed.push(node);
        !(same_devices && same_health)
    }

    /// Takes a bound pod's devices from its annotations, and says whether they changed.
    pub(super) fn read_holdings(&mut self, id: PodId, node: NodeId) -> bool {
        let (pools, pod) = (&self.nodes.table[node].pools, &mut self.pods[id]);
        if pod.object.node.is_none() || pod.object.spec.containers.is_empty() {
            return false;
        }
        let held = pools.iter().flat_map(|entry| {
            entry.pool.held_by(&pod.object).into_iter().map(|holding| (entry.resource, holding))
        });
        let holdings: Vec<_> = held.collect();
        if pod.held.as_ref().map_or(&[][..], |held| &held.holdings) == holdings {
            return false;
        }
        pod.held.get_or_insert_default().holdings = holdings;
        true
    }

    /// Gives a pod that is about to be placed these devices of the node.
    pub(super) fn hand_out(&mut self, id: PodId, node: NodeId, picks: Picks) {
        let mut holdings = Vec::new();
        for (entry, picked) in
            self.nodes.table[node].pools.iter().zip(picks).filter(|own| own.1 != 0)
        {
            let ask =
                Ask::of_pod(&self.pods[id].object.spec, &entry.pool.resource).unwrap_or_default();
            assert!(picked & !entry.state.with_room(&ask) == 0, "a device must not be overfilled");
            let devices = bits(picked).map(|device| (device, entry.state.left(device).slots));
            holdings.extend(
                ask.holdings(&entry.pool, devices).into_iter().map(|own| (entry.resource, own)),
            );
        }
        let chosen_at = self.stamps.any;
        self.pods[id].held = (!holdings.is_empty()).then(|| Box::new(Held { holdings, chosen_at }));
    }

    /// Works out again what is left of each of a node's pools.
    pub(super) fn restate_pools(&mut self, node: NodeId) {
        let mut accelerators = [0; 2];
        for place in 0..self.nodes.table[node].pools.len() {
            let (free, shared, blocked) = self.remains(node, place);
            let PoolEntry { pool, state, .. } = &mut self.nodes.table[node].pools[place];
            if !Arc::ptr_eq(&state.shape.0, &pool.shape) {
                state.shape = SharedShape(Arc::clone(&pool.shape));
            }
            (state.healthy, state.connected) = (pool.healthy, pool.connected);
            (state.free, state.shared, state.blocked) = (free, shared, blocked);
            if pool.dialect != Dialect::Numa {
                accelerators[0] += pool.healthy.count_ones() * WHOLE;
                accelerators[1] += state.taken();
            }
        }
        self.nodes.table[node].accelerators = accelerators;
    }

    /// The free devices, what is left of the shared ones, and what blocks them all.
    fn remains(&self, node: NodeId, place: usize) -> (DeviceSet, Vec<(u8, Load)>, Option<Blocked>) {
        let entry = &self.nodes.table[node];
        let PoolEntry { resource, pool, .. } = &entry.pools[place];
        if pool.problem.is_some() {
            return (0, Vec::new(), Some(Blocked::Malformed));
        } else if pool.dialect == Dialect::Counted {
            let left = pool.shape.devices.len() as i128 - entry.requested.get(*resource);
            return (first_devices(left.max(0) as usize), Vec::new(), None);
        }
        let (used, unknown) = self.loads(node, place, true);
        let (mut free, mut shared) = (0, Vec::new());
        for device in bits(pool.healthy) {
            let left = pool.shape.devices[device].size.combine(used[device], u32::saturating_sub);
            if used[device] == Load::default() {
                free |= 1 << device;
            } else if left.slots > 0 {
                shared.push((device as u8, left));
            }
        }
        let unlisted = pool.extras.listed_free.map_or(0, |listed| free & !listed);
        if unknown > 0 && unlisted.count_ones() >= unknown {
            free &= !unlisted;
        } else if unknown > 0 && pool.dialect.is_honoured() {
            return (0, Vec::new(), Some(Blocked::UnknownHolder));
        } else {
            // A choice here is only a prediction, so a guess at the others' devices will do.
            free = bits(free).skip(unknown as usize).map(|device| 1 << device).sum();
        }
        (free, shared, None)
    }

    /// What is taken of each device, and how many more are taken by pods that do not say which.
    fn loads(&self, node: NodeId, place: usize, with_claims: bool) -> ([Load; MOST_DEVICES], u32) {
        let entry = &self.nodes.table[node];
        let PoolEntry { resource, pool, read_at, .. } = &entry.pools[place];
        let (mut used, mut unknown) = ([Load::default(); MOST_DEVICES], 0_u32);
        used.iter_mut().zip(&pool.extras.taken).for_each(|(load, taken)| load.slots = *taken);
        let add = |used: &mut [Load], Holding { device, load }| {
            let sum = &mut used[usize::from(device)];
            *sum = sum.combine(load, u32::saturating_add);
        };
        for pod in entry.pods.iter().map(|pod| &self.pods[*pod]) {
            let meta = &pod.object.meta;
            if pool.dialect == Dialect::Numa {
                let reported = pool.extras.reported.iter();
                let mut own =
                    reported.filter(|own| own.0 == meta.namespace && own.1 == meta.name).peekable();
                let is_news = pod.object.phase == PodPhase::Pending
                    || pod.held.as_ref().is_some_and(|held| held.chosen_at >= *read_at);
                if own.peek().is_some() || !is_news {
                    own.for_each(|(.., holding)| add(&mut used, *holding));
                    continue;
                }
            } else if pod.holdings(*resource).next().is_none() {
                let ask = Ask::of_pod(&pod.object.spec, &pool.resource);
                unknown = unknown.saturating_add(ask.map_or(0, |ask| ask.count));
            }
            pod.holdings(*resource).for_each(|holding| add(&mut used, holding));
        }
        for pod in entry.claimants.iter().filter(|_| with_claims).map(|pod| &self.pods[*pod]) {
            let picked = pod.claim.map_or(0, |claim| claim.picks.get(place).copied().unwrap_or(0));
            let ask = Ask::of_pod(&pod.object.spec, &pool.resource).unwrap_or_default();
            let devices =
                bits(picked & pool.healthy).map(|own| (own, pool.shape.devices[own].size.slots));
            ask.holdings(pool, devices).into_iter().for_each(|holding| add(&mut used, holding));
        }
        (used, unknown)
    }

    /// Whether the devices chosen for a pod are still healthy, and still have room for it.
    pub fn has_its_devices(&self, id: PodId, node: NodeId, picks: Picks) -> bool {
        let (pod, pools) = (&self.pods[id], &self.nodes.table[node].pools);
        picks.into_iter().enumerate().filter(|(_, picked)| *picked != 0).all(|(place, picked)| {
            let Some(PoolEntry { resource, pool, state, .. }) = pools.get(place) else {
                return false;
            };
            let (used, _) = self.loads(node, place, false);
            pod.devices(*resource) == picked
                && picked & !pool.healthy == 0
                && state.blocked.is_none()
                && (!pool.dialect.is_honoured()
                    || bits(picked)
                        .all(|device| used[device].fits_in(pool.shape.devices[device].size)))
        })
    }

    /// Whether more than one of a job's pods requests a resource.
    pub fn is_distributed(&self, job: JobId, resource: ResourceId) -> bool {
        let pods = self.jobs[job].pods.iter();
        pods.filter(|pod| self.pods[**pod].request.get(resource) > 0).nth(1).is_some()
    }

    /// The devices of a pool that a pod's annotations rule out.
    pub fn barred(
        &self,
        pod: PodId,
        restriction: &Restriction,
        node: NodeId,
        entry: &PoolEntry,
    ) -> DeviceSet {
        let ids = entry.pool.ids.iter().enumerate();
        let by_id =
            ids.filter(|(_, id)| !restriction.allows(id)).map(|(device, _)| 1 << device).sum();
        let others = self.nodes.table[node].pods.iter().filter(|_| restriction.apart);
        let siblings =
            others.map(|own| &self.pods[*own]).filter(|own| own.job == self.pods[pod].job);
        siblings.fold(by_id, |set, sibling| set | sibling.devices(entry.resource))
    }

    /// A sentence for each pool of a node whose record is malformed.
    pub fn device_problems(&self, node: NodeId) -> impl Iterator<Item = String> {
        let entry = &self.nodes.table[node];
        entry.pools.iter().filter_map(move |PoolEntry { pool, .. }| {
            Some(format!(
                "the {} of node {} are out of use: {}",
                pool.resource,
                entry.name,
                pool.problem.as_ref()?
            ))
        })
    }
}
