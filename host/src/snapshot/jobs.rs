//! The jobs: PodGroups with counts and sums of their pods.

use foldhash::HashSet;
use jiff::Timestamp;

use super::{
    Amounts, ClaimKind, JobId, PodEntry, PodId, QueueId, ResourceId, Snapshot, Stamp, Standing,
    Totals,
};
use crate::ingest::objects::{GroupPhase, Meta, PodGroup, Text};

/// Pods by standing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each field is named after a `Standing`")]
pub struct Counts {
    pub pending: u32,
    pub gated: u32,
    pub placed: u32,
    pub releasing: u32,
    pub succeeded: u32,
    pub failed: u32,
    /// Those of `pending` for which pods are being evicted.
    pub nominated: u32,
}

impl Counts {
    fn add(&mut self, times: i8, standing: Standing) {
        let count = match standing {
            Standing::Pending => &mut self.pending,
            Standing::Gated => &mut self.gated,
            Standing::Placed(_) => &mut self.placed,
            Standing::Releasing(_) | Standing::Lifted => &mut self.releasing,
            Standing::Succeeded => &mut self.succeeded,
            Standing::Failed => &mut self.failed,
            Standing::Apart => return,
        };
        *count = count.wrapping_add_signed(times.into());
    }

    /// Those that count towards a gang's minimum.
    pub fn ready(&self) -> u32 {
        self.placed + self.succeeded
    }
}

/// The pods of a job that share a `volcano.sh/task-spec`.
#[derive(Debug, Default)]
pub struct Role {
    /// Empty for pods that state none.
    pub name: Text,
    /// Its `minTaskMember`, or 0.
    pub minimum: u32,
    /// Its pods.
    pub counts: Counts,
}

/// A PodGroup, or the name of one that pods belong to although it is not known.
#[derive(Debug, Default)]
pub struct JobEntry {
    /// Its namespace.
    pub namespace: Text,
    /// The PodGroup's name.
    pub name: Text,
    /// `None` while only its name is known.
    pub group: Option<PodGroup>,
    /// `None` exactly when `group` is.
    pub queue: Option<QueueId>,
    /// No two jobs share a value.
    pub serial: Stamp,
    /// When its PodGroup or its pods last changed for good.
    pub revision: Stamp,
    /// All its pods.
    pub pods: HashSet<PodId>,
    /// Those whose standing is `Pending`.
    pub pending_pods: HashSet<PodId>,
    /// How many of those request nothing.
    pub pending_best_effort: u32,
    /// Its pods by standing.
    pub counts: Counts,
    /// In order of name.
    pub roles: Vec<Role>,
    /// Its `minResources`.
    pub minimum: Amounts,
    /// The requests of its placed pods.
    pub allocated: Totals,
    /// The requests of its pending pods.
    pub pending: Totals,
    /// The requests of its gated pods.
    pub gated: Totals,
    /// The part of `pending` for which pods are being evicted.
    pub nominated: Totals,
    /// How many of its pods have claims.
    pub claims: u32,
    /// Its queue sets nothing aside for it, since its turn for a hold on nodes has come.
    pub waives_quota: bool,
    /// It has a PodGroup, whose marks let its pods be evicted.
    pub preemptable: bool,
    /// It has passed enqueue.
    pub admitted: bool,
    /// Its pending pods could not run even on empty nodes.
    pub unfit: bool,
    /// Some pod of it has had a node since it was admitted.
    started: bool,
}

impl JobEntry {
    /// Its `minMember`.
    pub fn min_member(&self) -> u32 {
        self.group.as_ref().map_or(0, |group| group.min_member)
    }

    /// Its PodGroup's creation time.
    pub fn created(&self) -> Timestamp {
        self.group.as_ref().and_then(|group| group.meta.created).unwrap_or_default()
    }

    /// The phase that its PodGroup should show.
    pub fn phase(&self) -> GroupPhase {
        let Counts { pending, gated, placed, releasing, succeeded, failed, .. } = self.counts;
        let (live, finished) = (placed + releasing, succeeded + failed);
        let was_completed = self.group.as_ref().is_some_and(|g| g.phase == GroupPhase::Completed);
        let enough = live + finished >= self.min_member().max(1);
        if pending + gated + live == 0 && (enough || was_completed) {
            GroupPhase::Completed
        } else if !self.admitted {
            GroupPhase::Pending
        } else if enough {
            GroupPhase::Running
        } else {
            GroupPhase::Inqueue
        }
    }

    /// Its phase once the scheduler has done all that it can.
    pub fn settled_phase(&self) -> GroupPhase {
        if self.is_partly_bound() && self.counts.pending > 0 {
            GroupPhase::Unknown
        } else {
            self.phase()
        }
    }

    /// Whether some of its gang has nodes and the rest has not.
    pub fn is_partly_bound(&self) -> bool {
        self.counts.placed > 0 && self.is_below_minimum()
    }

    /// How many placed pods of this role could go, and leave the gang its minimum.
    pub fn spare(&self, role: &str) -> u32 {
        let spare = self.counts.ready().saturating_sub(self.min_member());
        let own = self.binding_roles().iter().find(|own| own.name == role);
        own.map_or(spare, |own| spare.min(own.counts.ready().saturating_sub(own.minimum)))
    }

