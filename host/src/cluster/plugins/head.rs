//! The one ConfigMap that carries a plugin's label. Its keys are a promise to users, and
//! `docs/delivery.md` lists them.

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::PartialObjectMeta;

use super::version::{Offer, Origin};
use crate::delivery::{Digest, Reference};

pub const LABEL: &str = "scoria.sh/plugin";
pub const STATUS: &str = "scoria.sh/status";
/// Present from when a scheduler has seen a new version until it answers.
pub const CHECKING: &str = "scoria.sh/checking";
pub const PULL_SECRET: &str = "pull-secret";
pub const FORMAT: (&str, &str) = ("format", "1");
const INLINE: &str = "plugin.wasm";

/// Which of a plugin's two versions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Live,
    Shadow,
}

impl Slot {
    /// The keys of its reference, and of the time that makes each push a new offer.
    fn keys(self) -> [&'static str; 2] {
        match self {
            Self::Live => ["source", "source-at"],
            Self::Shadow => ["shadow", "shadow-at"],
        }
    }
}

/// A head as a watch shows it. Its content is decoded later, off the thread that does all I/O.
#[derive(Clone, PartialEq)]
pub struct Posting {
    pub plugin: String,
    json: Bytes,
}

impl Posting {
    pub fn read(json: &[u8]) -> Self {
        let header: PartialObjectMeta<ConfigMap> = serde_json::from_slice(json).unwrap_or_default();
        let plugin = header.labels().get(LABEL).cloned().unwrap_or_default();
        Self { plugin, json: Bytes::copy_from_slice(json) }
    }

    pub(super) fn head(&self) -> Head {
        Head(serde_json::from_slice(&self.json).unwrap_or_default())
    }
}

pub struct Head(pub ConfigMap);

pub fn text<'a>(map: &'a ConfigMap, key: &str) -> Option<&'a str> {
    map.data.as_ref()?.get(key).map(|value| value.trim())
}

pub fn bytes<'a>(map: &'a ConfigMap, key: &str) -> Option<&'a [u8]> {
    // kubectl files whatever happens to be valid UTF-8 under `data`.
    let as_text = || Some(map.data.as_ref()?.get(key)?.as_bytes());
    map.binary_data.as_ref().and_then(|data| Some(&*data.get(key)?.0)).or_else(as_text)
}

pub fn check_format(map: &ConfigMap) -> Result<()> {
    let (key, known) = FORMAT;
    let found = text(map, key).unwrap_or(known);
    ensure!(found == known, "it is stored in format {found:?}, and this Scoria reads {known}");
    Ok(())
}

/// The head, if there is one. There must not be more.
pub fn only(heads: &[Head]) -> Result<Option<&Head>> {
    let names = || heads.iter().map(|head| head.0.name_any()).collect::<Vec<_>>().join(", ");
    ensure!(heads.len() < 2, "more than one ConfigMap has its label: {}", names());
    Ok(heads.first())
}

impl Head {
    pub fn status(&self) -> Option<&str> {
        self.0.annotations().get(STATUS).map(String::as_str)
    }

    pub fn is_rejected(&self) -> bool {
        self.status().is_some_and(|status| status.starts_with("rejected"))
    }

    pub fn is_being_checked(&self) -> bool {
        self.0.annotations().contains_key(CHECKING)
    }

    pub fn reference(&self, slot: Slot) -> Result<Option<Reference>> {
        let [key, _] = slot.keys();
        let parse = |text: &str| text.parse().with_context(|| format!("its key {key:?}"));
        text(&self.0, key).map(parse).transpose()
    }

    /// Whether it points to the chunks of this digest.
    pub fn points_to(&self, digest: &Digest) -> bool {
        [Slot::Live, Slot::Shadow].into_iter().any(
            |slot| matches!(self.reference(slot), Ok(Some(Reference::Chunks(own))) if own == *digest),
        )
    }

    pub fn has_shadow(&self) -> bool {
        text(&self.0, Slot::Shadow.keys()[0]).is_some()
    }

    /// Whether it has no version in any form.
    pub fn is_empty(&self) -> bool {
        let keys = [INLINE, Slot::Live.keys()[0], Slot::Shadow.keys()[0]];
        keys.into_iter().all(|key| bytes(&self.0, key).is_none())
    }

    /// What it asks the scheduler to run.
    pub fn offer(&self, slot: Slot) -> Result<Option<Offer>> {
        let uid = self.0.uid().unwrap_or_default();
        if let Some(wasm) = bytes(&self.0, INLINE).filter(|_| slot == Slot::Live) {
            let revision = format!("{uid} {}", Digest::of(wasm));
            return Ok(Some(Offer { revision, origin: Origin::Inline(wasm.into()) }));
        }
        if slot == Slot::Shadow && !self.has_shadow() {
            return Ok(None);
        }
        check_format(&self.0)?;
        let secret = text(&self.0, PULL_SECRET).map(String::from);
        match self.reference(slot)? {
            Some(reference) => {
                let at = text(&self.0, slot.keys()[1]).unwrap_or_default();
                let revision = format!("{uid} {reference} {at}");
                Ok(Some(Offer { revision, origin: Origin::Stored(reference, secret) }))
            }
            None if self.has_shadow() => Ok(None),
            None => bail!(
                "its ConfigMap has no key {INLINE:?} or \"source\"; \
                 use --from-file={INLINE}=FILE, or `scoria plugin push`"
            ),
        }
    }

    /// Fills or empties a slot, and forgets the scheduler's last answer.
    pub fn point(&mut self, slot: Slot, reference: Option<&Reference>) {
        self.0.annotations_mut().retain(|key, _| key != STATUS && key != CHECKING);
        let (data, [key, time]) = (self.0.data.get_or_insert_default(), slot.keys());
        data.retain(|own, _| own != key && own != time);
        data.insert(FORMAT.0.into(), FORMAT.1.into());
        if let Some(reference) = reference {
            data.insert(key.into(), reference.to_string());
            data.insert(time.into(), Timestamp::now().to_string());
        }
        if slot == Slot::Live {
            data.remove(INLINE);
            self.0.binary_data.get_or_insert_default().remove(INLINE);
        }
    }
}
