//! A node's NUMA nodes, as a pool whose slots are the CPUs that containers can have to themselves.

use std::collections::BTreeSet;

use compact_str::ToCompactString;

use super::{Device, Dialect, Holding, Load, Pool, Shape, check_ids, listed};
use crate::ingest::objects::{Numatopology, Text};

pub(super) fn pool(numa: &Numatopology) -> Pool {
    read(numa).unwrap_or_else(|why| {
        Pool::broken("cpu", Dialect::Numa, format!("its Numatopology: {why}"))
    })
}

fn read(numa: &Numatopology) -> Result<Pool, String> {
    let zones = Vec::from_iter(numa.cpus.iter().map(|(_, zone)| *zone).collect::<BTreeSet<_>>());
    let ids: Vec<Text> = zones.iter().map(ToCompactString::to_compact_string).collect();
    check_ids(&ids)?;
    let number =
        |text: &str| text.parse::<u32>().map_err(|_| format!("{text:?} is not a CPU's id"));
    let cpus = numa
        .cpus
        .iter()
        .map(|(id, zone)| Ok((number(id)?, zones.partition_point(|own| own < zone))));
    let cpus: Vec<(u32, usize)> = cpus.collect::<Result<_, String>>()?;
    let by_zone = |list: &str| {
        let mut ranges = Vec::new();
        for range in listed(list) {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            ranges.push(number(first)?..=number(last)?);
        }
        let mut counts = vec![0_u32; zones.len()];
        let among = cpus.iter().filter(|(id, _)| ranges.iter().any(|range| range.contains(id)));
        among.for_each(|(_, zone)| counts[*zone] += 1);
        Ok::<_, String>(counts)
    };
    let sizes = by_zone(&format!("0-{}", u32::MAX))?;
    let zone = |&slots| Device { model: Text::default(), size: Load { slots, ..Load::default() } };
    // Without the static policy no container has CPUs of its own, so nothing is aligned.
    let profile =
        if numa.cpu_policy == "static" { numa.topology_policy.clone() } else { Text::default() };
    let shape = Shape { profile, devices: sizes.iter().map(zone).collect(), ..Shape::default() };
    let mut pool = Pool::new("cpu", Dialect::Numa, shape, ids);
    let extras = &mut pool.extras;
    extras.taken = sizes.iter().zip(by_zone(&numa.free)?).map(|(size, free)| size - free).collect();
    for [namespace, name, list] in &numa.pinned {
        for (zone, slots) in by_zone(list)?.into_iter().enumerate().filter(|(_, slots)| *slots > 0)
        {
            extras.taken[zone] = extras.taken[zone].saturating_sub(slots);
            let holding = Holding { device: zone as u8, load: Load { slots, ..Load::default() } };
            extras.reported.push((namespace.clone(), name.clone(), holding));
        }
    }
    Ok(pool)
}