    /// Whether it has fewer pods with nodes than its minimum, in all or in a role.
    pub fn is_below_minimum(&self) -> bool {
        self.counts.ready() < self.min_member()
            || self.binding_roles().iter().any(|role| role.counts.ready() < role.minimum)
    }

    /// Role minimums that add up to more than `minMember` do not apply.
    fn binding_roles(&self) -> &[Role] {
        let by_role: u64 = self.roles.iter().map(|role| u64::from(role.minimum)).sum();
        if by_role <= self.min_member().into() { &self.roles } else { &[] }
    }

    /// The place of a role in `roles`.
    pub fn role_index(&self, name: &str) -> Result<usize, usize> {
        self.roles.binary_search_by(|role| role.name.as_str().cmp(name))
    }

    /// The part of its minimum that is neither placed nor gated.
    pub fn unmet_minimum(&self) -> impl Iterator<Item = (ResourceId, i128)> + Clone {
        let met = |resource| {
            self.allocated.get(resource) + self.nominated.get(resource) + self.gated.get(resource)
        };
        let unmet = move |(resource, value)| (resource, i128::from(value) - met(resource));
        self.minimum.iter().map(unmet).filter(|(_, value)| *value > 0)
    }

    /// What it has beyond its minimum.
    pub(super) fn elastic(&self) -> impl Iterator<Item = (ResourceId, i128)> {
        let beyond = |(resource, value)| (resource, value - i128::from(self.minimum.get(resource)));
        self.allocated.iter().map(beyond).filter(|(_, value)| *value > 0)
    }

    /// Whether its queue sets its unmet minimum aside.
    pub(super) fn holds_minimum(&self) -> bool {
        !self.unfit
            && !self.waives_quota
            && match self.phase() {
                GroupPhase::Inqueue => true,
                GroupPhase::Running => self.counts.placed >= self.min_member(),
                _ => false,
            }
    }

    fn role(&mut self, name: &str) -> &mut Role {
        let at = self.role_index(name).unwrap_or_else(|at| {
            self.roles.insert(at, Role { name: name.into(), ..Role::default() });
            at
        });
        &mut self.roles[at]
    }

