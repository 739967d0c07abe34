//! Job plugins: what each adds to a Job's pods, and the objects that it needs beside them.

mod frameworks;
mod ssh;
mod svc;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

pub use frameworks::{hccl_rank, master_addr};
pub use ssh::secret;
pub use svc::{host_files, network_policy, service};

use super::Slot;
use crate::ingest::job::Job;

/// What the plugins add to one pod. Variables and mounts go to every container and init container.
#[derive(Default)]
pub(super) struct Additions {
    /// These replace the template's variables of the same names.
    pub env: Vec<Value>,
    /// These give way to the template's.
    pub default_env: Vec<Value>,
    pub volumes: Vec<Value>,
    pub mounts: Vec<Value>,
    pub init_containers: Vec<Value>,
}

impl Additions {
    pub fn of(job: &Job, slot: Slot) -> Self {
        let mut additions = Self::default();
        let Some(plugins) = &job.plugins else { return additions };
        if plugins.env {
            additions.set("VC_TASK_INDEX", slot.index);
            additions.set("VK_TASK_INDEX", slot.index);
        }
        plugins.svc.iter().for_each(|flags| additions.svc(job, flags));
        plugins.ssh.iter().for_each(|flags| additions.ssh(job, flags));
        plugins.pytorch.iter().for_each(|flags| additions.pytorch(job, slot, flags));
        plugins.tensorflow.iter().for_each(|flags| additions.tensorflow(job, slot, flags));
        plugins.mpi.iter().for_each(|flags| additions.mpi(job, slot, flags));
        plugins.spark.iter().for_each(|flags| additions.spark(job, slot, flags));
        additions
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push(variable(name, value));
    }
}

fn variable(name: &str, value: impl ToString) -> Value {
    json!({"name": name, "value": value.to_string()})
}

/// The names and numbers of the ports that the plugins open on the pods of a task.
pub(super) fn ports(job: &Job, task: usize) -> impl Iterator<Item = (&'static str, u16)> {
    let ports = job.plugins.iter().flat_map(move |plugins| {
        let spark = plugins.spark.as_ref().filter(|spark| spark.tasks[0] == task);
        [
            ("pytorchjob-port", plugins.pytorch.as_ref()),
            ("mpijob-port", plugins.mpi.as_ref()),
            ("spark-master", spark),
        ]
    });
    ports.filter_map(|(name, framework)| Some((name, framework?.port)))
}

/// A pod's `hostname` and `subdomain`.
pub(super) fn host(job: &Job, slot: Slot) -> [String; 2] {
    let task = &job.tasks[slot.task];
    let name = task.host.name.clone().unwrap_or_else(|| job.pod_name(task, slot.index));
    [name.into(), task.host.subdomain.as_ref().unwrap_or(&job.meta.name).to_string()]
}

/// The name under which the other pods reach this one.
fn address(job: &Job, slot: Slot) -> String {
    host(job, slot).join(".")
}

/// The slots of a task that have addresses of their own. Pods with one `hostname` share theirs.
fn hosts(job: &Job, task: usize) -> impl Iterator<Item = Slot> + use<> {
    let own = &job.tasks[task];
    let count = if own.host.name.is_some() { own.replicas.min(1) } else { own.replicas };
    (0..count).map(move |index| Slot { task, index })
}

fn addresses(job: &Job, task: usize) -> Vec<String> {
    hosts(job, task).map(|slot| address(job, slot)).collect()
}
