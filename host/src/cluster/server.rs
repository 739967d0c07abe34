//! `/healthz`, `/readyz` and `/metrics`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::sync::mpsc::Sender;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::engine::{Input, Readiness};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Where to listen: `HOST:PORT`, or `:PORT` for every interface.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(Vec<SocketAddr>);

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let choices = match text.strip_prefix(':').and_then(|port| port.parse::<u16>().ok()) {
            // The first serves both families, on a machine that has IPv6.
            Some(port) => {
                vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]
            }
            None => (text.to_socket_addrs())
                .map_err(|error| format!("write it as HOST:PORT or :PORT ({error})"))?
                .collect(),
        };
        Ok(Self(choices))
    }
}

/// A replica is ready if each of its parts is.
pub fn probes(parts: Vec<watch::Receiver<Readiness>>) -> Router {
    let ready = async move || match parts.iter().try_for_each(|part| part.borrow().clone()) {
        Ok(()) => (StatusCode::OK, "ok".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    };
    Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(ready))
}

/// The engine answers each scrape, so nothing is counted for a reader that never comes.
pub fn metrics(engine: Sender<Input>) -> Router {
    let scrape = async move || {
        let (answer, text) = oneshot::channel();
        _ = engine.send(Input::Scrape(answer));
        let text = text.await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
    };
    Router::new().route("/metrics", get(scrape))
}

/// Serves in the background.
pub async fn serve(what: &str, address: &Address, routes: Router) -> anyhow::Result<()> {
    let listener = (TcpListener::bind(address.0.as_slice()).await)
        .with_context(|| format!("cannot serve {what} on {:?}", address.0))?;
    tracing::info!(address = %listener.local_addr()?, "serving {what}");
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
