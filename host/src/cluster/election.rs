//! Leader election on a Lease, by the rules that client-go's electors follow.

use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout_at};

use super::api::{Api, Failure, Fence, Permit, body, within};
use super::engine::Readiness;
use super::sources::{Key, Names};

const LEASES: Names = Names::new("coordination.k8s.io/v1", "Lease", "leases");

/// The Lease, and the times that govern it.
#[derive(Clone, Debug)]
pub struct Election {
    /// The Lease's namespace.
    pub namespace: String,
    /// The Lease's name.
    pub name: String,
    /// How long others wait for a holder that has stopped renewing.
    pub lease_duration: Duration,
    /// How long the holder may write after it last renewed.
    pub renew_deadline: Duration,
    /// The time between renewals, and between a standby's looks.
    pub retry_period: Duration,
}

pub struct Elector {
    /// Has connections of its own, so that no flood of binds delays a renewal.
    api: Api,
    election: Election,
    identity: String,
    /// That of every other write.
    fence: Fence,
    /// Why it cannot take the Lease, if that will not pass by itself.
    pub standing: watch::Sender<Readiness>,
    /// The Lease as last seen; null if there is none.
    lease: Value,
    /// When this process saw it change. Other machines' clocks are never consulted.
    changed_at: Instant,
    /// When the last successful write of it was sent.
    renewed_at: Instant,
}

