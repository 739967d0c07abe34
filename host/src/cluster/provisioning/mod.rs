//! Holds back the binds of a decision until its volumes have been made for the chosen nodes.

mod selections;

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::binder::Binder;
use super::events::{Event, Events};
use super::sources::Key;
use crate::actions::{Placement, Scheduler};
use crate::ingest::objects::{Kind, Text, VolumeClaim};
use crate::snapshot::{JobId, NodeId, PodId, Snapshot, Stamp, Standing};
use selections::Selections;

/// The default of Volcano's `volumebinding.bindTimeoutSeconds`.
const TIMEOUT: Duration = Duration::from_secs(600);
/// A review looks at every pod that waits, and any change calls for one. So reviews get only one
/// part in this many of the time.
const SHARE: u32 = 10;
const CLAIM: Kind = Kind::PersistentVolumeClaim;

/// A decision whose pods keep their room meanwhile.
struct Waiting {
    /// Its job's serial.
    job: Stamp,
    /// It makes up a gang, so the job's later pods must not be bound before it.
    is_gang: bool,
    /// With their UIDs, because pod ids are reused.
    pods: Vec<(PodId, NodeId, Text)>,
    placements: Vec<Placement>,
    claims: Vec<Key>,
    deadline: Instant,
}

#[derive(Default)]
pub struct Provisioning {
    waiting: Vec<Waiting>,
    /// The jobs of which a gang waits.
    gangs: HashSet<Stamp>,
    pub selections: Selections,
    /// Something has changed since the last review.
    is_stale: bool,
    resting_until: Option<Instant>,
}

fn find<'a>(snapshot: &'a Snapshot, key: &Key) -> Option<&'a VolumeClaim> {
    snapshot.volumes.claim(&key.namespace, &key.name)
}

impl Provisioning {
    /// Takes a decision that cannot be bound yet, and says whether it was one.
    pub fn hold(
        &mut self,
        snapshot: &Snapshot,
        job: JobId,
        placements: &[Placement],
        now: Instant,
    ) -> bool {
        let (volumes, job, mut claims) = (&snapshot.volumes, &snapshot.jobs[job], Vec::new());
        for placement in placements {
            let pod = &snapshot.pods[placement.pod].object;
            let own =
                pod.claim_names().filter_map(|(name, _)| volumes.claim(&pod.meta.namespace, &name));
            for claim in own.filter(|claim| {
                volumes.delaying_class(claim).is_some_and(|class| class.provisioner.is_some())
            }) {
                claims.push(
                    self.selections.choose(claim, &snapshot.nodes.table[placement.node].name),
                );
            }
        }
        if claims.is_empty() && !self.gangs.contains(&job.serial) {
            return false;
        }
        let is_gang = placements.len() > 1 || (2..=job.min_member()).contains(&job.counts.ready());
        self.gangs.extend(is_gang.then_some(job.serial));
        let with_uid =
            |one: &Placement| (one.pod, one.node, snapshot.pods[one.pod].object.meta.uid.clone());
        let pods = placements.iter().map(with_uid).collect();
        self.waiting.push(Waiting {
            job: job.serial,
            is_gang,
            pods,
            placements: placements.to_vec(),
            claims,
            deadline: now + TIMEOUT,
        });
        self.is_stale = true;
        true
    }

    /// Takes in any change of the cluster.
    pub fn observe(&mut self, snapshot: &Snapshot, kind: Kind, key: &Key) {
        self.is_stale = !self.waiting.is_empty();
        if kind == CLAIM
            && let Some(claim) = find(snapshot, key)
        {
            self.selections.observe(key, claim);
        }
    }

    /// When [`Self::review`] has something to do.
    pub fn review_due(&self, now: Instant) -> Option<Instant> {
        let due =
            self.is_stale.then_some(now).or(self.waiting.first().map(|oldest| oldest.deadline));
        due.map(|due| self.resting_until.map_or(due, |end| end.max(due)))
    }

