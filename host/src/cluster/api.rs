//! Requests to the API server, as bytes.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Method, Request, StatusCode, header};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ListParams, ObjectMeta};
use kube::client::Body;
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ingest::manifest::Printable;

/// How long a read may take. A page of a list can be slow.
const READ_TIME: Duration = Duration::from_secs(70);
/// How long the server is given for a write.
const SERVER_WRITE_TIME: Duration = Duration::from_secs(15);
/// After this, a write that got no answer has either happened or been abandoned by the server.
pub const WRITE_TIME: Duration = SERVER_WRITE_TIME.saturating_add(Duration::from_secs(2));
const LONGEST_RETRY_AFTER: u64 = 60;

/// Why a request has no result.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{} ({code})", Printable(message))]
    Answer { code: StatusCode, message: String, is_budget: bool, retry_after: Option<Duration> },
    /// The server may have carried it out all the same.
    #[error("no answer from the API server: {0}")]
    Silence(String),
    #[error("not sent, because this replica does not lead")]
    Fenced,
}

fn root_cause(error: impl Into<anyhow::Error>) -> String {
    error.into().root_cause().to_string()
}

impl Failure {
    pub fn silence(cause: impl Into<anyhow::Error>) -> Self {
        Self::Silence(root_cause(cause))
    }

    /// Reads a `Status`. A refusal under load has plain text instead.
    pub fn from_status(code: StatusCode, body: &[u8], retry_after: Option<Duration>) -> Self {
        #[derive(Deserialize)]
        struct Status {
            message: String,
            #[serde(default)]
            details: Value,
        }
        let Status { message, details } = serde_json::from_slice(body).unwrap_or_else(|_| Status {
            message: String::from_utf8_lossy(body).trim().chars().take(512).collect(),
            details: Value::Null,
        });
        let is_budget = details["causes"][0]["reason"] == "DisruptionBudget";
        Self::Answer { code, message, is_budget, retry_after }
    }

    pub fn code(&self) -> Option<StatusCode> {
        match self {
            Self::Answer { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn is(&self, code: StatusCode) -> bool {
        self.code() == Some(code)
    }

    /// The object is no longer as the request assumed, and its watch will show how.
    pub fn is_outdated(&self) -> bool {
        self.is(StatusCode::CONFLICT) || self.is(StatusCode::NOT_FOUND)
    }

    /// A PodDisruptionBudget refuses an eviction. That is a 429, as overload is.
    pub fn is_budget(&self) -> bool {
        matches!(self, Self::Answer { is_budget: true, .. })
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Answer { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

/// The pause after this many failures in a row.
pub fn back_off(failures: u32, longest: Duration) -> Duration {
    (Duration::from_millis(50) * (1 << failures.min(16))).min(longest)
}

/// The body of a request.
pub fn body(object: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(object).expect("its maps have text keys")
}

/// Names an object in a request that is made for every pod. It is cheaper than a `Value`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    pub api_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub kind: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub namespace: &'a str,
    pub name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub uid: &'a str,
}

/// Until when this process may write.
#[derive(Clone, Copy, Debug, Default)]
pub enum Permit {
    #[default]
    Never,
    Until(Instant),
    Always,
}

/// Checked as each write is sent, by the clock, so it also holds in a process that was frozen.
#[derive(Clone, Debug, Default)]
pub struct Fence(Arc<Mutex<Permit>>);

impl Fence {
    pub fn new(permit: Permit) -> Self {
        Self(Arc::new(Mutex::new(permit)))
    }

    pub fn set(&self, permit: Permit) {
        *self.permit() = permit;
    }

    fn permit(&self) -> MutexGuard<'_, Permit> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_open(&self) -> bool {
        match *self.permit() {
            Permit::Never => false,
            Permit::Until(end) => Instant::now() < end,
            Permit::Always => true,
        }
    }
}

/// A client. Its clones share one pool of connections.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    fence: Fence,
    /// For messages.
    server: Arc<str>,
}

impl Api {
    pub fn new(config: kube::Config, fence: Fence) -> kube::Result<Self> {
        // Each write in flight has a connection, and the default's first key exchange is the slowest.
        let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
        #[expect(deprecated, reason = "it is the provider that kube would pick")]
        let provider = CryptoProvider { kx_groups, ..ring::default_provider() };
        _ = provider.install_default();
        let server = config.cluster_url.host().unwrap_or_default();
        let port = config.cluster_url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let server = format!("{server}{port}").into();
        Ok(Self { client: config.try_into()?, fence, server })
    }

    pub async fn get(&self, path: String) -> Result<Bytes, Failure> {
        within(READ_TIME, self.exchange(Method::GET, path, Vec::new())).await
    }

    pub async fn get_json(&self, path: String) -> Result<Value, Failure> {
        serde_json::from_slice(&self.get(path).await?).map_err(Failure::silence)
    }

    /// The metadata of the ConfigMaps that a label selector picks, without their content.
    pub async fn config_map_headers(
        &self,
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<ObjectMeta>, Failure> {
        let maps = kube::Api::<ConfigMap>::namespaced(self.client.clone(), namespace);
        let chosen = ListParams::default().labels(selector);
        let list = async { maps.list_metadata(&chosen).await.map_err(Failure::silence) };
        Ok(within(READ_TIME, list).await?.into_iter().map(|map| map.metadata).collect())
    }

    /// Starts a read whose answer has no end.
    pub async fn stream(&self, path: String) -> Result<Body, Failure> {
        within(READ_TIME, self.send(Method::GET, path, Vec::new())).await
    }

    pub async fn write(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Bytes, Failure> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let path = format!("{path}{joint}timeout={}s", SERVER_WRITE_TIME.as_secs());
        within(WRITE_TIME, self.exchange(method, path, body)).await
    }

    async fn exchange(
        &self,
        method: Method,
        path: String,
        body: Vec<u8>,
    ) -> Result<Bytes, Failure> {
        self.send(method, path, body).await?.collect_bytes().await.map_err(Failure::silence)
    }

    async fn send(&self, method: Method, path: String, body: Vec<u8>) -> Result<Body, Failure> {
        let is_write = method != Method::GET;
        let is_fenced = || is_write && !self.fence.is_open();
        if is_fenced() {
            return Err(Failure::Fenced);
        }
        let request = Request::builder().method(method).uri(path);
        let request = request.header(header::CONTENT_TYPE, "application/json").body(body.into());
        let mut sending = pin!(self.client.send(request.map_err(Failure::silence)?));
        // It may have to wait for a connection, and the process may be frozen meanwhile.
        let response = poll_fn(|context| match is_fenced() {
            true => Poll::Ready(Err(Failure::Silence("this replica no longer leads".into()))),
            false => sending.as_mut().poll(context).map(Ok),
        });
        let response = response.await?;
        let unanswered =
            |error| Failure::Silence(format!("{}: {}", self.server, root_cause(error)));
        let (head, body) = response.map_err(unanswered)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let seconds = head.headers.get(header::RETRY_AFTER);
        let seconds = seconds.and_then(|text| text.to_str().ok()?.parse::<u64>().ok());
        let retry_after = seconds.map(|asked| Duration::from_secs(asked.min(LONGEST_RETRY_AFTER)));
        let body = body.collect_bytes().await.unwrap_or_default();
        Err(Failure::from_status(head.status, &body, retry_after))
    }
}

/// Takes a request that outlasts `limit` for unanswered.
pub async fn within<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let outcome = tokio::time::timeout(limit, request).await;
    outcome.unwrap_or_else(|_| Err(Failure::Silence(format!("nothing came in {limit:?}"))))
}