    /// Moves a pod from `old` to its present standing in the counts and sums.
    pub(super) fn recount(&mut self, id: PodId, pod: &PodEntry, old: Standing) {
        let role = self.role(pod.role());
        role.counts.add(-1, old);
        role.counts.add(1, pod.standing);
        if role.minimum == 0 && role.counts == Counts::default() {
            self.drop_unused_roles();
        }
        for (times, standing) in [(-1, old), (1, pod.standing)] {
            self.counts.add(times, standing);
            match standing {
                Standing::Placed(_) => self.allocated.add(times, pod.request.iter()),
                Standing::Gated => self.gated.add(times, pod.request.iter()),
                Standing::Pending => {
                    self.pending.add(times, pod.request.iter());
                    let best_effort = i32::from(times) * i32::from(pod.is_best_effort());
                    self.pending_best_effort =
                        self.pending_best_effort.wrapping_add_signed(best_effort);
                    if times > 0 {
                        self.pending_pods.insert(id);
                    } else {
                        self.pending_pods.remove(&id);
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn count_claim(&mut self, times: i8, pod: &PodEntry, kind: ClaimKind) {
        self.claims = self.claims.wrapping_add_signed(times.into());
        if kind == ClaimKind::Nominated {
            self.nominated.add(times, pod.request.iter());
            let count = |counts: &mut Counts| {
                counts.nominated = counts.nominated.wrapping_add_signed(times.into())
            };
            count(&mut self.counts);
            count(&mut self.role(pod.role()).counts);
        }
    }

    fn drop_unused_roles(&mut self) {
        self.roles.retain(|role| role.minimum > 0 || role.counts != Counts::default());
    }
}

impl Snapshot {
    /// The job whose PodGroup has this name.
    pub fn find_job(&self, namespace: &str, name: &str) -> Option<JobId> {
        self.job_names.get(namespace, name)
    }

    /// A pod's job, if that has other pods placed and cannot spare this one.
    pub fn gang_needing(&self, pod: PodId) -> Option<JobId> {
        let pod = &self.pods[pod];
        pod.job.filter(|job| {
            self.jobs[*job].counts.placed > 1 && self.jobs[*job].spare(pod.role()) == 0
        })
    }

    /// The value of a job's PriorityClass.
    pub fn job_priority(&self, job: JobId) -> i32 {
        self.priority_of(self.jobs[job].group.as_ref().map_or("", |group| &group.priority_class))
    }

    /// Adds a PodGroup, or puts it in place of the one of that name.
    pub fn apply_group(&mut self, group: PodGroup) -> JobId {
        let id = self.job_row(&group.meta, &group.meta.name);
        let job = &self.jobs[id];
        let same_group = job.group.as_ref().filter(|old| old.meta.uid == group.meta.uid);
        // The phase lags behind this scheduler's admissions, so only a step out of Pending is news.
        let was_pending = same_group.is_none_or(|old| old.phase == GroupPhase::Pending);
        let shows_admission = !matches!(group.phase, GroupPhase::Pending | GroupPhase::Completed);
        let admitted = (same_group.is_some() && job.admitted) || (was_pending && shows_admission);
        let same_spec = |old: &PodGroup| *old == PodGroup { phase: old.phase, ..group.clone() };
        if admitted == job.admitted && same_group.is_some_and(same_spec) {
            self.edit_job(id, |job| job.group = Some(group));
        } else {
            self.replace_group(id, Some(group), admitted);
        }
        id
    }

    /// Marks a job as having passed enqueue.
    pub fn admit(&mut self, id: JobId) {
        self.edit_job(id, |job| job.admitted = true);
        self.news.any = true;
    }

    /// Records whether a job's pending pods could run on empty nodes. If not, they count as no
    /// demand, and the job holds no quota.
    pub fn set_unfit(&mut self, id: JobId, unfit: bool) {
        if self.jobs[id].unfit != unfit {
            self.edit_job(id, |job| job.unfit = unfit);
            self.stamps.demand = self.stamps.any;
            self.eased.add(1, self.jobs[id].pending.iter());
            self.news.note_easing();
        }
    }

    /// Has a job's queue set nothing aside for it until it starts.
    pub fn waive_quota(&mut self, id: JobId) {
        self.edit_job(id, |job| job.waives_quota = true);
    }

    pub(super) fn remove_group(&mut self, namespace: &str, name: &str) {
        if let Some(id) = self.find_job(namespace, name) {
            self.replace_group(id, None, false);
        }
    }

    fn replace_group(&mut self, id: JobId, group: Option<PodGroup>, admitted: bool) {
        let queue = group.as_ref().map(|group| self.queue_row_for_job(&group.queue));
        let minimum = group.as_ref().and_then(|group| group.min_resources.as_ref());
        let minimum = minimum.map(|minimum| self.resources.resolve(minimum)).unwrap_or_default();
        let old = &self.jobs[id];
        let old_queue = old.queue;
        if old_queue.is_some() {
            self.eased.add(1, old.allocated.iter().chain(old.pending.iter()));
            self.eased.add(1, old.minimum.iter());
        }
        self.edit_job(id, |job| {
            job.roles.iter_mut().for_each(|role| role.minimum = 0);
            for (name, minimum) in group.iter().flat_map(|group| &group.min_task_member) {
                job.role(name).minimum = *minimum;
            }
            job.drop_unused_roles();
            job.preemptable = group.as_ref().is_some_and(|group| group.meta.is_preemptable());
            (job.group, job.queue, job.minimum, job.admitted) = (group, queue, minimum, admitted);
        });
        let pods = &self.jobs[id].pods;
        self.news.restated.extend(pods.iter().filter_map(|pod| self.pods[*pod].standing.node()));
        if !pods.is_empty() {
            self.stamps.demand = self.stamps.any;
        }
        if let Some(old_queue) = old_queue {
            self.stamps.edits = self.stamps.any;
            self.news.note_easing();
            self.queues.release(old_queue);
        }
        self.touch_job(id);
        self.settle_job(id);
    }

    /// The job of this name in the namespace of `meta`, which is made if need be.
    pub(super) fn job_row(&mut self, meta: &Meta, name: &str) -> JobId {
        self.find_job(&meta.namespace, name).unwrap_or_else(|| {
            let (namespace, name, serial) =
                (meta.namespace.clone(), name.into(), self.stamps.next());
            let id = self.jobs.insert(JobEntry { namespace, name, serial, ..JobEntry::default() });
            self.job_names.insert(&meta.namespace, &self.jobs[id].name, id);
            id
        })
    }

    /// Notes that a job changed by no act of the scheduler.
    pub(super) fn touch_job(&mut self, id: JobId) {
        self.jobs[id].revision = self.stamps.next();
        self.news.note_job(id);
    }

    /// After a final change: a job with a pod on a node is admitted, one that has lost all its pods
    /// must be admitted again, and one with neither PodGroup nor pods is dropped.
    pub(super) fn settle_job(&mut self, id: JobId) {
        let job = &self.jobs[id];
        let has_started = job.counts.ready() + job.counts.releasing > 0;
        if job.group.is_none() && job.pods.is_empty() {
            let job = self.jobs.remove(id);
            self.job_names.remove(&job.namespace, &job.name);
        } else if has_started != job.started || (has_started && !job.admitted) {
            self.edit_job(id, |job| {
                (job.started, job.admitted, job.waives_quota) = (has_started, has_started, false);
            });
        }
    }

    /// Changes a job, and keeps its queue's sums right.
    fn edit_job(&mut self, id: JobId, edit: impl FnOnce(&mut JobEntry)) {
        let job = &mut self.jobs[id];
        let held = job.holds_minimum();
        self.queues.count(-1, job);
        edit(job);
        self.quotas.review_job(id, job);
        self.queues.count(1, job);
        self.stamps.next();
        if held && !job.holds_minimum() {
            self.eased.add(1, job.minimum.iter());
            self.news.note_easing();
        }
    }
}
