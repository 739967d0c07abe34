//! Kubernetes Events. They are best effort: one that fails, or finds no room, is dropped.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;

use super::api::{Reference, body};
use super::outbox::{Call, Purpose, Write};
use super::sources::{Key, Names};
use crate::ingest::objects::{Kind, Text};

const LONGEST_BACKLOG: usize = 20_000;
/// One object gets at most this many warnings in a period.
const WARNINGS: u8 = 5;
const PERIOD: Duration = Duration::from_secs(300);

pub struct Event<K = Kind> {
    pub kind: K,
    pub key: Key,
    pub uid: Text,
    pub is_warning: bool,
    pub reason: &'static str,
    pub message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    metadata: Reference<'a>,
    involved_object: Reference<'a>,
    r#type: &'a str,
    reason: &'a str,
    message: &'a str,
    source: Source<'a>,
    first_timestamp: Timestamp,
    last_timestamp: Timestamp,
    count: u32,
}

#[derive(Serialize)]
struct Source<'a> {
    component: &'a str,
}

pub struct Events {
    /// The name that they are signed with.
    component: Text,
    backlog: VecDeque<(Timestamp, Event<Names>)>,
    /// By UID, in this period.
    warnings: HashMap<Text, u8>,
    period_began: Instant,
    /// Makes names unique.
    serial: u64,
    pub dropped: u64,
}

impl Events {
    pub fn new(component: Text) -> Self {
        Self {
            component,
            backlog: VecDeque::new(),
            warnings: HashMap::default(),
            period_began: Instant::now(),
            serial: rand::random(),
            dropped: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.backlog.is_empty()
    }

    pub fn record(&mut self, event: Event<impl Into<Names>>) {
        let Event { kind, key, uid, is_warning, reason, message } = event;
        let event = Event { kind: kind.into(), key, uid, is_warning, reason, message };
        if event.is_warning && !self.may_warn(&event.uid) {
            self.dropped += 1;
            return;
        }
        if self.backlog.len() == LONGEST_BACKLOG {
            self.backlog.pop_front();
            self.dropped += 1;
        }
        self.backlog.push_back((Timestamp::now(), event));
    }

    fn may_warn(&mut self, uid: &Text) -> bool {
        if self.period_began.elapsed() > PERIOD {
            (self.warnings, self.period_began) = (HashMap::default(), Instant::now());
        }
        let count = self.warnings.entry(uid.clone()).or_default();
        *count = count.saturating_add(1);
        *count <= WARNINGS
    }

    pub fn next(&mut self) -> Option<Write> {
        let (at, Event { kind, key, uid, is_warning, reason, message }) =
            self.backlog.pop_front()?;
        self.serial = self.serial.wrapping_add(1);
        let (api_version, name) =
            (kind.api_version, format!("{:.200}.{:x}", key.name, self.serial));
        let event = Body {
            metadata: Reference { name: &name, ..Reference::default() },
            involved_object: Reference {
                api_version,
                kind: kind.name,
                namespace: &key.namespace,
                name: &key.name,
                uid: &uid,
            },
            r#type: if is_warning { "Warning" } else { "Normal" },
            reason,
            message: &message,
            source: Source { component: &self.component },
            first_timestamp: at,
            last_timestamp: at,
            count: 1,
        };
        let namespace = if key.namespace.is_empty() { "default" } else { &key.namespace };
        let path = format!("/api/v1/namespaces/{namespace}/events");
        Some(Write { purpose: Purpose::Event, call: Call::Post(path, body(&event)) })
    }
}
