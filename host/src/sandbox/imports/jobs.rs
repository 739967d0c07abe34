//! The import `jobs`.

use wasmtime::{Result, bail};

use super::{Context, amounts, owned, seconds};
use crate::ingest::objects::PodGroup;
use crate::sandbox::bindings::{jobs, types};
use crate::sandbox::reads::AskerReads;
use crate::snapshot::{Counts, JobEntry, JobId, QueueId, Snapshot};

impl From<Counts> for jobs::MemberCounts {
    fn from(counts: Counts) -> Self {
        Self {
            ready: counts.ready(),
            pipelined: counts.nominated,
            pending: counts.pending + counts.gated - counts.nominated,
            leaving: counts.releasing,
        }
    }
}

impl Context {
    pub(super) fn job_reading(
        &mut self,
        job: u32,
        detail: AskerReads,
    ) -> Result<(&Snapshot, &JobEntry, &PodGroup, QueueId)> {
        if self.asker == Some(JobId(job)) {
            self.reads.asker = self.reads.asker.max(detail);
        } else {
            self.reads.other_jobs |= detail > AskerReads::Spec;
        }
        let (snapshot, reads) = self.view()?;
        reads.state.specs = true;
        match snapshot.jobs.get(JobId(job)) {
            Some(entry @ JobEntry { group: Some(group), queue: Some(queue), .. }) => {
                Ok((snapshot, entry, group, *queue))
            }
            _ => bail!("there is no job {job}"),
        }
    }

    pub(super) fn job_in_full(&mut self, job: u32) -> Result<(&Snapshot, &JobEntry)> {
        self.reads.state.anything = true;
        self.job_reading(job, AskerReads::Identity).map(|(snapshot, entry, ..)| (snapshot, entry))
    }

    fn job_state(&mut self, job: u32) -> Result<&JobEntry> {
        self.reads.state.anything = true;
        Ok(self.job_reading(job, AskerReads::Size)?.1)
    }
}

impl jobs::Host for Context {
    fn spec(&mut self, job: u32) -> Result<jobs::JobSpec> {
        let (snapshot, _, group, queue) = self.job_reading(job, AskerReads::Spec)?;
        Ok(jobs::JobSpec {
            queue: queue.0,
            priority: snapshot.job_priority(JobId(job)),
            min_member: group.min_member,
        })
    }

    fn created(&mut self, job: u32) -> Result<f64> {
        Ok(seconds(self.job_reading(job, AskerReads::Identity)?.1.created()))
    }

    fn deadline(&mut self, job: u32) -> Result<Option<f64>> {
        self.reads.state.anything = true;
        let (snapshot, entry, ..) = self.job_reading(job, AskerReads::Identity)?;
        let mut deadlines =
            entry.pending_pods.iter().map(|pod| snapshot.pods[*pod].object.spec.deadline_seconds);
        let longest = deadlines
            .try_fold(None, |longest: Option<i64>, own| own.map(|own| longest.max(Some(own))));
        Ok(longest.flatten().map(|seconds| seconds as f64))
    }

    fn name(&mut self, job: u32) -> Result<String> {
        Ok(self.job_reading(job, AskerReads::Identity)?.1.name.to_string())
    }

    fn namespace(&mut self, job: u32) -> Result<String> {
        Ok(self.job_reading(job, AskerReads::Identity)?.1.namespace.to_string())
    }

    fn label(&mut self, job: u32, key: String) -> Result<Option<String>> {
        Ok(owned(self.job_reading(job, AskerReads::Identity)?.2.meta.labels.get(&key)))
    }

    fn annotation(&mut self, job: u32, key: String) -> Result<Option<String>> {
        Ok(owned(self.job_reading(job, AskerReads::Identity)?.2.meta.annotations.get(&key)))
    }

    fn layout(&mut self, job: u32) -> Result<Vec<jobs::RoleLayout>> {
        self.job_in_full(job).map(|(snapshot, job)| super::layout::of_roles(snapshot, job))
    }

    fn pending_pods(&mut self, job: u32) -> Result<Vec<u32>> {
        self.job_in_full(job).map(|(snapshot, job)| super::layout::pending_pods(snapshot, job))
    }

    fn members(&mut self, job: u32) -> Result<jobs::MemberCounts> {
        Ok(self.job_state(job)?.counts.into())
    }

    fn roles(&mut self, job: u32) -> Result<Vec<jobs::Role>> {
        let roles = self.job_state(job)?.roles.iter();
        Ok(roles
            .map(|role| jobs::Role { minimum: role.minimum, members: role.counts.into() })
            .collect())
    }

    fn role_names(&mut self, job: u32) -> Result<Vec<String>> {
        Ok(self.job_state(job)?.roles.iter().map(|role| role.name.to_string()).collect())
    }

    fn amounts(&mut self, job: u32, which: jobs::JobAmount) -> Result<Vec<types::Amount>> {
        Ok(match which {
            jobs::JobAmount::Minimum => amounts(
                self.job_reading(job, AskerReads::Size)?
                    .1
                    .minimum
                    .iter()
                    .filter(|(_, value)| *value > 0),
            ),
            jobs::JobAmount::Allocated => amounts(self.job_state(job)?.allocated.iter()),
            jobs::JobAmount::UnmetMinimum => amounts(self.job_state(job)?.unmet_minimum()),
            jobs::JobAmount::Pending => {
                let job = self.job_state(job)?;
                amounts(job.pending.plus(&job.gated).iter())
            }
        })
    }
}
