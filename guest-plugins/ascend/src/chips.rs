//! Which chips of one node a pod gets, and how good that is. The scores are MindCluster's.

use scoria_sdk::Reason;
use scoria_sdk::devices::{DeviceSet, Offer, lowest, members, set_of};

use crate::rule::{Links, Rule};

/// For a pod of 1 to 4 chips in a group of four: the numbers of free chips there, best first. A
/// group is filled if it can be, and else is left an even number.
const BY_FREE: [&[u32]; 4] = [&[1, 3, 2, 4], &[2, 4, 3], &[3, 4], &[4]];
/// The same on an inference card.
const BY_FREE_ON_CARD: [&[u32]; 4] = [&[1, 3, 2, 4], &[2, 3, 4], &[3, 4], &[4]];

/// A node's usable chips, group by group.
struct Node<'a> {
    offer: &'a Offer<'a>,
    usable: DeviceSet,
    count: u32,
}

/// Chips, and a penalty.
type Pick = Option<(DeviceSet, u32)>;

impl Node<'_> {
    fn groups(&self) -> impl Iterator<Item = DeviceSet> {
        self.offer.shape.groups.iter().map(|group| group.members & self.usable)
    }

    /// The lowest chips of the group with the least penalty, which is given its number of free chips.
    fn in_one_group(&self, penalty: impl Fn(u32) -> Option<u32>) -> Pick {
        let picks = self
            .groups()
            .filter_map(|free| Some((lowest(free, self.count)?, penalty(free.count_ones())?)));
        picks.min_by_key(|(_, penalty)| *penalty)
    }

    fn by_table(&self, table: [&[u32]; 4]) -> Pick {
        let order = table.get(self.count as usize - 1)?;
        self.in_one_group(|free| Some(order.iter().position(|own| *own == free)? as u32))
    }

    fn tightest_group(&self) -> Pick {
        self.in_one_group(|free| Some(free - self.count))
    }

    fn anywhere(&self) -> Pick {
        Some((lowest(self.usable, self.count)?, 0))
    }

    fn whole_groups(&self) -> Pick {
        let whole =
            self.offer.shape.groups.iter().filter(|group| group.members & !self.usable == 0);
        Some((lowest(whole.fold(0, |all, group| all | group.members), self.count)?, 0))
    }

    /// Half from each mesh. A pod that is alone in its job needs the chips that face each other.
    fn across_meshes(&self) -> Pick {
        let (low, high, half) = (self.usable & 0xff, self.usable >> 8, self.count / 2);
        let (low, high) =
            if self.offer.ask.distributed { (low, high) } else { (low & high, low & high) };
        Some((
            lowest(low, half)? | lowest(high, half)? << 8,
            low.count_ones().min(high.count_ones()) - half,
        ))
    }

    /// Drains the cards that have the fewest free chips first.
    fn across_cards(&self) -> Pick {
        let mut cards: Vec<DeviceSet> = self.groups().collect();
        cards.sort_by_key(|free| free.count_ones());
        let chips = set_of(cards.into_iter().flat_map(members).take(self.count as usize));
        (chips.count_ones() == self.count).then_some((chips, 0))
    }

    /// Names each group, with its number of usable chips.
    fn refusal(&self) -> Reason {
        let (count, groups) = (self.count, &self.offer.shape.groups);
        let offered = self.offer.pool.offered.count_ones();
        let kind = groups.first().map(|group| group.kind.as_str()).filter(|_| offered >= count);
        Reason::resolvable(match kind {
            _ if offered >= count && self.usable.count_ones() < count => {
                format!("node(s) had fewer than {count} free chips whose network works")
            }
            Some(kind @ ("ring" | "mesh")) if groups.len() <= 4 => {
                let each = groups.iter().map(|group| {
                    let (first, last) = (group.members.trailing_zeros(), group.members.ilog2());
                    format!(
                        "{} in {kind} {first}-{last}",
                        (group.members & self.usable).count_ones()
                    )
                });
                let each = each.collect::<Vec<_>>().join(" and ");
                format!("node(s) had no HCCS {kind} for {count} chips (free: {each})")
            }
            Some(kind) => {
                format!("node(s) had too few free chips in the right {kind}s for {count}")
            }
            None => "node(s) had too few healthy free chips".into(),
        })
    }
}

/// The chips and the score. The count is one that the rule allows.
pub fn choose(
    rule: Rule,
    offer: &Offer,
    on_one_card: impl Fn() -> bool,
) -> Result<(DeviceSet, i32), Reason> {
    let (pool, count) = (offer.pool, offer.ask.count);
    let needs_network = offer.ask.distributed && !matches!(rule.links, Links::None | Links::Cards);
    let usable = if needs_network { pool.offered & pool.connected } else { pool.offered };
    let node = Node { offer, usable, count };
    let pick = match rule.links {
        Links::Rings if rule.chips == 8 && count <= 4 => node.by_table(BY_FREE),
        Links::TwoMeshes if count <= 8 => node.tightest_group(),
        Links::TwoMeshes => node.across_meshes(),
        Links::Quads if count < 4 => node.tightest_group(),
        Links::Quads if count.is_multiple_of(4) => node.whole_groups(),
        Links::Pairs if count == 1 => node.in_one_group(|free| Some(16 * (free - 1))),
        Links::Pairs => node.whole_groups(),
        Links::Cards if on_one_card() => node.by_table(BY_FREE_ON_CARD),
        Links::Cards => node.across_cards(),
        Links::Rings | Links::Quads | Links::Uniform | Links::None => node.anywhere(),
    };
    let (devices, penalty) = pick.ok_or_else(|| node.refusal())?;
    let [healthy, free, count, penalty] =
        [pool.healthy.count_ones(), usable.count_ones(), count, penalty].map(u32::cast_signed);
    // Health counts first, then the fit, and then how full the node is.
    let score = match rule.links {
        Links::Rings if rule.chips == 8 => 8 * (4 * healthy - penalty) + (8 - free),
        Links::TwoMeshes => 16 * (healthy - penalty) + (16 - free),
        Links::Pairs => 16 * (32 - (free - count + penalty)),
        _ => 100 * healthy - 16 * penalty - free,
    };
    Ok((devices, score))
}
