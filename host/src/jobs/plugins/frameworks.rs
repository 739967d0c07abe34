//! What PyTorch, TensorFlow, MPI, Spark and HCCL need to know of a pod's place among its peers.

use serde_json::{Map, json};

use super::{Additions, address, addresses, variable};
use crate::ingest::job::{Framework, Job, TensorFlow};
use crate::jobs::Slot;

/// Takes the host, the port and the seconds as arguments.
const WAIT_SCRIPT: &str = r#"end=$(($(date +%s) + $3))
until nc -z -w 2 "$1" "$2"; do
  if [ "$(date +%s)" -ge "$end" ]; then echo "$1:$2 did not answer in $3 s"; exit 1; fi
  sleep 1
done"#;

fn size(job: &Job, tasks: &[usize]) -> u32 {
    tasks.iter().map(|task| job.tasks[*task].replicas).sum()
}

/// A pod's place among the pods of `tasks`.
fn rank(job: &Job, tasks: &[usize], slot: Slot) -> Option<u32> {
    let place = tasks.iter().position(|task| *task == slot.task)?;
    Some(size(job, &tasks[..place]) + slot.index)
}

/// The pod of rank 0.
fn master(job: &Job, tasks: &[usize]) -> Option<Slot> {
    let task = *tasks.iter().find(|task| job.tasks[**task].replicas > 0)?;
    Some(Slot { task, index: 0 })
}

/// The `MASTER_ADDR` that the pytorch plugin gives, if it is on.
pub fn master_addr(job: &Job) -> Option<String> {
    Some(address(job, master(job, &job.plugins.as_ref()?.pytorch.as_ref()?.tasks)?))
}

/// The rank that `hcclrank` gives a pod. It is PyTorch's, if that plugin is on too.
pub fn hccl_rank(job: &Job, slot: Slot) -> Option<u32> {
    let plugins = job.plugins.as_ref()?;
    let own = plugins.hcclrank.as_ref()?;
    rank(job, plugins.pytorch.as_ref().map_or(own, |pytorch| &pytorch.tasks), slot)
}

impl Additions {
    pub(super) fn pytorch(&mut self, job: &Job, slot: Slot, flags: &Framework) {
        let Some(master) = master(job, &flags.tasks) else { return };
        let host = address(job, master);
        self.set("MASTER_ADDR", &host);
        self.set("MASTER_PORT", flags.port);
        self.set("WORLD_SIZE", size(job, &flags.tasks));
        let Some(rank) = rank(job, &flags.tasks, slot) else { return };
        self.set("RANK", rank);
        if slot != master {
            self.wait_for(&host, flags);
        }
    }

    pub(super) fn tensorflow(&mut self, job: &Job, slot: Slot, flags: &TensorFlow) {
        let own = flags.roles.iter().find(|(_, task)| *task == slot.task);
        // With a cluster of one, TensorFlow would start a server that it has no use for.
        let Some((role, _)) = own.filter(|_| job.pod_count() > 1) else { return };
        let mut cluster = Map::new();
        for &(role, task) in flags.roles.iter().filter(|(_, task)| job.tasks[*task].replicas > 0) {
            let member = |index| format!("{}:{}", address(job, Slot { task, index }), flags.port);
            cluster.insert(role.into(), (0..job.tasks[task].replicas).map(member).collect());
        }
        self.set(
            "TF_CONFIG",
            json!({"cluster": cluster, "task": {"type": role, "index": slot.index}}),
        );
    }

    pub(super) fn mpi(&mut self, job: &Job, slot: Slot, flags: &Framework) {
        // Without workers, the master's own task does the work.
        if let [master, .., workers] | [master @ workers] = flags.tasks[..]
            && master == slot.task
        {
            self.set("MPI_HOST", addresses(job, workers).join(","));
        }
    }

    /// For Spark's standalone mode.
    pub(super) fn spark(&mut self, job: &Job, slot: Slot, flags: &Framework) {
        let master = Slot { task: flags.tasks[0], index: 0 };
        let host = address(job, master);
        self.set("SPARK_MASTER_HOST", &host);
        self.set("SPARK_MASTER_PORT", flags.port);
        self.set("MASTER", format!("spark://{host}:{}", flags.port));
        self.default_env.push(variable("SPARK_LOCAL_HOSTNAME", address(job, slot)));
        if slot.task == master.task {
            return;
        }
        self.wait_for(&host, flags);
        // A worker would otherwise offer all that its node has.
        let requests = job.tasks[slot.task].spec.requests.iter();
        for (resource, amount) in requests.filter(|_| flags.tasks.contains(&slot.task)) {
            self.default_env.push(match resource.as_str() {
                "cpu" => variable("SPARK_WORKER_CORES", (amount / 1000).max(1)),
                "memory" => variable("SPARK_WORKER_MEMORY", format!("{}m", (amount >> 20).max(1))),
                _ => continue,
            });
        }
    }

    fn wait_for(&mut self, host: &str, flags: &Framework) {
        let Some((image, seconds)) = &flags.wait else { return };
        let (port, seconds) = (flags.port.to_string(), seconds.to_string());
        let command = ["sh", "-c", WAIT_SCRIPT, "wait-for-master", host, &port, &seconds];
        self.init_containers.push(json!({"name": command[3], "image": image, "command": command}));
    }
}
