//! For which nodes a remembered answer still holds.

use jiff::Timestamp;

use crate::sandbox::{Reach, StateReads};
use crate::snapshot::{Listing, NodeSet, Snapshot, Stamp};

#[derive(Debug)]
pub struct Freshness {
    /// What the answer has depended on since it was last void.
    pub reads: StateReads,
    /// The nodes for which it holds.
    pub fresh: NodeSet,
    /// `None` while it is void.
    reach: Option<Reach>,
    /// It covers every node, so any change voids it.
    whole: bool,
    /// Something has changed, so the number in `reach` may have too.
    doubted: bool,
    stamp: Stamp,
    now: Timestamp,
    pub last_used: u64,
}

impl Freshness {
    pub fn new(rows: usize) -> Self {
        Self {
            reads: StateReads::default(),
            fresh: NodeSet::empty(rows),
            reach: None,
            whole: false,
            doubted: false,
            stamp: 0,
            now: Timestamp::UNIX_EPOCH,
            last_used: 0,
        }
    }

    pub fn is_void(&self) -> bool {
        self.reach.is_none()
    }

    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// Whether each node's answer rests on that node alone.
    pub fn is_per_node(&self) -> bool {
        !self.whole && self.reach == Some(Reach::Local(0))
    }

    pub fn void(&mut self) {
        (self.reads, self.reach, self.whole) = (StateReads::default(), None, false);
        self.fresh.clear();
    }

    /// Whether the plugin must be asked before the answer is used for `wanted`. If so, `rows`
    /// lists the nodes to ask about.
    #[inline]
    pub fn needs_asking(&self, wanted: &NodeSet, rows: &mut Listing) -> bool {
        let is_unsure = self.reach.is_none() || self.doubted;
        let must_ask = !self.whole && (is_unsure || !wanted.is_within(&self.fresh));
        if must_ask {
            rows.make(wanted, &self.fresh);
        }
        must_ask
    }

    /// Takes in the terms of a new answer, and says whether earlier ones still stand beside it.
    pub fn accept(&mut self, reads: &StateReads, reach: Reach, whole: bool) -> bool {
        let stands = self.reach.replace(reach).is_none_or(|earlier| earlier == reach);
        if !stands {
            self.fresh.clear();
        }
        self.reads.absorb(reads);
        (self.whole, self.doubted) = (whole, false);
        stands
    }

    /// Withdraws the answer for the nodes that changes have reached.
    #[inline]
    pub fn catch_up(&mut self, snapshot: &Snapshot) {
        let since = std::mem::replace(&mut self.stamp, snapshot.stamps.any);
        let then = std::mem::replace(&mut self.now, snapshot.now);
        let reads = &self.reads;
        let expired = reads.until.is_some_and(|until| until <= snapshot.now)
            || (reads.clock && then != snapshot.now)
            || (reads.anything && snapshot.stamps.any > since)
            || (reads.mix && snapshot.mix.revision > since)
            || (reads.specs && snapshot.stamps.edits > since);
        if expired || self.withdraw_changed(snapshot, since).is_none() {
            self.void();
        }
    }

    /// `None` if the changes cannot be pinned to some nodes.
    fn withdraw_changed(&mut self, snapshot: &Snapshot, since: Stamp) -> Option<()> {
        let (nodes, reads) = (&snapshot.nodes, &self.reads);
        let local = !self.whole && matches!(self.reach, Some(Reach::Local(_)));
        // A node that changes its labels takes its pods from one domain to another.
        let trails = [
            (reads.node_specs, &nodes.spec_trail, local && reads.groups.is_empty()),
            (reads.node_usage, &nodes.usage_trail, local),
        ];
        for (read, trail, local) in trails {
            if read && trail.latest() > since {
                self.doubted = true;
                trail.since(since).filter(|_| local)?.for_each(|node| self.fresh.set(node, false));
            }
        }
        for located in &reads.groups {
            let group = snapshot.peers.groups.get(located.group);
            let trail = &group.filter(|group| group.serial == located.serial)?.trail;
            if trail.latest() <= since {
                continue;
            }
            self.doubted = true;
            let column = nodes.label(&located.topology_key);
            let mut touched: Vec<_> = trail.since(since).filter(|_| local)?.collect();
            touched.iter().for_each(|node| self.fresh.set(*node, false));
            touched.sort_unstable_by_key(|node| column.rows[node.index()]);
            touched.dedup_by_key(|node| column.rows[node.index()]);
            touched.into_iter().for_each(|node| column.remove_domain(node, &mut self.fresh));
        }
        Some(())
    }
}