    /// Hands the decisions whose claims are all bound to the binder, and gives up those that failed.
    pub fn review(
        &mut self,
        scheduler: &mut Scheduler,
        binder: &mut Binder,
        events: &mut Events,
        now: Instant,
    ) {
        self.is_stale = false;
        self.gangs.clear();
        let mut failed_gangs: HashMap<Stamp, String> = HashMap::default();
        for decision in std::mem::take(&mut self.waiting) {
            let places = || decision.pods.iter().map(|(pod, node, _)| (*pod, *node));
            let has_devices = |snapshot: &Snapshot| {
                decision
                    .placements
                    .iter()
                    .all(|own| snapshot.has_its_devices(own.pod, own.node, own.picks))
            };
            let ready = match failed_gangs.get(&decision.job) {
                Some(why) => Err(why.clone()),
                None => self.is_ready(scheduler.snapshot(), &decision, now),
            };
            let why = match ready.map(|ready| ready && !self.gangs.contains(&decision.job)) {
                Ok(false) => {
                    self.gangs.extend(decision.is_gang.then_some(decision.job));
                    self.waiting.push(decision);
                    continue;
                }
                Ok(true)
                    if has_devices(scheduler.snapshot())
                        && scheduler.still_fits(&places().collect::<Vec<_>>()) =>
                {
                    binder.add(scheduler.snapshot(), &decision.placements);
                    continue;
                }
                Ok(true) => "the chosen nodes no longer pass the filters".into(),
                Err(why) => why,
            };
            decision.give_up(scheduler.snapshot_mut(), events, &why);
            failed_gangs.extend(decision.is_gang.then_some((decision.job, why)));
        }
        let awaited: HashSet<&Key> = self.waiting.iter().flat_map(|own| &own.claims).collect();
        self.selections.keep_only(&awaited);
        self.resting_until = Some(now + now.elapsed() * SHARE);
    }

    /// An error says why the decision must be given up.
    fn is_ready(
        &self,
        snapshot: &Snapshot,
        decision: &Waiting,
        now: Instant,
    ) -> Result<bool, String> {
        let has_node = |(pod, node, _): &(PodId, NodeId, Text)| {
            snapshot.pods[*pod].standing == Standing::Placed(*node)
                && snapshot.nodes.present.contains(*node)
        };
        if !decision.pods.iter().all(|pod| is_unbound(snapshot, pod) && has_node(pod)) {
            return Err("a pod or a node of the gang has gone".into());
        }
        let mut is_ready = true;
        for key in &decision.claims {
            let claim = find(snapshot, key).filter(|claim| !claim.meta.deleting);
            let fault = match claim {
                Some(claim) if snapshot.volumes.volume_of(claim).is_some() => continue,
                None => "has been deleted".into(),
                _ if self.selections.is_refused(key) => {
                    "could not be provisioned for the chosen node".into()
                }
                _ if now >= decision.deadline => format!("was not bound within {TIMEOUT:?}"),
                _ => {
                    is_ready = false;
                    continue;
                }
            };
            return Err(format!("claim {} {fault}", key.name));
        }
        Ok(is_ready)
    }
}

/// Whether the pod is still the same one, and shows no node.
fn is_unbound(snapshot: &Snapshot, (pod, _, uid): &(PodId, NodeId, Text)) -> bool {
    snapshot
        .pods
        .get(*pod)
        .is_some_and(|pod| pod.object.meta.uid == *uid && pod.object.node.is_none())
}

impl Waiting {
    fn give_up(&self, snapshot: &mut Snapshot, events: &mut Events, why: &str) {
        for pod in &self.pods {
            if is_unbound(snapshot, pod) {
                let (key, uid) = (Key::of(&snapshot.pods[pod.0].object.meta), pod.2.clone());
                let message = format!("{why}; the pod will be placed again");
                tracing::info!(pod = %key, "{message}");
                let reason = "FailedScheduling";
                events.record(Event {
                    kind: Kind::Pod,
                    key,
                    uid,
                    is_warning: true,
                    reason,
                    message,
                });
                snapshot.forget_bind(pod.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ingest::manifest::parse_unshared;

    #[test]
    fn a_claim_that_stays_unbound_ends_the_wait_at_its_deadline() {
        let mut snapshot = Snapshot::default();
        let claim = json!({"metadata": {"name": "data"}}).to_string();
        snapshot.apply(parse_unshared(CLAIM, claim.as_bytes()).unwrap());
        let (claims, deadline) = (vec![Key::new("default", "data")], Instant::now() + TIMEOUT);
        let decision = Waiting {
            job: 0,
            is_gang: true,
            pods: Vec::new(),
            placements: Vec::new(),
            claims,
            deadline,
        };
        let is_ready = |now| Provisioning::default().is_ready(&snapshot, &decision, now);
        assert_eq!(is_ready(deadline - Duration::from_secs(1)), Ok(false));
        assert_eq!(is_ready(deadline), Err("claim data was not bound within 600s".into()));
    }
}
