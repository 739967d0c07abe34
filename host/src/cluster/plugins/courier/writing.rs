//! What the leader's courier writes: the record, copies of good versions, and its answer.

use kube::ResourceExt;

use super::Courier;
use crate::cluster::api::Failure;
use crate::cluster::plugins::head::{CHECKING, Head, STATUS};
use crate::cluster::plugins::shelf::Shelf;
use crate::delivery::Digest;
use crate::ingest::manifest::Printable;

impl Courier {
    fn may_write(&self) -> bool {
        self.situation.leads && !self.supplies.is_dry_run
    }

    /// Lets whoever pushed know that an answer is coming.
    pub(super) fn acknowledge(&mut self) {
        if self.may_write() {
            let is_new = |head: &&mut Head| head.status().is_none() && !head.is_being_checked();
            for head in self.heads.iter_mut().filter(is_new) {
                // The answer matters, and this does not.
                _ = annotate(&self.supplies.shelf, head, CHECKING, "true");
            }
        }
    }

    pub(super) fn publish(
        &mut self,
        live: Result<(), String>,
        shadow: Result<Option<(Digest, String)>, String>,
    ) -> Result<(), Failure> {
        let (headline, details) = self.describe(live, shadow);
        let headline = Printable(&headline).to_string();
        let has_news = !self.heads.is_empty() || self.running.is_some() || self.offered.is_some();
        if std::mem::replace(&mut self.logged, headline.clone()) != headline && has_news {
            match headline.starts_with("rejected") {
                true => tracing::warn!(plugin = self.plugin, "{headline}{}", Printable(&details)),
                false => tracing::info!(plugin = self.plugin, "{headline}{}", Printable(&details)),
            }
        }
        if !self.may_write() {
            return Ok(());
        }
        // First, so that `loaded` means that the version will outlast this process.
        let kept = self.keep();
        let mut status = format!("{headline}{}", Printable(&details));
        if let Err(failure) = &kept {
            status += &format!("; cannot keep a copy of it: {failure}");
        }
        let shelf = &self.supplies.shelf;
        for head in self.heads.iter_mut().filter(|head| head.status() != Some(&status)) {
            let is_news = head.status().is_none_or(|old| !old.starts_with(&headline));
            match annotate(shelf, head, STATUS, &status) {
                // Events are best effort.
                Ok(()) if is_news => _ = shelf.announce(head),
                Err(failure) if !failure.is_outdated() => return Err(failure),
                _ => {}
            }
        }
        kept
    }

    /// The status in two parts. A change in the first is worth an Event.
    fn describe(
        &self,
        live: Result<(), String>,
        shadow: Result<Option<(Digest, String)>, String>,
    ) -> (String, String) {
        let plugin = &self.plugin;
        let running = match &self.running {
            Some(digest) => format!("{digest:#} stays in force"),
            None if self.supplies.library.has(plugin) => {
                "the built-in version stays in force".into()
            }
            None => "no version is in force".into(),
        };
        let also =
            live.as_ref().err().map(|cause| format!("; the live version is rejected: {cause}"));
        let (headline, details) = match (shadow, live, &self.running) {
            (Ok(Some((digest, findings))), ..) => {
                (format!("shadow {digest:#}"), format!(": {findings}{}", also.unwrap_or_default()))
            }
            (Err(cause), ..) => (
                format!("rejected: the shadow of plugin {plugin:?}: {cause}"),
                also.unwrap_or_default(),
            ),
            (_, Err(cause), _) => (format!("rejected: plugin {plugin:?}: {cause}"), String::new()),
            (_, Ok(()), None) => return ("withdrawn".into(), String::new()),
            (_, Ok(()), Some(digest)) => {
                let note = match &self.offered {
                    None => "; it is no longer supplied, and stays while the conf names it",
                    Some(_) if self.situation.entries.is_empty() => {
                        "; no tier of the conf names it"
                    }
                    Some(_) => "",
                };
                return (format!("loaded {digest:#}{note}"), String::new());
            }
        };
        (headline, format!("{details}; {running}"))
    }

    /// Saves the record, after the versions that it names and before clearing those that it drops.
    fn keep(&mut self) -> Result<(), Failure> {
        let (shelf, plugin) = (&self.supplies.shelf, &*self.plugin);
        if self.record == self.saved {
            return Ok(());
        }
        let is_in =
            |record: &super::Record, digest: &Digest| record.versions().any(|own| own == digest);
        for version in &self.known {
            if let Some(wasm) = &version.unstored
                && is_in(&self.record, &version.digest)
                && !is_in(&self.saved, &version.digest)
            {
                shelf.store(plugin, &version.digest, wasm)?;
            }
        }
        shelf.save_record(plugin, &self.record)?;
        let before = std::mem::replace(&mut self.saved, self.record.clone());
        let is_spent = |digest: &Digest| {
            is_in(&before, digest)
                && !is_in(&self.record, digest)
                && !self.heads.iter().any(|head| head.points_to(digest))
        };
        if before.versions().any(is_spent) {
            shelf.clear_chunks(plugin, |digest, _| is_spent(digest))?;
        }
        Ok(())
    }
}

/// The write fails if the head has changed, so an answer never lands on another version.
fn annotate(shelf: &Shelf, head: &mut Head, key: &str, value: &str) -> Result<(), Failure> {
    let mut map = head.0.clone();
    map.annotations_mut().remove(CHECKING);
    map.annotations_mut().insert(key.into(), value.into());
    head.0 = shelf.save(&map)?;
    Ok(())
}
