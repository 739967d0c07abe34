//! Repeats the kubelet's check that a container's CPUs can be aligned with NUMA nodes.

use scoria_sdk::devices::{Ask, Choice, DeviceSet, Offer, members, set_of};
use scoria_sdk::{Devices, Plugin, Pod, Reason, Resource, Weight};

const POLICY: &str = "volcano.sh/numa-topology-policy";

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct NumaAware {
    weight: Option<Weight>,
}

impl Plugin for NumaAware {}

/// The fewest NUMA nodes whose amounts hold `cpus`, and of those the lowest.
fn narrowest(amounts: &[u32], cpus: u32) -> Option<DeviceSet> {
    let mut largest_first: Vec<usize> = (0..amounts.len()).collect();
    largest_first.sort_by_key(|zone| std::cmp::Reverse(amounts[*zone]));
    let sum = |zones: &[usize]| zones.iter().map(|zone| amounts[*zone]).sum::<u32>();
    let size = (1..=amounts.len()).find(|size| sum(&largest_first[..*size]) >= cpus)?;
    // The kubelet looks at no more than eight.
    let sets =
        (1..1 << amounts.len().min(8)).filter(|set: &DeviceSet| set.count_ones() as usize == size);
    let mut sets = sets.filter(|set| members(*set).map(|zone| amounts[zone]).sum::<u32>() >= cpus);
    sets.next().or(Some(set_of(largest_first[..size].iter().copied())))
}

impl Devices for NumaAware {
    fn handles(&self, _: &Pod, resource: Resource, _: &Ask) -> bool {
        resource == Resource::CPU
    }

    fn choose(&self, pod: &Pod, offer: &Offer) -> Result<Choice, Reason> {
        let (policy, zones) = (offer.shape.profile.as_str(), &offer.shape.devices);
        let wanted = pod.annotation(POLICY).filter(|wanted| !["", "none"].contains(wanted));
        if let Some(wanted) = wanted.filter(|wanted| *wanted != policy) {
            return Err(format!(
                "node(s) did not have the static CPU manager with the topology policy {wanted}"
            )
            .into());
        } else if ["", "none"].contains(&policy) {
            return Ok(Choice::new(0, 0.0));
        }
        let sizes: Vec<u32> = zones.iter().map(|zone| zone.size.slots).collect();
        let is_offered = |zone: usize| u32::from(offer.pool.offered >> zone & 1 == 1);
        let mut free: Vec<u32> =
            (0..zones.len()).map(|zone| offer.left(zone).slots * is_offered(zone)).collect();
        let mut chosen = 0;
        for &cpus in &offer.ask.cpus {
            let ideal = narrowest(&sizes, cpus).map(u64::count_ones);
            let most =
                if policy == "single-numa-node" { ideal.filter(|size| *size == 1) } else { ideal };
            let text =
                format!("node(s) could not align {cpus} CPUs with NUMA nodes, as {policy} needs");
            let Some(most) = most else { return Err(text.into()) };
            let found = narrowest(&free, cpus)
                .filter(|set| policy == "best-effort" || set.count_ones() <= most);
            let (found, mut left) = (found.ok_or(Reason::resolvable(text))?, cpus);
            for zone in members(found) {
                let taken = left.min(free[zone]);
                (free[zone], left) = (free[zone] - taken, left - taken);
            }
            chosen |= found;
        }
        let score = 100.0 - 100.0 * f64::from(chosen.count_ones()) / zones.len() as f64;
        Ok(Choice::new(
            chosen,
            wanted.map_or(0.0, |_| score * self.weight.map_or(1.0, |own| own.0)),
        ))
    }
}

scoria_sdk::export!(NumaAware: Devices);
