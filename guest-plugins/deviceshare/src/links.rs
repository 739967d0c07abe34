//! The set of devices whose pairs have the highest sum of link scores.

use scoria_sdk::devices::{DeviceSet, Offer, Shape, members, set_of};

/// Up to this many devices every set is tried. Past it, the worst are dropped first.
const MOST_SEARCHED: u32 = 12;

/// Pair scores.
struct Links {
    count: usize,
    scores: Vec<u32>,
}

impl Links {
    /// Where only groups are known, each that holds both devices counts as one step closer.
    fn of(shape: &Shape) -> Option<Self> {
        let count = shape.devices.len();
        let by_groups = |pair: usize| {
            let both = set_of([pair / count, pair % count]);
            10 + 10
                * shape.groups.iter().filter(|group| group.members & both == both).count() as u32
        };
        let scores = match (&shape.links[..], &shape.groups[..]) {
            ([], []) => return None,
            ([], _) => (0..count * count).map(by_groups).collect(),
            (links, _) => links.iter().copied().map(u32::from).collect(),
        };
        Some(Self { count, scores })
    }

    fn between(&self, device: usize, others: DeviceSet) -> u32 {
        members(others & !(1 << device)).map(|other| self.scores[device * self.count + other]).sum()
    }

    fn sum(&self, set: DeviceSet) -> u32 {
        members(set).map(|device| self.between(device, set & ((1 << device) - 1))).sum()
    }

    /// Of equal sets, the one that leaves the others best connected, and then the lowest.
    fn best(&self, all: DeviceSet, size: u32) -> DeviceSet {
        if size == 1 {
            return set_of(members(all).min_by_key(|device| self.between(*device, all)));
        }
        let mut among = all;
        while among.count_ones() > MOST_SEARCHED.max(size) {
            among &=
                !set_of(members(among).rev().min_by_key(|device| self.between(*device, among)));
        }
        if among.count_ones() == size {
            return among;
        }
        let subsets =
            std::iter::successors(Some(among), |set| (*set != 0).then(|| (set - 1) & among));
        let sets = subsets.filter(|set| set.count_ones() == size);
        sets.max_by_key(|set| (self.sum(*set), self.sum(all & !set))).unwrap_or(0)
    }
}

/// The best of `among`, which has enough, and its sum as a part of the best that the node could
/// give if it were empty. `None` if nothing is known of the links.
pub fn best_set(offer: &Offer, among: DeviceSet) -> Option<(DeviceSet, f64)> {
    let (links, size) = (Links::of(offer.shape)?, offer.ask.count);
    let best = links.best(among, size);
    let [own, ideal] = [best, links.best(set_of(0..links.count), size)].map(|set| links.sum(set));
    Some((best, if own >= ideal { 1.0 } else { f64::from(own) / f64::from(ideal) }))
}
