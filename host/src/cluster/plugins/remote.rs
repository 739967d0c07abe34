//! What `scoria plugin` does to a cluster. Each change is one write to the plugin's head.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use http::StatusCode;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use tokio::runtime::Runtime;

use super::head::{self, Head, LABEL, PULL_SECRET, Slot};
use super::shelf::{Shelf, labelled, slug};
use super::version::Origin;
use crate::cluster::Access;
use crate::cluster::api::{Api, Fence, Permit};
use crate::delivery::{Digest, Reference};

const POLL: Duration = Duration::from_millis(50);
/// How long a scheduler is given to show that it has seen a change.
const NOTICE_TIME: Duration = Duration::from_secs(5);
/// And to answer, once it has.
const ANSWER_TIME: Duration = Duration::from_secs(300);
/// Younger chunks may belong to a push that is under way.
const UPLOAD_TIME: SignedDuration = SignedDuration::from_mins(10);
const MOST_CONFLICTS: usize = 20;

/// What can be pushed.
pub enum Parcel {
    /// A component's bytes.
    Component(Vec<u8>),
    /// One that is stored already, with the name of the Secret to pull it with.
    Stored(Reference, Option<String>),
}

/// What came of a change.
pub enum Answer {
    /// The scheduler's status.
    Accepted(String),
    /// The same, when it starts with `rejected`.
    Rejected(String),
    /// It is stored, and no scheduler has answered.
    Unanswered,
    /// Nothing was changed, for this reason.
    Refused(&'static str),
}

/// One plugin of a cluster.
pub struct Row {
    /// Its name.
    pub plugin: String,
    /// The last good version.
    pub good: Option<Digest>,
    /// The one before that.
    pub previous: Option<Digest>,
    /// The scheduler's answer, or why there is none.
    pub status: String,
}

/// A cluster's plugins.
pub struct Remote {
    shelf: Shelf,
    _io: Runtime,
}

impl Remote {
    /// Reaches the scheduler's namespace.
    pub fn connect(access: &Access) -> Result<Self> {
        let io =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let api = io.block_on(async {
            anyhow::Ok(Api::new(access.config().await?, Fence::new(Permit::Always))?)
        })?;
        Ok(Self {
            shelf: Shelf { api, io: io.handle().clone(), namespace: access.namespace() },
            _io: io,
        })
    }

    /// Offers a version, to run or to shadow the one that does.
    pub fn push(&self, plugin: &str, parcel: Parcel, as_shadow: bool) -> Result<Answer> {
        let (reference, secret) = match parcel {
            Parcel::Stored(reference, secret) => (reference, secret),
            Parcel::Component(wasm) => {
                let digest = Digest::of(&wasm);
                self.shelf.store(plugin, &digest, &wasm).context("cannot store its chunks")?;
                (Reference::Chunks(digest), None)
            }
        };
        self.change(plugin, |head| {
            head.point(Slot::Shadow, as_shadow.then_some(&reference));
            if !as_shadow {
                head.point(Slot::Live, Some(&reference));
            }
            let secret = secret.clone().map(|name| (PULL_SECRET.into(), name));
            head.0.data.get_or_insert_default().extend(secret);
            Ok(None)
        })
    }

    /// Makes the shadow the live version.
    pub fn promote(&self, plugin: &str) -> Result<Answer> {
        self.change(plugin, |head| {
            let Some(shadow) = head.reference(Slot::Shadow)? else {
                return Ok(Some("it has no shadow; `scoria plugin push --shadow` starts one"));
            };
            head.point(Slot::Live, Some(&shadow));
            head.point(Slot::Shadow, None);
            Ok(None)
        })
    }

    /// Undoes the last push: ends a shadow, withdraws an update that is not in force, or else goes
    /// back to the previous good version.
    pub fn roll_back(&self, plugin: &str) -> Result<Answer> {
        self.change(plugin, |head| {
            if head.has_shadow() {
                head.point(Slot::Shadow, None);
                return Ok(None);
            }
            let record = self.shelf.record(plugin)?;
            let is_in_force = head.status().is_some_and(|status| status.starts_with("loaded"));
            let Some(target) = (if is_in_force { record.previous } else { record.good }) else {
                return Ok(Some("it has no earlier good version"));
            };
            head.point(Slot::Live, Some(&Reference::Chunks(target)));
            Ok(None)
        })
    }

    /// Deletes a plugin's heads. The scheduler clears the good versions once no conf needs them.
    pub fn remove(&self, plugin: &str) -> Result<Answer> {
        let heads = self.shelf.heads(Some(plugin))?;
        heads.iter().try_for_each(|head| self.shelf.delete(&head.0.name_any()))?;
        self.clear_chunks(plugin, &heads)?;
        Ok(match (heads.is_empty(), self.shelf.record(plugin)?.good) {
            (true, _) => Answer::Refused("no ConfigMap supplies it"),
            (_, None) => Answer::Accepted("removed".into()),
            (_, Some(good)) => Answer::Accepted(format!(
                "removed; {good:#} stays in force for as long as the conf names it and \
                 nothing else has its name"
            )),
        })
    }

