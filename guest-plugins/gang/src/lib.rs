//! A job's minimum is bound whole or not at all.

use scoria_sdk::domains::{Arrangement, Plan};
use scoria_sdk::rules::arrange_sub_groups;
use scoria_sdk::{
    Admit, Domains, Evict, Eviction, Gang, Job, Key, MemberCounts, Need, Order, Plugin, Pod,
    Purpose, Refusal, Role, Stance, Vote,
};

#[derive(serde::Deserialize)]
struct WholeGangs;

impl Plugin for WholeGangs {}

/// The job's roles if their minimums apply, which they do not where they add up to more than `minMember`.
fn binding_roles(job: &Job) -> &[Role] {
    let roles = job.roles();
    let sum: u64 = roles.iter().map(|role| u64::from(role.minimum)).sum();
    if (1..=u64::from(job.min_member())).contains(&sum) { roles } else { &[] }
}

/// What the job lacks, if these of its pods count.
fn need(job: &Job, counted: impl Fn(MemberCounts) -> u32) -> Need {
    let lacks = |role: &Role| role.minimum.saturating_sub(counted(role.members));
    let roles: Vec<u32> = binding_roles(job).iter().map(lacks).collect();
    let members = job.min_member().saturating_sub(counted(job.members()));
    Need { members: members.max(roles.iter().sum()), roles }
}

impl Gang for WholeGangs {
    fn shortfall(&self, job: &Job) -> Need {
        need(job, |members| members.ready)
    }

    fn starving(&self, job: &Job) -> bool {
        need(job, |members| members.ready + members.pipelined).members > 0
    }
}

impl Order for WholeGangs {
    /// Jobs that lack their minimum go first.
    fn job_key(&self, job: &Job) -> Key {
        vec![f64::from(self.shortfall(job).members == 0)]
    }
}

impl Admit for WholeGangs {
    fn valid(&self, job: &Job) -> Vote {
        let roles = binding_roles(job);
        if let Some(index) = roles.iter().position(|role| role.members.total() < role.minimum) {
            let task = format!("task {}", job.role_names()[index]);
            return too_few(
                "NotEnoughPodsOfTask",
                &task,
                roles[index].members,
                roles[index].minimum,
                "minTaskMember",
            );
        }
        if job.members().total() < job.min_member() {
            return too_few(
                "NotEnoughTasks",
                "the job",
                job.members(),
                job.min_member(),
                "minMember",
            );
        }
        Vote::Abstain
    }
}

fn too_few(reason: &str, who: &str, members: MemberCounts, minimum: u32, field: &str) -> Vote {
    let valid = members.total();
    let message = format!("{who} has {valid} valid pod(s), and needs {minimum} to start");
    let advice = format!("Create {} more pod(s), or lower {field}.", minimum - valid);
    Vote::Reject(Refusal::new(reason, message).advice(advice).until_eased(true))
}

impl Evict for WholeGangs {
    fn offers(&self, _purpose: Purpose) -> bool {
        false
    }

    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance {
        let job = candidate.job();
        // A job of one pod goes whole, so nothing of it is left running in vain.
        if eviction.whole_gangs || job.members().total() + job.members().leaving <= 1 {
            return Stance::Abstain;
        }
        if job.members().ready <= job.min_member() {
            return Stance::Protect(format!(
                "its job would fall below its minimum of {} pod(s)",
                job.min_member()
            ));
        }
        let mut roles = binding_roles(job).iter().zip(job.role_names());
        match roles.find(|(_, name)| *name == candidate.role()) {
            Some((role, name)) if role.members.ready <= role.minimum => Stance::Protect(format!(
                "task {name} would fall below its minimum of {} pod(s)",
                role.minimum
            )),
            _ => Stance::Abstain,
        }
    }
}

impl Domains for WholeGangs {
    fn arrange(&self, job: &Job, pods: &[Pod]) -> Plan {
        match &job.sub_groups()[..] {
            [] => Plan::Anywhere,
            groups => arrange_sub_groups(Arrangement::default(), groups, pods, |_, _, _| Ok(None)),
        }
    }
}

scoria_sdk::export!(WholeGangs: Order, Admit, Gang, Evict, Domains);

#[cfg(test)]
mod tests;
