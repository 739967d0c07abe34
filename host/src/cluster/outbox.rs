//! Decides when a write may go, and sends it.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Method, StatusCode};
use serde_json::Value;
use tokio::runtime::Handle;

use super::api::{Api, Failure, back_off, body};
use super::binder::Ticket;
use super::controllers::Duty;
use super::engine::Input;
use super::evictor::Errand;
use super::pace::Pace;
use super::sources::Key;
use super::status::StatusWrite;

/// The longest pause after requests that did not get through.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

const REFILL: Duration = Duration::from_millis(20);

/// How hard the API server may be pressed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Requests a second.
    pub rate: f64,
    /// Requests that may go at once after a quiet time.
    pub burst: u32,
    /// Requests that may await their answers.
    pub in_flight: u32,
}

/// The order in which writes are offered a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// What must be written before a job can have pods or volumes. These go beside binds, and never hold them up.
    Admission,
    Bind,
    Eviction,
    Controller,
    Status,
    /// The job reports. A backlog of these does not hold up Events.
    Report,
    Event,
}

impl Rank {
    pub const ALL: [Self; 7] = [
        Self::Admission,
        Self::Bind,
        Self::Eviction,
        Self::Controller,
        Self::Status,
        Self::Report,
        Self::Event,
    ];

    pub fn name(self) -> &'static str {
        ["admission", "bind", "eviction", "controller", "status", "report", "event"][self as usize]
    }

    /// Whether lower ranks wait until this one has nothing left to send.
    pub fn holds_up_others(self) -> bool {
        !matches!(self, Self::Admission | Self::Report)
    }

    fn is_background(self) -> bool {
        self >= Self::Status
    }
}

/// Changes an object, and says whether it should be written.
pub type Edit = Box<dyn FnOnce(&mut Value) -> bool + Send>;

pub type Steps = Box<dyn FnOnce(Api) -> BoxFuture<'static, Result<Bytes, Failure>> + Send>;

/// What to ask of the server.
pub enum Call {
    Get(String),
    Post(String, Vec<u8>),
    Put(String, Vec<u8>),
    Delete(String, Vec<u8>),
    /// Reads the object at this path, and updates its status at the version read. The reply is
    /// empty if the edit declined.
    EditStatus(String, Edit),
    /// The same for the object itself.
    Edit(String, Edit),
    /// About so many requests, one after another.
    Steps(u32, Steps),
}

/// Who is told of the reply.
pub enum Purpose {
    Bind(Ticket),
    /// A read of a pod whose bind may have happened.
    BindCheck(Ticket),
    /// The taking of a node's lock for a bind.
    Lock(Ticket),
    /// The release of a lock whose bind was given up.
    BindSequel,
    Evict(Errand),
    /// The choice of a node for this claim.
    SelectNode(Key),
    Controller(Duty),
    Status(StatusWrite),
    Report(super::reports::Errand),
    Event,
}

pub struct Write {
    pub purpose: Purpose,
    pub call: Call,
}

pub struct Reply {
    pub rank: Rank,
    pub purpose: Purpose,
    pub sent: Instant,
    pub result: Result<Bytes, Failure>,
}

/// A token bucket, kept as the moment at which it will be full again.
struct Bucket {
    interval: Duration,
    depth: Duration,
    full_at: Instant,
}

impl Bucket {
    fn new(rate: f64, burst: u32, now: Instant) -> Self {
        let interval = Duration::from_secs_f64(rate.recip());
        Self { interval, depth: interval * burst.saturating_sub(1), full_at: now }
    }

    fn opens_at(&self, now: Instant) -> Instant {
        match self.full_at.saturating_duration_since(now).saturating_sub(self.depth) {
            Duration::ZERO => now,
            // Once it is empty it fills for a while, so that writes go in batches.
            wait => now + wait.max(REFILL.min(self.depth)),
        }
    }

    fn take(&mut self, tokens: u32, now: Instant) {
        self.full_at = self.full_at.max(now) + self.interval * tokens;
    }
}

#[derive(Clone, Copy)]
struct Lane {
    in_flight: u32,
    paused_until: Instant,
    /// Pauses since the last answer.
    pauses: u32,
}

/// A client, and the thread that its connections live on.
pub struct Channel {
    pub api: Api,
    pub runtime: Handle,
}

pub struct Outbox {
    main: Channel,
    /// Nothing waits for an Event, so their thread sleeps long and does much at a time.
    for_events: Channel,
    engine: Sender<Input>,
    pub pace: Pace,
    /// The least time that a write has taken.
    quickest: Duration,
    slots: u32,
    all: Bucket,
    background: Bucket,
    lanes: [Lane; Rank::ALL.len()],
}

impl Outbox {
    /// Every rank but binds gets this fraction of the slots, and the background as much of the rate.
    const SHARE: u32 = 4;

