//! What the scheduler remembers of a plugin, across restarts and leaders. It is not on the head,
//! which users replace and delete.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ConfigMap;

use super::head::text;
use crate::delivery::Digest;

/// After this, a version's faults are more likely the doing of a job than of the update.
const PROBATION: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Default, PartialEq)]
pub struct Record {
    /// The last good version.
    pub good: Option<Digest>,
    /// The one before it.
    pub previous: Option<Digest>,
    /// When `good` was put in force, unless that was by rolling back.
    since: Option<Timestamp>,
    /// The revision of an offer that was rolled back, and why.
    pub barred: Option<(String, String)>,
}

impl Record {
    pub fn read(map: &ConfigMap) -> Self {
        let digest = |key| text(map, key)?.parse().ok();
        let owned = |key| text(map, key).map(String::from);
        Self {
            good: digest("good"),
            previous: digest("previous"),
            since: text(map, "since").and_then(|time| time.parse().ok()),
            barred: owned("barred").zip(owned("barred-for")),
        }
    }

    pub fn data(&self) -> BTreeMap<String, String> {
        let (barred, cause) = self.barred.clone().unzip();
        let entries = [
            ("good", self.good.as_ref().map(Digest::to_string)),
            ("previous", self.previous.as_ref().map(Digest::to_string)),
            ("since", self.since.map(|time| time.to_string())),
            ("barred", barred),
            ("barred-for", cause),
        ];
        entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
    }

    /// The versions that must stay stored.
    pub fn versions(&self) -> impl Iterator<Item = &Digest> {
        self.good.iter().chain(&self.previous)
    }

    pub fn accept(&mut self, digest: &Digest) {
        if self.good.as_ref() != Some(digest) {
            self.previous = self.good.replace(digest.clone());
            self.since = Some(Timestamp::now());
        }
        self.barred = None;
    }

    pub fn is_on_probation(&self) -> bool {
        self.since.is_some_and(|since| Timestamp::now().duration_since(since) < PROBATION)
    }

    pub fn roll_back(&mut self, revision: String, cause: String) {
        let barred = Some((revision, cause));
        *self = Self { good: self.previous.take(), barred, ..Self::default() };
    }
}
