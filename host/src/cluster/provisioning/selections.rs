//! Tells provisioners, by an annotation on each claim, which node to make its volume for.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::CLAIM;
use crate::cluster::api::{Failure, body};
use crate::cluster::mirror::Mirror;
use crate::cluster::outbox::{Call, Purpose, Write};
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::{SELECTED_NODE, Text, VolumeClaim};

const RETRY: Duration = Duration::from_secs(1);

/// How far the choice of a node for one claim has come.
enum Selection {
    Wanted(Text),
    Shown,
    /// The provisioner has taken the annotation off again.
    Refused,
}

#[derive(Default)]
pub struct Selections {
    by_claim: HashMap<Key, Selection>,
    unwritten: VecDeque<Key>,
    resting: VecDeque<(Instant, Key)>,
}

impl Selections {
    /// A claim that pods share is made for the first one's node.
    pub fn choose(&mut self, claim: &VolumeClaim, node: &Text) -> Key {
        let key = Key::of(&claim.meta);
        self.by_claim.entry(key.clone()).or_insert_with(|| match claim.selected_node() {
            Some(_) => Selection::Shown,
            None => {
                self.unwritten.push_back(key.clone());
                Selection::Wanted(node.clone())
            }
        });
        key
    }

    pub fn observe(&mut self, key: &Key, claim: &VolumeClaim) {
        let Some(selection) = self.by_claim.get_mut(key) else { return };
        match (&selection, claim.selected_node()) {
            (Selection::Wanted(_), Some(_)) => *selection = Selection::Shown,
            (Selection::Wanted(_), None) => self.unwritten.push_back(key.clone()),
            (Selection::Shown, None) if claim.volume.is_empty() => *selection = Selection::Refused,
            _ => {}
        }
    }

    pub fn is_refused(&self, key: &Key) -> bool {
        matches!(self.by_claim.get(key), Some(Selection::Refused))
    }

    pub fn keep_only(&mut self, claims: &HashSet<&Key>) {
        self.by_claim.retain(|key, _| claims.contains(key));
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
            if let Some(Selection::Wanted(node)) = self.by_claim.get(&key)
                && let Some(document) = mirror.document(CLAIM, &key).filter(|own| !own.is_spent)
                && let Ok(mut claim) = serde_json::from_slice::<Value>(&document.json)
            {
                document.is_spent = true;
                claim["metadata"]["annotations"][SELECTED_NODE] = node.as_str().into();
                let call = Call::Put(Resource::of(CLAIM).path(&key), body(&claim));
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
}
