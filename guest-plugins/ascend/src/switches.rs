//! Keeps a job under as few top-of-rack switches as it can be: whole free ones, and a remainder.

use scoria_sdk::domains::{Area, Arrangement};
use scoria_sdk::topology::{SWITCHES, Tree};
use scoria_sdk::{Refusal, cluster};

use crate::blocks::Ranks;
use crate::{Ascend, invalid};

/// A strict job with fewer pods than this stays under one switch.
const SMALLEST_SPANNING: usize = 4;
/// How many of the roomiest switches are paired with another.
const MOST_PAIRED: usize = 8;

/// The argument `nslb-version`.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(try_from = "Written")]
pub enum Version {
    #[default]
    One,
    Two,
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected 1.0 or 2.0")]
enum Written {
    Text(String),
    Number(f64),
}

impl TryFrom<Written> for Version {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let number = match written {
            Written::Text(text) => text.parse().unwrap_or(0.0),
            Written::Number(number) => number,
        };
        [(1.0, Self::One), (2.0, Self::Two)]
            .into_iter()
            .find(|own| own.0 == number)
            .map(|own| own.1)
            .ok_or("expected 1.0 or 2.0")
    }
}

/// The values of the annotation `isSharedTor`.
#[derive(Clone, Copy)]
enum Sharing {
    OneSwitch = 0,
    Shared = 1,
    Exclusive = 2,
}

impl Ascend {
    fn area(
        &self,
        switches: impl IntoIterator<Item = usize>,
        sharing: Sharing,
        crossed: &[u32],
    ) -> Area {
        let mut area = Area::of(switches);
        if self.nslb_version == Version::Two {
            let is_contended = matches!(sharing, Sharing::Shared)
                && area.domains.iter().any(|own| crossed.contains(own));
            area.attributes.push(("isSharedTor".into(), (sharing as u8).to_string()));
            area.attributes.push(("isHealthy".into(), u8::from(is_contended).to_string()));
        }
        area
    }

    pub fn under_switches(&self, ranks: &Ranks, schema: &str) -> Result<Arrangement, Refusal> {
        let strict = match schema {
            "large-model-schema" => true,
            "normal-schema" => false,
            _ => {
                return Err(invalid(
                    format!("its tor-affinity, {schema:?}, is not known"),
                    "Use large-model-schema, normal-schema or null.",
                ));
            }
        };
        let tree = Tree::named(SWITCHES).filter(|tree| !tree.domains.is_empty()).ok_or_else(|| {
            let message = "it has tor-affinity, and kube-system/basic-tor-node-cm lists no switch for any node".into();
            invalid(message, "Create or correct that ConfigMap, or remove the label.")
        })?;
        let pods =
            ranks.members.iter().map(|member| member.pod).filter(|pod| ranks.picked.contains(pod));
        let (pods, room) = (Vec::from_iter(pods), ranks.room(&tree));
        let placed = Vec::from_iter(ranks.members.iter().filter_map(|member| member.node));
        let may_span = !(tree.single_layer || strict && ranks.members.len() < SMALLEST_SPANNING);
        let crossed = if may_span { tree.crossed(ranks.job, ranks.resource) } else { Vec::new() };
        let mut switches: Vec<usize> = tree.at_tier(1).collect();
        switches.sort_by(|a, b| room[*a].total_cmp(&room[*b]));

        let idle = cluster::with_nodes(|nodes| {
            let (size, used) = (nodes.allocatable(ranks.resource), nodes.requested(ranks.resource));
            tree.sums(nodes, |node| f64::from(size.at(node) > 0.0 && used.at(node) == 0.0))
        });
        let is_free = |switch: &usize| {
            may_span && placed.is_empty() && idle[*switch] >= tree.width.max(1).into()
        };
        let free: Vec<usize> = switches.iter().copied().filter(is_free).collect();
        let per_switch = free.last().map_or(1, |roomiest| room[*roomiest] as usize).max(1);
        let whole =
            if pods.len() > per_switch { free.len().min(pods.len() / per_switch) } else { 0 };
        let (in_whole, remainder) = pods.split_at(whole * per_switch);

        let mut plan = Arrangement::default();
        let servers = plan.add_choices(
            &tree,
            "server under those switches",
            tree.at_tier(0).map(|own| Area::of([own])).collect(),
        );
        let add = |plan: &mut Arrangement, within, pods: &[u32]| {
            // A block for each pod, so that ranks follow the servers' slices.
            let block = plan.add_block(None, Some(within), Vec::new());
            pods.iter().for_each(|pod| _ = plan.add_block(Some(block), Some(servers), vec![*pod]));
        };
        if whole > 0 {
            let areas = free.iter().map(|switch| self.area([*switch], Sharing::Exclusive, &[]));
            let within = plan.add_choices(&tree, "free switch", areas.collect());
            in_whole.chunks(per_switch).for_each(|pods| add(&mut plan, within, pods));
        }
        if !remainder.is_empty() {
            let own: Vec<usize> = switches
                .iter()
                .copied()
                .filter(|switch| {
                    placed.iter().any(|row| tree.around(*row as usize).any(|own| own == *switch))
                })
                .collect();
            let is_alone = whole == 0 && own.len() <= 1;
            let alone = if own.is_empty() { &switches } else { &own }.iter().filter(|_| is_alone);
            let mut areas: Vec<Area> =
                alone.map(|switch| self.area([*switch], Sharing::OneSwitch, &[])).collect();
            let avoids = strict && self.nslb_version == Version::One;
            switches.retain(|switch| {
                !avoids || own.contains(switch) || !crossed.contains(&(*switch as u32))
            });
            let spans = self.spans(&switches, &room, remainder.len(), strict).filter(|_| may_span);
            let spans = [own.clone()].into_iter().filter(|own| own.len() > 1).chain(spans);
            areas.extend(spans.map(|switches| self.area(switches, Sharing::Shared, &crossed)));
            let within = plan.add_choices(
                &tree,
                if may_span { "switch, or set of switches," } else { "switch" },
                areas,
            );
            add(&mut plan, within, remainder);
        }
        Ok(plan)
    }

    /// The sets of switches that may share a remainder, the smallest first. `switches` has the
    /// tightest first.
    fn spans<'a>(
        &self,
        switches: &'a [usize],
        room: &'a [f64],
        pods: usize,
        strict: bool,
    ) -> impl Iterator<Item = Vec<usize>> + 'a {
        let most = if self.nslb_version == Version::Two && strict {
            self.shared_tor_num as usize
        } else {
            usize::MAX
        };
        let singles = switches.iter().map(|switch| vec![*switch]);
        let pairs =
            switches.iter().enumerate().rev().take(MOST_PAIRED).filter_map(move |(at, roomy)| {
                let fits = |other: &&usize| room[**other] + room[*roomy] >= pods as f64;
                Some(vec![*roomy, *switches[..at].iter().find(fits).or(switches[..at].last())?])
            });
        let roomiest = switches.iter().rev().scan(0.0, move |sum, switch| {
            (std::mem::replace(sum, *sum + room[*switch]) < pods as f64).then_some(*switch)
        });
        let wider = [roomiest.collect(), switches.to_vec()];
        singles
            .chain(pairs)
            .chain(wider)
            .filter(move |span: &Vec<usize>| (1..=most).contains(&span.len()))
    }
}