    pub fn new(
        [main, for_events]: [Channel; 2],
        engine: Sender<Input>,
        limits: Limits,
        pace: Pace,
    ) -> Self {
        let (Limits { rate, burst, in_flight }, now) = (limits, Instant::now());
        Self {
            main,
            for_events,
            engine,
            pace,
            quickest: Duration::MAX,
            slots: in_flight,
            all: Bucket::new(rate, burst, now),
            background: Bucket::new(rate / f64::from(Self::SHARE), burst / Self::SHARE, now),
            lanes: [Lane { in_flight: 0, paused_until: now, pauses: 0 }; _],
        }
    }

    pub fn in_flight(&self, rank: Rank) -> u32 {
        self.lanes[rank as usize].in_flight
    }

    fn all_in_flight(&self) -> u32 {
        self.lanes.iter().map(|lane| lane.in_flight).sum()
    }

    /// When a write of this rank may go; `None` if not before some reply has come.
    pub fn opens_at(&self, rank: Rank, now: Instant) -> Option<Instant> {
        let lane = &self.lanes[rank as usize];
        let own_slots = match rank {
            Rank::Bind => self.slots,
            // Thousands may be due at once, and a new bind must not find the server busy with them.
            Rank::Report => self.slots / Self::SHARE.pow(2),
            _ => self.slots / Self::SHARE,
        };
        let background = if rank.is_background() { self.background.opens_at(now) } else { now };
        (self.all_in_flight() < self.slots && lane.in_flight < own_slots.max(1))
            .then(|| self.all.opens_at(now).max(background).max(lane.paused_until))
    }

    pub fn send(&mut self, rank: Rank, Write { purpose, call }: Write, now: Instant) {
        let requests = match call {
            Call::EditStatus(..) | Call::Edit(..) => 2,
            Call::Steps(requests, _) => requests,
            _ => 1,
        };
        self.all.take(requests, now);
        if rank.is_background() {
            self.background.take(requests, now);
        }
        self.lanes[rank as usize].in_flight += 1;
        let channel = if rank == Rank::Event { &self.for_events } else { &self.main };
        let (api, engine) = (channel.api.clone(), self.engine.clone());
        channel.runtime.spawn(async move {
            let result = call.make(&api).await;
            _ = engine.send(Input::Reply(Reply { rank, purpose, sent: now, result }));
        });
    }

    /// Frees a reply's slot, and pauses its rank if the server is overloaded or out of reach.
    pub fn note(&mut self, reply: &Reply, now: Instant) {
        if reply.rank != Rank::Event {
            let taken = now.saturating_duration_since(reply.sent);
            self.quickest = self.quickest.min(taken);
            let others = self.all_in_flight() - self.in_flight(Rank::Event) - 1;
            self.pace.adjust(others, taken - self.quickest);
        }
        let lane = &mut self.lanes[reply.rank as usize];
        lane.in_flight -= 1;
        let overloaded = [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE];
        let failure = reply.result.as_ref().err().filter(|failure| !failure.is_budget());
        match failure.filter(|failure| failure.code().is_none_or(|code| overloaded.contains(&code)))
        {
            None => lane.pauses = 0,
            Some(failure) => {
                let pause = failure.retry_after().unwrap_or(back_off(lane.pauses, LONGEST_PAUSE));
                lane.pauses += u32::from(lane.paused_until <= now);
                lane.paused_until = lane.paused_until.max(now + pause);
            }
        }
    }
}

impl Call {
    pub async fn make(self, api: &Api) -> Result<Bytes, Failure> {
        match self {
            Self::Get(path) => api.get(path).await,
            Self::Post(path, body) => api.write(Method::POST, &path, body).await,
            Self::Put(path, body) => api.write(Method::PUT, &path, body).await,
            Self::Delete(path, body) => api.write(Method::DELETE, &path, body).await,
            Self::Steps(_, steps) => steps(api.clone()).await,
            Self::EditStatus(path, edit) => update(api, path, "/status", edit).await,
            Self::Edit(path, edit) => update(api, path, "", edit).await,
        }
    }
}

async fn update(api: &Api, path: String, part: &str, edit: Edit) -> Result<Bytes, Failure> {
    let mut object = api.get_json(path.clone()).await?;
    if !edit(&mut object) {
        return Ok(Bytes::new());
    }
    api.write(Method::PUT, &(path + part), body(&object)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_gives_its_burst_and_then_its_rate() {
        let now = Instant::now();
        let mut bucket = Bucket::new(10.0, 3, now);
        let waits = [(); 5].map(|()| {
            let wait = bucket.opens_at(now) - now;
            bucket.take(1, now + wait);
            wait.as_millis()
        });
        assert_eq!(waits, [0, 0, 0, 100, 200]);
    }
}
