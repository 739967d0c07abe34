//! Lists one collection, then follows its changes for ever.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use http::StatusCode;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::watch;

use super::api::{Api, Failure, back_off, within};
use super::change::{Change, Content, Header};
use super::engine::Input;
use super::sources::{Key, Presence, Source, Topic};
use crate::ingest::manifest::{List, SpecPool};

const PAGE: usize = 1000;
const WATCH_SECONDS: u32 = 60;
/// A quiet collection may send no bookmark, but its watch does end. So this much silence means a
/// dead connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(90);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How often a kind that the server does not have is asked for.
const MISSING_POLL: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow)]
    items: List<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    r#continue: String,
}

#[derive(Deserialize)]
struct Notice<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// Turns JSON into changes.
#[derive(Default)]
pub struct Reader {
    specs: SpecPool,
    wants_vitals: bool,
    wants_details: bool,
}

impl Reader {
    /// Each of the two costs another pass over every pod.
    pub fn new(for_controllers: bool, for_reports: bool) -> Self {
        Self { wants_vitals: for_controllers, wants_details: for_reports, ..Self::default() }
    }

    fn read(&mut self, topic: Topic, json: &[u8]) -> Change {
        let change = Change::read(topic, json, &mut self.specs);
        let change = if self.wants_vitals { change.with_vitals(json) } else { change };
        if self.wants_details { change.with_details(json) } else { change }
    }
}

/// Hands over a collection page by page, and returns its version; `None` if the server does not
/// have this optional kind.
pub async fn list(
    api: &Api,
    source: &Source,
    reader: &mut Reader,
    mut take: impl FnMut(Vec<Change>),
) -> Result<Option<String>, Failure> {
    let mut read = |item: &&RawValue| reader.read(source.topic, item.get().as_bytes());
    pages(api, source, |page| take(page.iter().map(&mut read).collect())).await
}

/// The same, with each object as its JSON.
pub async fn pages(
    api: &Api,
    source: &Source,
    mut take: impl FnMut(&[&RawValue]),
) -> Result<Option<String>, Failure> {
    let is_foreign = matches!(source.presence, Presence::Foreign(_));
    if let Presence::Foreign(group) = source.presence {
        match api.get(group.into()).await {
            Err(failure) if failure.is(StatusCode::NOT_FOUND) => return Ok(None),
            found => _ = found?,
        }
    }
    let mut token = String::new();
    loop {
        // The token is URL-safe base64.
        let body = match api.get(format!("{}limit={PAGE}&continue={token}", source.query)).await {
            Err(failure) if is_foreign && failure.is(StatusCode::FORBIDDEN) => {
                tracing::debug!(kind = source.name, "left out: {failure}");
                return Ok(None);
            }
            Err(failure)
                if source.presence != Presence::Required && failure.is(StatusCode::NOT_FOUND) =>
            {
                return Ok(None);
            }
            body => body?,
        };
        let page: Page = serde_json::from_slice(&body).map_err(Failure::silence)?;
        take(&page.items);
        token = page.metadata.r#continue;
        if token.is_empty() {
            return Ok(Some(page.metadata.resource_version));
        }
    }
}

/// Tells the engine of a collection's changes, and whether it has heard them all.
pub struct Watcher {
    api: Api,
    source: Source,
    engine: Sender<Input>,
    reader: Reader,
    /// The objects that the engine has been told of.
    known: HashSet<Key>,
    /// Where a watch would resume. `None` calls for a list.
    version: Option<String>,
    is_missing: bool,
    /// The engine must hear all that has happened up to now before it goes on.
    must_catch_up: bool,
    failures: u32,
}

impl Watcher {
    pub fn new(api: Api, source: Source, engine: Sender<Input>, reader: Reader) -> Self {
        Self {
            api,
            source,
            engine,
            reader,
            known: HashSet::default(),
            version: None,
            is_missing: false,
            must_catch_up: false,
            failures: 0,
        }
    }

    /// After each signal on `catch_up`, it reports anew when it is current.
    pub async fn run(mut self, mut catch_up: watch::Receiver<()>) {
        loop {
            tokio::select! {
                biased;
                Ok(()) = catch_up.changed() => self.must_catch_up = true,
                () = self.step() => {}
            }
        }
    }

