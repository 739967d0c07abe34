//! A proxy on loopback that makes the API server look unreliable.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use futures::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode, header};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::api::RUNTIME;
use super::{Api, wait_until};

/// A request that reached the proxy.
#[derive(Clone, Debug)]
pub struct Call {
    /// When it came.
    pub at: Instant,
    /// Its method.
    pub method: Method,
    /// Its path and query.
    pub path: String,
    /// Its body, or null.
    pub body: Value,
    /// What was done to it.
    pub fault: Option<Fault>,
}

impl Call {
    /// Whether it binds a pod.
    pub fn is_bind(&self) -> bool {
        self.path.split('?').next().is_some_and(|path| path.ends_with("/binding"))
    }

    /// The node that it binds a pod to.
    pub fn target(&self) -> Option<&str> {
        self.body["target"]["name"].as_str()
    }

    /// Whether it opens a watch.
    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=")
    }
}

/// What can go wrong with a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It gets the 429 of API Priority and Fairness, and is not carried out.
    Throttle,
    /// It gets this status, and is not carried out.
    Fail(u16),
    /// It is carried out, but the connection breaks before the reply.
    LoseReply,
    /// It is carried out after this long.
    Delay(Duration),
    /// It is carried out after [`Proxy::heal`], if the client is still there.
    Hold,
    /// The connection breaks at once, and yet it is carried out after [`Proxy::heal`].
    Straggle,
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

#[derive(Clone, Copy, Default)]
struct Weather {
    healings: usize,
    expiries: usize,
    watches_stalled: bool,
}

struct Shared {
    upstream: Api,
    rule: Mutex<Rule>,
    calls: Mutex<Vec<Call>>,
    weather: watch::Sender<Weather>,
}

/// The proxy. It forwards everything faithfully until it is told otherwise.
pub struct Proxy {
    shared: Arc<Shared>,
    url: String,
    server: JoinHandle<io::Result<()>>,
}

impl Proxy {
    /// Starts one that forwards with the rights of `upstream`.
    pub fn start(upstream: Api) -> Self {
        let shared = Arc::new(Shared {
            upstream,
            rule: Mutex::new(Box::new(|_| None)),
            calls: Mutex::default(),
            weather: watch::Sender::default(),
        });
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(answer).with_state(shared.clone());
        let server = RUNTIME.spawn(async { axum::serve(listener, router).await });
        Self { shared, url, server }
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// From now on, `rule` picks the fault for each request.
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.shared.rule.lock().unwrap() = Box::new(rule);
    }

    /// Lets the first `count` binds through, and does `fault` to all later ones.
    pub fn spoil_binds_after(&self, count: usize, fault: Fault) {
        let mut binds = 0;
        self.inject(move |call| {
            binds += usize::from(call.is_bind());
            (call.is_bind() && binds > count).then_some(fault)
        });
    }

    /// Ends all faults, and lets go of what was held.
    pub fn heal(&self) {
        self.inject(|_| None);
        self.shared.weather.send_modify(|weather| {
            weather.healings += 1;
            weather.watches_stalled = false;
        });
    }

    /// Holds back the events of all watches.
    pub fn stall_watches(&self) {
        self.shared.weather.send_modify(|weather| weather.watches_stalled = true);
    }

    /// Ends each open watch with 410 Gone. Events that were held back are lost.
    pub fn expire_watches(&self) {
        self.shared.weather.send_modify(|weather| {
            weather.expiries += 1;
            weather.watches_stalled = false;
        });
    }

    /// Every request so far, in order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.lock().unwrap().clone()
    }

    /// Waits until the scheduler tries to bind a pod to this node.
    #[track_caller]
    pub fn wait_for_bind_to(&self, node: &str) {
        let sent = || self.calls().iter().any(|call| call.target() == Some(node));
        wait_until(&format!("a pod is sent to {node}"), sent);
    }

    /// How many requests have met this fault.
    pub fn count(&self, fault: Fault) -> usize {
        self.shared.calls.lock().unwrap().iter().filter(|call| call.fault == Some(fault)).count()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return broken() };
    let mut weather = shared.weather.subscribe();
    let before = *weather.borrow();
    let mut call = Call {
        at: Instant::now(),
        method: head.method.clone(),
        path: head.uri.to_string(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        fault: None,
    };
    call.fault = shared.rule.lock().unwrap()(&call);
    shared.calls.lock().unwrap().push(call.clone());

    head.headers.remove(header::HOST);
    let upstream = shared.upstream.0.clone();
    let forward = async move { upstream.send(http::Request::from_parts(head, body.into())).await };
    let healed =
        async move { weather.wait_for(|now| now.healings > before.healings).await.is_ok() };
    match call.fault {
        None | Some(Fault::LoseReply) => {}
        Some(Fault::Throttle) => {
            let retry = [(header::RETRY_AFTER, "1")];
            return (StatusCode::TOO_MANY_REQUESTS, retry, "Too many requests").into_response();
        }
        Some(Fault::Fail(code)) => {
            return (StatusCode::from_u16(code).unwrap(), failure(code, "Injected").to_string())
                .into_response();
        }
        Some(Fault::Delay(delay)) => tokio::time::sleep(delay).await,
        Some(Fault::Hold) => _ = healed.await,
        Some(Fault::Straggle) => {
            tokio::spawn(async move { healed.await && forward.await.is_ok() });
            return broken();
        }
    }
    match forward.await {
        Ok(_) if call.fault == Some(Fault::LoseReply) => broken(),
        Ok(reply) if call.is_watch() && reply.status().is_success() => {
            let weather = shared.weather.subscribe();
            reply.map(|body| Body::from_stream(events(body, weather, before.expiries)))
        }
        Ok(reply) => reply.map(Body::new),
        Err(_) => broken(),
    }
}

fn failure(code: u16, reason: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": code, "reason": reason, "message": "made up by the proxy",
    })
}

/// A reply that makes the server drop the connection.
fn broken() -> Response {
    let body = stream::iter([Err::<String, _>(io::Error::other("broken"))]);
    (StatusCode::BAD_GATEWAY, Body::from_stream(body)).into_response()
}

/// A watch's events, line by line, as the weather allows.
fn events(
    body: kube::client::Body,
    weather: watch::Receiver<Weather>,
    expiries: usize,
) -> impl Stream<Item = io::Result<String>> {
    let lines =
        Box::pin(body.into_data_stream().map_err(io::Error::other)).into_async_read().lines();
    stream::unfold(Some((lines, weather)), move |state| async move {
        let (mut lines, mut weather) = state?;
        let mut gate = weather.clone();
        let next = async {
            let line = lines.next().await;
            gate.wait_for(|now| !now.watches_stalled && now.expiries == expiries).await.ok()?;
            line
        };
        let line = tokio::select! {
            line = next => Some(line?),
            () = async { _ = weather.wait_for(|now| now.expiries > expiries).await } => None,
        };
        Some(match line {
            Some(line) => (line.map(|line| line + "\n"), Some((lines, weather))),
            None => (
                Ok(format!("{}\n", json!({"type": "ERROR", "object": failure(410, "Expired")}))),
                None,
            ),
        })
    })
}
