//! From an offer to a compiled version.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::courier::Supplies;
use super::registry;
use crate::cluster::api::back_off;
use crate::delivery::{Digest, Reference};
use crate::sandbox::{Compiled, read_component};

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// One compiler at a time, since each may take gigabytes.
static COMPILING: Mutex<()> = Mutex::new(());

/// A version that someone wants run.
pub struct Offer {
    /// It differs whenever the offer is made anew, even of the same component.
    pub revision: String,
    pub origin: Origin,
}

pub enum Origin {
    Inline(Vec<u8>),
    /// With the name of a pull secret.
    Stored(Reference, Option<String>),
    File(PathBuf),
}

#[derive(Clone)]
pub struct Version {
    pub digest: Digest,
    pub code: Compiled,
    /// Its bytes, unless they came from chunks.
    pub unstored: Option<Arc<[u8]>>,
}

/// What came of an offer.
pub struct Attempt {
    revision: String,
    pub outcome: Result<Version, String>,
    /// A missing chunk may yet come, and a registry come back. What does not compile never will.
    pub retry_at: Option<Instant>,
    failures: u32,
}

impl Offer {
    fn of_stored(digest: &Digest) -> Self {
        let origin = Origin::Stored(Reference::Chunks(digest.clone()), None);
        Self { revision: digest.to_string(), origin }
    }
}

/// Gets the versions of one plugin.
pub struct Fetcher<'a> {
    pub plugin: &'a str,
    pub supplies: &'a Supplies,
    /// Versions that need not be compiled again.
    pub known: &'a [Version],
}

impl Fetcher<'_> {
    /// Leaves what comes of `offer` in `last`. That is kept if it is of this offer, and still stands.
    pub fn attempt(&self, offer: Offer, last: &mut Option<Attempt>) -> Result<Version, String> {
        let same = last.as_ref().filter(|last| last.revision == offer.revision);
        if let Some(last) = same.filter(|last| last.retry_at.is_none_or(|at| at > Instant::now())) {
            return last.outcome.clone();
        }
        let failures = same.map_or(0, |last| last.failures + 1);
        let (outcome, retry_at) = match self.obtain(offer.origin) {
            Ok(compiled) => (compiled, None),
            Err(error) => {
                let pause = back_off(failures + 4, LONGEST_PAUSE);
                (Err(format!("{error:#}")), Some(Instant::now() + pause))
            }
        };
        last.insert(Attempt { revision: offer.revision, outcome, retry_at, failures })
            .outcome
            .clone()
    }

    fn known(&self, digest: &Digest) -> Option<&Version> {
        self.known.iter().find(|version| version.digest == *digest)
    }

    /// The outer error is a failure to fetch, and the inner one to compile.
    fn obtain(&self, origin: Origin) -> Result<Result<Version, String>> {
        let shelf = &self.supplies.shelf;
        let wasm = match origin {
            Origin::Stored(Reference::Chunks(digest), _) => {
                // Fetched even if it is known, or a restart would be the first to find a bad chunk.
                let wasm = shelf.fetch(self.plugin, &digest)?;
                let code = self.compile(&digest, &wasm);
                return Ok(code.map(|code| Version { digest, code, unstored: None }));
            }
            Origin::Stored(Reference::Artifact(artifact), secret) => {
                registry::pull(shelf, &artifact, secret.as_deref())?
            }
            Origin::Inline(wasm) => wasm,
            Origin::File(path) => read_component(&path)?,
        };
        let digest = Digest::of(&wasm);
        let code = self.compile(&digest, &wasm);
        Ok(code.map(|code| Version { digest, code, unstored: Some(wasm.into()) }))
    }

    fn compile(&self, digest: &Digest, wasm: &[u8]) -> Result<Compiled, String> {
        if let Some(version) = self.known(digest) {
            return Ok(version.code.clone());
        }
        let _turn = COMPILING.lock().unwrap_or_else(PoisonError::into_inner);
        Compiled::new(self.plugin, wasm, &self.supplies.compiler).map_err(|error| error.message)
    }

    /// A version that the record names.
    pub fn recall(&self, digest: &Digest, last: &mut Option<Attempt>) -> Result<Version, String> {
        self.known(digest).cloned().map_or_else(|| self.attempt(Offer::of_stored(digest), last), Ok)
    }
}