    async fn step(&mut self) {
        let outcome = match self.version.clone() {
            None => self.relist().await,
            Some(version) => self.follow(&version).await,
        };
        let Err(failure) = outcome else { return };
        self.report(false);
        self.must_catch_up = true;
        if failure.is(StatusCode::GONE) || failure.is(StatusCode::NOT_FOUND) {
            self.version = None;
            tracing::info!(kind = self.source.name, "listing again: {failure}");
        } else if self.failures.is_multiple_of(16) {
            let outcome = match self.source.topic {
                Topic::Controllers(_) => "no Job is run",
                Topic::Reports(_) => "the job reports wait",
                _ => "nothing is scheduled",
            };
            tracing::warn!(
                kind = self.source.name,
                "cannot list or watch, so {outcome}: {failure}"
            );
        }
        let pause = failure.retry_after().unwrap_or(back_off(self.failures, LONGEST_PAUSE));
        self.failures += 1;
        tokio::time::sleep(pause).await;
    }

    async fn relist(&mut self) -> Result<(), Failure> {
        let mut vanished = self.known.clone();
        let take = |changes: Vec<Change>| {
            for change in &changes {
                vanished.remove(&change.key);
                self.known.insert(change.key.clone());
            }
            _ = self.engine.send(Input::Changes(changes));
        };
        self.version = list(&self.api, &self.source, &mut self.reader, take).await?;
        self.tell(vanished.into_iter().map(|key| Change::gone(self.source.topic, key)).collect());
        let was_missing = std::mem::replace(&mut self.is_missing, self.version.is_none());
        self.must_catch_up = false;
        self.report(true);
        if self.is_missing {
            if !was_missing && self.source.presence == Presence::Expected {
                let kind = self.source.name;
                tracing::warn!(kind, "its CRD is missing; `scoria crds` prints it");
            }
            let is_foreign = matches!(self.source.presence, Presence::Foreign(_));
            tokio::time::sleep(MISSING_POLL * if is_foreign { 30 } else { 1 }).await;
        } else {
            tracing::info!(kind = self.source.name, objects = self.known.len(), "listed");
        }
        Ok(())
    }

    /// Follows one watch to its end.
    async fn follow(&mut self, version: &str) -> Result<(), Failure> {
        // Nothing marks the end of a watch's backlog, except the end of the watch.
        let seconds = if self.must_catch_up { 1 } else { WATCH_SECONDS };
        let path = format!(
            "{}watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}",
            self.source.query
        );
        let began = Instant::now();
        let mut body = self.api.stream(path).await?;
        self.report(!self.must_catch_up);
        let mut unread = Vec::new();
        while let Some(frame) = within(LONGEST_SILENCE, async {
            body.frame().await.transpose().map_err(Failure::silence)
        })
        .await?
        {
            let Ok(data) = frame.into_data() else { continue };
            unread.extend_from_slice(&data);
            if let Some(at) = memchr::memrchr(b'\n', &data) {
                let end = unread.len() - data.len() + at;
                self.read_notices(&unread[..end])?;
                unread.drain(..=end);
                self.failures = 0;
            }
        }
        if began.elapsed() < Duration::from_millis(900) {
            return Err(Failure::Silence("the watch ended at once".into()));
        }
        (self.must_catch_up, self.failures) = (false, 0);
        Ok(())
    }

    fn read_notices(&mut self, lines: &[u8]) -> Result<(), Failure> {
        let topic = self.source.topic;
        let (mut changes, mut last) = (Vec::new(), None);
        for notice in serde_json::Deserializer::from_slice(lines).into_iter::<Notice>() {
            let notice = notice.map_err(|error| expired(error.to_string().as_bytes()))?;
            let json = notice.object.get().as_bytes();
            match notice.r#type {
                "ADDED" | "MODIFIED" => changes.push(self.reader.read(topic, json)),
                "DELETED" => changes.push(Change::gone(topic, Header::of(json).key())),
                "BOOKMARK" => {}
                _ => return Err(expired(json)),
            }
            last = Some(json);
        }
        if let Some(json) = last {
            self.version = Some(Header::of(json).metadata.resource_version.to_string());
        }
        self.tell(changes);
        Ok(())
    }

    fn tell(&mut self, changes: Vec<Change>) {
        for Change { key, content, .. } in &changes {
            if matches!(content, Content::Gone) {
                self.known.remove(key);
            } else if !self.known.contains(key) {
                self.known.insert(key.clone());
            }
        }
        if !changes.is_empty() {
            _ = self.engine.send(Input::Changes(changes));
        }
    }

    fn report(&self, is_current: bool) {
        _ = self.engine.send(Input::Current(self.source.topic, is_current));
    }
}

/// Whatever went wrong inside a watch, a new list puts it right.
fn expired(status: &[u8]) -> Failure {
    Failure::from_status(StatusCode::GONE, status, None)
}
