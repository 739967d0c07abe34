//! The set of devices whose pairs have the highest sum of link scores.

use std::cmp::Reverse;

use scoria_sdk::devices::{DeviceSet, Offer, Shape, members, set_of};

/// Up to this many devices every set is tried. Past it, the worst are dropped first.
const MOST_SEARCHED: u32 = 12;

/// A set, behind what ranks it: its sum, and the links that it takes from the others.
type Ranked = (u32, Reverse<u32>, Reverse<DeviceSet>);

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
        let mut among = all;
        while size > 1 && among.count_ones() > MOST_SEARCHED.max(size) {
            among &=
                !set_of(members(among).rev().min_by_key(|device| self.between(*device, among)));
        }
        let to_all: Vec<u32> = (0..self.count).map(|device| self.between(device, all)).collect();
        self.grow(Ranked::default(), among, size, &to_all).map_or(0, |(.., Reverse(set))| set)
    }

    /// The best that a set can become with `more` of `open`. Each set is summed from a smaller one.
    fn grow(&self, so_far: Ranked, open: DeviceSet, more: u32, to_all: &[u32]) -> Option<Ranked> {
        let Some(rest) = more.checked_sub(1) else { return Some(so_far) };
        let (sum, Reverse(taken), Reverse(set)) = so_far;
        let with = |device: usize| {
            let sum = sum + self.between(device, set);
            let grown = (sum, Reverse(taken + to_all[device]), Reverse(set | 1 << device));
            self.grow(grown, open & ((1 << device) - 1), rest, to_all)
        };
        members(open).skip(rest as usize).filter_map(with).max()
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

#[test]
fn the_search_finds_what_trying_every_set_does() {
    let score = |pair: usize| 10 + 100 * ((pair / 10 * (pair % 10) + pair / 10 + pair % 10) % 3);
    let links = Links { count: 10, scores: (0..100).map(|pair| score(pair) as u32).collect() };
    for all in [0x3ff_u64, 0x2ed, 0x0f7] {
        for size in 1..=all.count_ones() {
            let sets = (0..=all).rev().filter(|set| set & !all == 0 && set.count_ones() == size);
            let best = sets.max_by_key(|set| (links.sum(*set), links.sum(all & !set)));
            assert_eq!(Some(links.best(all, size)), best, "{size} of {all:b}");
        }
    }
}
