//! ResourceQuotas, and what each namespace's pods and admitted jobs take of them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{JobEntry, JobId, PODS, PodEntry, PodId, ResourceId, Snapshot, Standing, Totals};
use crate::ingest::objects::{GroupPhase, Quantities, ResourceQuota, Text};

#[derive(Debug)]
struct Quota {
    object: ResourceQuota,
    /// Its `used` has been cut down to what the known pods do not account for.
    is_rebased: bool,
}

#[derive(Debug, Default)]
struct Ledger {
    quotas: BTreeMap<Text, Quota>,
    /// The requests of the pods that have not ended.
    requested: Totals,
    pods: usize,
    /// The admitted jobs whose pods have yet to be created.
    incomplete: HashSet<JobId>,
}

/// A ledger for each namespace. None is kept until the first quota is seen.
#[derive(Debug, Default)]
pub(super) struct Quotas {
    ledgers: HashMap<Text, Ledger>,
    are_kept: bool,
    has_news: bool,
}

/// One limit of one quota, as it bears on one job.
#[derive(Debug)]
pub struct QuotaLimit<'a> {
    /// The quota's name.
    pub quota: &'a str,
    /// Such as `requests.cpu`.
    pub name: &'a str,
    /// The limit.
    pub hard: i128,
    /// What existing pods take.
    pub used: i128,
    /// What other admitted jobs will add.
    pub promised: i128,
    /// What the job would add.
    pub asked: i128,
}

fn amount(amounts: &Quantities, name: &str) -> Option<i128> {
    amounts.iter().find(|(own, _)| own == name).map(|(_, amount)| (*amount).into())
}

fn takes_quota(standing: Standing) -> bool {
    !matches!(standing, Standing::Apart | Standing::Succeeded | Standing::Failed)
}

fn existing_pods(job: &JobEntry) -> u32 {
    job.counts.pending + job.counts.gated + job.counts.placed
}

/// The part of a job's minimum that its pods do not cover yet.
fn outstanding(job: &JobEntry, name: &str, resource: Option<ResourceId>) -> i128 {
    let stated = job.group.as_ref().and_then(|group| amount(&group.min_quota, name));
    let minimum = stated.or(resource.map(|resource| job.minimum.get(resource).into())).unwrap_or(0);
    let covered = match resource {
        Some(resource) => {
            [&job.allocated, &job.pending, &job.gated].iter().map(|sum| sum.get(resource)).sum()
        }
        // Pods' limits are not kept, so each pod stands for an equal part.
        None => minimum * i128::from(existing_pods(job)) / i128::from(job.min_member().max(1)),
    };
    (minimum - covered).max(0)
}

impl Quotas {
    fn edit(&mut self, namespace: &Text, edit: impl FnOnce(&mut Ledger)) {
        let ledger = self.ledgers.entry(namespace.clone()).or_default();
        edit(ledger);
        if ledger.quotas.is_empty() && ledger.pods == 0 && ledger.incomplete.is_empty() {
            self.ledgers.remove(namespace);
        }
    }

    fn count_pod(&mut self, times: i8, pod: &PodEntry) {
        self.edit(&pod.object.meta.namespace, |ledger| {
            ledger.requested.add(times, pod.request.iter());
            ledger.pods = ledger.pods.wrapping_add_signed(times.into());
        });
    }

    /// Takes in a change of a job or of its pods.
    pub fn review_job(&mut self, id: JobId, job: &JobEntry) {
        if self.are_kept {
            let lacks_pods = existing_pods(job) < job.min_member().max(1);
            self.edit(&job.namespace, |ledger| {
                match job.group.is_some() && job.phase() == GroupPhase::Inqueue && lacks_pods {
                    true => _ = ledger.incomplete.insert(id),
                    false => _ = ledger.incomplete.remove(&id),
                }
            });
        }
    }
}

impl Snapshot {
    /// The limits of the quotas in a job's namespace, in order of quota and name.
    pub fn quota_limits(&self, id: JobId) -> Vec<QuotaLimit<'_>> {
        let Some(ledger) = self.quotas.ledgers.get(&self.jobs[id].namespace) else {
            return Vec::new();
        };
        let mut limits = Vec::new();
        for (quota, Quota { object, is_rebased }) in &ledger.quotas {
            for (name, hard) in &object.hard {
                let resource = self.counted_resource(name);
                let reported = amount(&object.used, name).unwrap_or(0);
                let seen = resource
                    .filter(|_| !object.has_scopes)
                    .map_or(0, |resource| ledger.requested.get(resource));
                let outstanding = |job: &JobId| outstanding(&self.jobs[*job], name, resource);
                limits.push(QuotaLimit {
                    quota,
                    name,
                    hard: (*hard).into(),
                    // The controller's figure lags behind the pods, but it knows of more of them.
                    used: if *is_rebased { reported + seen } else { reported.max(seen) },
                    promised: ledger
                        .incomplete
                        .iter()
                        .filter(|job| **job != id)
                        .map(outstanding)
                        .sum(),
                    asked: outstanding(&id),
                });
            }
        }
        limits
    }

    /// Stands in for the quota controller where there is none: from now on, the use of each quota
    /// follows its namespace's pods. What its status shows beyond them stays in use.
    pub fn rebase_quotas(&mut self) {
        if !std::mem::take(&mut self.quotas.has_news) {
            return;
        }
        let mut ledgers = std::mem::take(&mut self.quotas.ledgers);
        for Ledger { quotas, requested, .. } in ledgers.values_mut() {
            for quota in
                quotas.values_mut().filter(|quota| !quota.is_rebased && !quota.object.has_scopes)
            {
                quota.is_rebased = true;
                for (name, used) in &mut quota.object.used {
                    let seen =
                        self.counted_resource(name).map_or(0, |resource| requested.get(resource));
                    *used = (i128::from(*used) - seen).max(0) as i64;
                }
            }
        }
        self.quotas.ledgers = ledgers;
    }

    /// The resource whose requests a quota counts under this name.
    fn counted_resource(&self, name: &str) -> Option<ResourceId> {
        if name == "count/pods" {
            Some(PODS)
        } else {
            self.resources.find(name.strip_prefix("requests.").unwrap_or(name))
        }
    }

    /// Takes in a pod's move from `old` to its present standing.
    pub(super) fn recount_quota(&mut self, id: PodId, old: Standing) {
        let pod = &self.pods[id];
        if !self.quotas.are_kept {
            return;
        }
        if takes_quota(old) != takes_quota(pod.standing) {
            self.quotas.count_pod(if takes_quota(old) { -1 } else { 1 }, pod);
        }
        pod.job.into_iter().for_each(|job| self.quotas.review_job(job, &self.jobs[job]));
    }

    /// With `None`, removes the quota.
    pub(super) fn set_quota(
        &mut self,
        (namespace, name): (Text, Text),
        object: Option<ResourceQuota>,
    ) {
        let quotas = &mut self.quotas;
        if !std::mem::replace(&mut quotas.are_kept, true) {
            let pods = self.pods.iter().filter(|(_, pod)| takes_quota(pod.standing));
            pods.for_each(|(_, pod)| quotas.count_pod(1, pod));
            self.jobs.iter().for_each(|(id, job)| quotas.review_job(id, job));
        }
        quotas.edit(&namespace, |ledger| {
            ledger.quotas.remove(&name);
            ledger.quotas.extend(object.map(|object| (name, Quota { object, is_rebased: false })));
        });
        quotas.has_news = true;
        self.stamps.next();
        self.news.note_easing();
    }
}