    /// Every plugin that has a head or a record, by name.
    pub fn list(&self) -> Result<Vec<Row>> {
        let (heads, mut records) = (self.shelf.heads(None)?, self.shelf.records()?);
        let name_of = |head: &Head| head.0.labels().get(LABEL).cloned().unwrap_or_default();
        let names: BTreeSet<_> = heads.iter().map(name_of).chain(records.keys().cloned()).collect();
        let row = |plugin: String| {
            let status = match heads.iter().find(|head| name_of(head) == plugin) {
                Some(head) => head.status().unwrap_or("no scheduler has answered yet"),
                None => "kept: no ConfigMap supplies it",
            };
            let record = records.remove(&plugin).unwrap_or_default();
            Row { plugin, good: record.good, previous: record.previous, status: status.into() }
        };
        Ok(names.into_iter().map(row).collect())
    }

    /// Each plugin's last good version, which is the one that the scheduler runs. For one that no
    /// scheduler has seen yet, the version on offer, unless that is in a registry.
    pub fn download(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let mut found = BTreeMap::new();
        for (plugin, record) in self.shelf.records()? {
            if let Some(good) = record.good {
                found.insert(plugin.clone(), self.shelf.fetch(&plugin, &good)?);
            }
        }
        for head in self.shelf.heads(None)? {
            let plugin = head.0.labels().get(LABEL).cloned().unwrap_or_default();
            if found.contains_key(&plugin) || head.is_rejected() {
                continue;
            }
            let wasm = match head.offer(Slot::Live).ok().flatten().map(|offer| offer.origin) {
                Some(Origin::Inline(wasm)) => wasm,
                Some(Origin::Stored(Reference::Chunks(digest), _)) => {
                    self.shelf.fetch(&plugin, &digest)?
                }
                _ => continue,
            };
            found.insert(plugin, wasm);
        }
        Ok(found.into_iter().collect())
    }

    /// Edits the head, or makes one, and waits for the answer. `edit` may give a reason not to.
    fn change(
        &self,
        plugin: &str,
        edit: impl Fn(&mut Head) -> Result<Option<&'static str>>,
    ) -> Result<Answer> {
        for _ in 0..MOST_CONFLICTS {
            let before = self.shelf.heads(Some(plugin))?;
            let found = head::only(&before)?.map(|head| head.0.clone());
            let mut head = Head(found.unwrap_or_else(|| labelled(slug(plugin), LABEL, plugin)));
            if let Some(reason) = edit(&mut head)? {
                let is_unknown = before.is_empty() && self.shelf.record(plugin)?.good.is_none();
                let unknown = "the scheduler's namespace has no such plugin";
                return Ok(Answer::Refused(if is_unknown { unknown } else { reason }));
            }
            if head.is_empty() {
                // It held only a shadow, which has ended.
                return self.remove(plugin);
            }
            match self.shelf.save(&head.0) {
                Err(failure) if failure.is_outdated() && !before.is_empty() => {}
                Err(failure) if failure.is(StatusCode::CONFLICT) => {
                    bail!("the ConfigMap {} exists, and is not this plugin's", slug(plugin))
                }
                saved => {
                    let answer = self.await_answer(&Head(saved?))?;
                    self.clear_chunks(plugin, &before).context("cannot clear old chunks")?;
                    return Ok(answer);
                }
            }
        }
        bail!("its ConfigMap keeps changing")
    }

    fn await_answer(&self, written: &Head) -> Result<Answer> {
        let (began, path) = (Instant::now(), format!("configmaps/{}", written.0.name_any()));
        loop {
            std::thread::sleep(POLL.max(began.elapsed() / 20));
            let found =
                self.shelf.find(&path)?.map(Head).filter(|own| own.0.data == written.0.data);
            let head = found.context("someone else has changed it meanwhile")?;
            let patience = if head.is_being_checked() { ANSWER_TIME } else { NOTICE_TIME };
            return Ok(match head.status() {
                Some(status) if head.is_rejected() => Answer::Rejected(status.into()),
                Some(status) => Answer::Accepted(status.into()),
                None if began.elapsed() < patience => continue,
                None => Answer::Unanswered,
            });
        }
    }

    /// Deletes the chunks that nothing needs, if they are old or were those of the `former` heads.
    fn clear_chunks(&self, plugin: &str, former: &[Head]) -> Result<()> {
        let (heads, record) = (self.shelf.heads(Some(plugin))?, self.shelf.record(plugin)?);
        Ok(self.shelf.clear_chunks(plugin, |digest, created| {
            let is_in = |heads: &[Head]| heads.iter().any(|head| head.points_to(digest));
            let is_needed = is_in(&heads) || record.versions().any(|kept| kept == digest);
            !is_needed && (is_in(former) || Timestamp::now().duration_since(created) > UPLOAD_TIME)
        })?)
    }
}