impl Elector {
    pub fn new(api: Api, election: Election, fence: Fence) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or("scoria".into());
        let identity = format!("{host}_{:032x}", rand::random::<u128>());
        let now = Instant::now();
        Self {
            api,
            election,
            identity,
            fence,
            standing: watch::Sender::new(Ok(())),
            lease: Value::Null,
            changed_at: now,
            renewed_at: now,
        }
    }

    /// Returns once this process is ready and holds the Lease. Says whether another was seen to hold it.
    pub async fn acquire(&mut self, mut readiness: watch::Receiver<Readiness>) -> bool {
        let (mut last_holder, mut failures) = (String::new(), 0_u32);
        loop {
            let is_ready = readiness.borrow_and_update().is_ok();
            let outcome = match self.look().await {
                Ok(()) if is_ready && self.is_free() => self.take().await.map(|()| true),
                looked => looked.map(|()| false),
            };
            let lasting = [StatusCode::FORBIDDEN, StatusCode::NOT_FOUND];
            _ = self.standing.send_replace(match &outcome {
                Err(failure) if lasting.into_iter().any(|code| failure.is(code)) => {
                    Err(format!("cannot take the Lease: {failure}"))
                }
                _ => Ok(()),
            });
            match outcome {
                Ok(true) => return !last_holder.is_empty(),
                Err(failure) if !failure.is(StatusCode::CONFLICT) => {
                    if failures.is_multiple_of(16) {
                        let lease = self.path();
                        tracing::warn!(lease, "cannot take the Lease, or schedule: {failure}");
                    }
                    failures = failures.wrapping_add(1);
                }
                _ => failures = 0,
            }
            if !self.holder().is_empty() && self.holder() != last_holder {
                last_holder = self.holder().into();
                tracing::info!(leader = last_holder, "standing by");
            }
            tokio::select! {
                () = sleep(self.election.retry_period) => {}
                Ok(()) = readiness.changed() => {}
            }
        }
    }

    /// Renews the Lease until it is lost, and says how.
    pub async fn hold(&mut self) -> String {
        tracing::info!(identity = self.identity, "holding the Lease");
        let mut pause = self.election.retry_period;
        let cause = loop {
            let deadline = self.renewed_at + self.election.renew_deadline;
            let attempt = async {
                sleep(pause).await;
                self.renew().await
            };
            pause = match timeout_at(deadline.into(), attempt).await {
                Err(_) => break "it could not be renewed in time".into(),
                Ok(Ok(())) if self.is_held() => self.election.retry_period,
                Ok(Ok(())) => break format!("{:?} holds it now", self.holder()),
                Ok(Err(failure)) => {
                    tracing::warn!("cannot renew the Lease: {failure}");
                    self.election.retry_period / 2
                }
            };
        };
        self.fence.set(Permit::Never);
        cause
    }

    /// Lets a standby take over at once.
    pub async fn release(&mut self) -> Result<(), Failure> {
        if !self.is_held() {
            return Ok(());
        }
        // A renewal may have been cut short, and have changed the version all the same.
        self.look().await?;
        if self.is_held() {
            self.write(json!({"holderIdentity": "", "leaseDurationSeconds": 1})).await?;
            tracing::info!("released the Lease");
        }
        Ok(())
    }

    fn holder(&self) -> &str {
        self.lease["spec"]["holderIdentity"].as_str().unwrap_or_default()
    }

    fn is_held(&self) -> bool {
        self.holder() == self.identity
    }

    fn is_free(&self) -> bool {
        let seconds = self.lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0);
        self.holder().is_empty()
            || self.is_held()
            || self.changed_at.elapsed() > Duration::from_secs(seconds)
    }

    async fn look(&mut self) -> Result<(), Failure> {
        let lease = match within(self.patience(), self.api.get_json(self.path())).await {
            // Whoever held a Lease that has been deleted may still be writing.
            Err(failure) if failure.is(StatusCode::NOT_FOUND) => {
                self.lease = json!({"spec": self.lease["spec"]});
                return Ok(());
            }
            lease => lease?,
        };
        if lease["spec"] != self.lease["spec"] {
            self.changed_at = Instant::now();
        }
        self.lease = lease;
        Ok(())
    }

    async fn take(&mut self) -> Result<(), Failure> {
        let transitions = self.lease["spec"]["leaseTransitions"].as_i64();
        let transitions = transitions.map_or(0, |count| count + i64::from(!self.is_held()));
        self.extend(json!({"acquireTime": micro_time(), "leaseTransitions": transitions})).await
    }

    async fn renew(&mut self) -> Result<(), Failure> {
        match self.extend(json!({})).await {
            Err(failure) if failure.is_outdated() => {
                self.look().await?;
                if self.is_held() { self.extend(json!({})).await } else { Ok(()) }
            }
            renewed => renewed,
        }
    }

    async fn extend(&mut self, mut spec: Value) -> Result<(), Failure> {
        let sent = Instant::now();
        spec["holderIdentity"] = json!(self.identity);
        spec["leaseDurationSeconds"] =
            json!(self.election.lease_duration.as_secs_f64().ceil() as u64);
        self.write(spec).await?;
        self.renewed_at = sent;
        self.fence.set(Permit::Until(sent + self.election.renew_deadline));
        Ok(())
    }

    /// Sets these fields of the spec, at the version last seen.
    async fn write(&mut self, fields: Value) -> Result<(), Failure> {
        let mut lease = self.lease.clone();
        lease["spec"]["renewTime"] = json!(micro_time());
        for (field, value) in fields.as_object().into_iter().flatten() {
            lease["spec"][field] = value.clone();
        }
        let (method, path) = if lease["metadata"].is_null() {
            lease["metadata"] = json!({"name": self.election.name});
            (Method::POST, LEASES.collection(&self.election.namespace))
        } else {
            (Method::PUT, self.path())
        };
        let written = self.api.write(method, &path, body(&lease));
        let written = within(self.patience(), written).await?;
        self.lease = serde_json::from_slice(&written).map_err(Failure::silence)?;
        Ok(())
    }

    /// One request that hangs must leave time for another.
    fn patience(&self) -> Duration {
        self.election.renew_deadline / 2
    }

    fn path(&self) -> String {
        LEASES.path(&Key::new(&self.election.namespace, &self.election.name))
    }
}

/// The server accepts exactly six fractional digits.
fn micro_time() -> String {
    format!("{:.6}", Timestamp::now())
}
