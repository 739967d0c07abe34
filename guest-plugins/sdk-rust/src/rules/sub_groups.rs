//! A sub-group starts whole or not at all, and each policy's minimum of them starts together.

use std::collections::BTreeSet;

use crate::domains::{Arrangement, Plan};
use crate::topology::SubGroup;
use crate::{Pod, Refusal};

fn lacking(group: &SubGroup) -> usize {
    group.size.saturating_sub(group.ready) as usize
}

/// Adds a block for each sub-group that should be placed with `pods`, and holds back the others.
/// `confine` gives a block's `within`, from its sub-group and its number of pods.
pub fn arrange_sub_groups(
    mut plan: Arrangement,
    groups: &[SubGroup],
    pods: &[Pod],
    mut confine: impl FnMut(&mut Arrangement, &SubGroup, usize) -> Result<Option<u32>, Refusal>,
) -> Plan {
    let picked: BTreeSet<u32> = pods.iter().map(Pod::id).collect();
    let among_picked =
        |group: &SubGroup| group.pending.iter().filter(|pod| picked.contains(pod)).count();
    let can_start = |group: &SubGroup| group.pending.len() >= lacking(group);
    let taken = |group| match among_picked(group) {
        touched @ 1.. if can_start(group) => touched.max(lacking(group)),
        _ => 0,
    };
    let mut counts: Vec<usize> = groups.iter().map(taken).collect();
    // Others stand in for the picked pods whose sub-groups lack members.
    let mut owed =
        groups.iter().map(among_picked).sum::<usize>().saturating_sub(counts.iter().sum());
    let mut first = 0;
    for policy in groups.chunk_by(|a, b| a.policy == b.policy) {
        let counts = &mut counts[first..first + policy.len()];
        first += policy.len();
        let started =
            policy.iter().zip(&*counts).filter(|(group, count)| **count >= lacking(group));
        let mut short = (policy[0].min_sub_groups as usize).saturating_sub(started.count());
        for (group, count) in policy.iter().zip(counts) {
            if *count == 0 && can_start(group) && (owed > 0 || short > 0 && lacking(group) > 0) {
                *count = lacking(group).max(owed.min(group.pending.len()));
                owed = owed.saturating_sub(*count);
                short = short.saturating_sub(usize::from(lacking(group) > 0));
            }
        }
        if short > 0 {
            let (size, least) = (policy[0].size, policy[0].min_sub_groups);
            let message = format!(
                "{least} sub-groups of {size} pod(s) must start together, and {short} lack pods"
            );
            let refusal = Refusal::new("NotEnoughTasks", message).until_eased(true);
            return Plan::Refuse(refusal.advice("Create the missing pods, or lower minSubGroups."));
        }
    }
    for (group, count) in groups.iter().zip(counts) {
        let mut pending = group.pending.clone();
        pending.sort_by_key(|pod| !picked.contains(pod));
        plan.held_back.extend(pending.drain(count..));
        if count > 0 {
            match confine(&mut plan, group, count) {
                Ok(within) => _ = plan.add_block(None, within, pending),
                Err(refusal) => return Plan::Refuse(refusal),
            }
        }
    }
    Plan::Arranged(plan)
}
