//! Holds back the binds of a decision until its volumes have been made for the chosen nodes.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::api::Failure;
use super::binder::Binder;
use super::events::{Event, Events};
use super::mirror::Mirror;
use super::outbox::{Call, Purpose, Write};
use super::sources::{Key, Resource};
use crate::actions::{Placement, Scheduler};
use crate::ingest::objects::{Kind, SELECTED_NODE, Text, VolumeClaim};
use crate::snapshot::{JobId, NodeId, PodId, Snapshot, Stamp, Standing};

/// The default of Volcano's `volumebinding.bindTimeoutSeconds`.
const TIMEOUT: Duration = Duration::from_secs(600);
const RETRY: Duration = Duration::from_secs(1);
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

/// How far the choice of a node for one claim has come.
enum Selection {
    Wanted(Text),
    Shown,
    /// The provisioner has taken the annotation off again.
    Refused,
}

#[derive(Default)]
pub struct Provisioning {
    waiting: Vec<Waiting>,
    /// The jobs of which a gang waits.
    gangs: HashSet<Stamp>,
    selections: HashMap<Key, Selection>,
    unwritten: VecDeque<Key>,
    resting: VecDeque<(Instant, Key)>,
    /// Something has changed since the last review.
    is_stale: bool,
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
                let key = Key::of(&claim.meta);
                // A claim that pods share is made for the first one's node.
                self.selections.entry(key.clone()).or_insert_with(|| match claim.selected_node() {
                    Some(_) => Selection::Shown,
                    None => {
                        self.unwritten.push_back(key.clone());
                        Selection::Wanted(snapshot.nodes.table[placement.node].name.clone())
                    }
                });
                claims.push(key);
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
            && let Some(selection) = self.selections.get_mut(key)
            && let Some(claim) = find(snapshot, key)
        {
            match (&selection, claim.selected_node()) {
                (Selection::Wanted(_), Some(_)) => *selection = Selection::Shown,
                (Selection::Wanted(_), None) => self.unwritten.push_back(key.clone()),
                (Selection::Shown, None) if claim.volume.is_empty() => {
                    *selection = Selection::Refused
                }
                _ => {}
            }
        }
    }

    /// When [`Self::next`] may have a write.
    pub fn write_due(&self, now: Instant) -> Option<Instant> {
        (!self.unwritten.is_empty())
            .then_some(now)
            .or(self.resting.front().map(|(until, _)| *until))
    }

    /// An update of a whole claim, at the version that its watch last showed.
    pub fn next(&mut self, mirror: &mut Mirror, now: Instant) -> Option<Write> {
        loop {
            let rested = self.resting.pop_front_if(|(until, _)| *until <= now).map(|(_, key)| key);
            let key = rested.or_else(|| self.unwritten.pop_front())?;
            if let Some(Selection::Wanted(node)) = self.selections.get(&key)
                && let Some(document) = mirror.document(CLAIM, &key).filter(|own| !own.is_spent)
                && let Ok(mut claim) = serde_json::from_slice::<Value>(&document.json)
            {
                document.is_spent = true;
                claim["metadata"]["annotations"][SELECTED_NODE] = node.as_str().into();
                let call = Call::Put(Resource::of(CLAIM).path(&key), claim.to_string().into());
                return Some(Write { purpose: Purpose::SelectNode(key), call });
            }
        }
    }

    /// After a conflict, the watch brings the version to write from.
    pub fn written(
        &mut self,
        mirror: &mut Mirror,
        key: Key,
        result: &Result<Bytes, Failure>,
        now: Instant,
    ) {
        if result.as_ref().is_err_and(|failure| !failure.is_outdated())
            && let Some(document) = mirror.document(CLAIM, &key)
        {
            document.is_spent = false;
            self.resting.push_back((now + RETRY, key));
        }
    }

    /// When [`Self::review`] has something to do.
    pub fn review_due(&self, now: Instant) -> Option<Instant> {
        self.is_stale.then_some(now).or(self.waiting.first().map(|oldest| oldest.deadline))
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
        self.selections.retain(|key, _| awaited.contains(key));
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
                _ if matches!(self.selections.get(key), Some(Selection::Refused)) => {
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
        assert_eq!(is_ready(deadline - RETRY), Ok(false));
        assert_eq!(is_ready(deadline), Err("claim data was not bound within 600s".into()));
    }
}
