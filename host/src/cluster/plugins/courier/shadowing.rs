//! The courier's care of a shadow.

use std::sync::PoisonError;

use super::Courier;
use crate::cluster::plugins::desk::{Errand, Noticeboard};
use crate::cluster::plugins::head::{self, Slot};
use crate::cluster::plugins::version::{Attempt, Fetcher};
use crate::delivery::Digest;
use crate::ingest::conf::PluginEntry;

/// A comparison starts over when any of this changes.
#[derive(PartialEq)]
struct Terms {
    revision: String,
    entries: Vec<PluginEntry>,
    is_in_force: bool,
    live: Option<Digest>,
}

#[derive(Default)]
pub struct Shadowing {
    pub attempt: Option<Attempt>,
    comparison: Option<(Terms, Result<Noticeboard, String>)>,
}

impl Shadowing {
    pub fn is_running(&self) -> bool {
        matches!(self.comparison, Some((_, Ok(_))))
    }

    pub fn digest(&self) -> Option<&Digest> {
        Some(&self.attempt.as_ref()?.outcome.as_ref().ok()?.digest)
    }
}

impl Courier {
    /// The shadow's digest and findings, if there is one. The error is why it is rejected.
    pub(super) fn settle_shadow(&mut self) -> Result<Option<(Digest, String)>, String> {
        let last = self.shadow.comparison.take();
        let had_one = last.is_some();
        let outcome = self.compare(last);
        if had_one && self.shadow.comparison.is_none() {
            _ = self.ask(Errand::Shadow(None));
        }
        outcome
    }

    fn compare(
        &mut self,
        last: Option<(Terms, Result<Noticeboard, String>)>,
    ) -> Result<Option<(Digest, String)>, String> {
        let head = head::only(&self.heads).ok().flatten();
        let offer = head.map_or(Ok(None), |head| head.offer(Slot::Shadow));
        let Some(offer) = offer.map_err(|error| format!("{error:#}"))? else {
            self.shadow.attempt = None;
            return Ok(None);
        };
        let terms = Terms {
            revision: offer.revision.clone(),
            entries: self.situation.entries.clone(),
            is_in_force: self.situation.is_in_force,
            live: self.running.clone(),
        };
        let fetcher =
            Fetcher { plugin: &self.plugin, supplies: &self.supplies, known: &self.known };
        let version = fetcher.attempt(offer, &mut self.shadow.attempt)?;
        self.remember(&version);
        let comparison = last.filter(|(own, _)| *own == terms).unwrap_or_else(|| {
            let board = Noticeboard::default();
            let errand = Errand::Shadow(Some((version.code.clone(), board.clone())));
            let started = self.ask(Errand::Shadow(None)).and_then(|()| self.rehearse(&version));
            (terms, started.and_then(|()| self.ask(errand)).map(|()| board))
        });
        let board = self.shadow.comparison.insert(comparison).1.clone()?;
        let findings = board.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let report = match &findings.ended {
            Some(cause) => return Err(cause.clone()),
            None if self.situation.is_in_force => findings.to_string(),
            None => "there is no live version in the conf to compare it with".into(),
        };
        Ok(Some((version.digest, report)))
    }
}
