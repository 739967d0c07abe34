//! Pulls a component from an OCI registry.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use k8s_openapi::api::core::v1::Secret;
use kube::client::Body;
use serde::Deserialize;
use url::{Host, Position, Url};

use super::shelf::Shelf;
use crate::delivery::{Artifact, Digest, check_name};
use crate::sandbox::limits::COMPONENT_BYTES;

const PULL_TIME: Duration = Duration::from_secs(120);
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For a manifest, and for a token.
const DOCUMENT_BYTES: u64 = 1 << 20;
const MOST_REDIRECTS: usize = 5;
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: u64,
}

/// The component in an artifact, checked against the artifact's digest.
pub fn pull(shelf: &Shelf, artifact: &Artifact, secret: Option<&str>) -> Result<Vec<u8>> {
    let registry = &artifact.registry;
    let login = secret.map(|name| {
        login(shelf, name, registry).with_context(|| format!("the pull secret {name:?}"))
    });
    let mut root = Url::parse(&format!("https://{}/v2/{}/", host(registry), artifact.repository))?;
    if is_loopback(&root) {
        root = Url::parse(&root.as_str().replacen("https", "http", 1))?;
    }
    let mut session = Session { root, login: login.transpose()?, authorization: None };
    let pulled = shelf.io.block_on(async {
        let in_time = tokio::time::timeout(PULL_TIME, session.component(&artifact.digest)).await;
        in_time.with_context(|| format!("it takes more than {PULL_TIME:?}"))?
    });
    pulled.with_context(|| format!("cannot pull it from {registry}"))
}

/// The host that serves a registry, from its name in a reference or in a Docker config.
fn host(name: &str) -> &str {
    let name = name.split_once("://").map_or(name, |(_, rest)| rest);
    match name.split('/').next().unwrap_or_default() {
        "docker.io" | "index.docker.io" => "registry-1.docker.io",
        host => host,
    }
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

/// The `Authorization` that a pull secret has for a registry.
fn login(shelf: &Shelf, name: &str, registry: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct DockerConfig {
        auths: BTreeMap<String, Account>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Account {
        auth: String,
        username: String,
        password: String,
    }
    check_name(name)?;
    let secret: Secret = shelf.find(&format!("secrets/{name}"))?.context("it does not exist")?;
    let config = secret.data.unwrap_or_default().remove(".dockerconfigjson");
    // A parser's error could quote the secret.
    let config = config.and_then(|json| serde_json::from_slice(&json.0).ok());
    let DockerConfig { auths } = config.context("it has no valid .dockerconfigjson")?;
    let found = auths.into_iter().find(|(server, _)| host(server) == host(registry));
    let (_, Account { auth, username, password }) =
        found.with_context(|| format!("it has no entry for {registry}"))?;
    let joined = || BASE64_STANDARD.encode(format!("{username}:{password}"));
    Ok(format!("Basic {}", if auth.is_empty() { joined() } else { auth }))
}

struct Session {
    /// The repository.
    root: Url,
    login: Option<String>,
    /// What the registry has asked for.
    authorization: Option<String>,
}

impl Session {
    async fn component(&mut self, digest: &Digest) -> Result<Vec<u8>> {
        let manifest = self.content("manifests", digest, DOCUMENT_BYTES).await?;
        let Manifest { mut layers } = serde_json::from_slice(&manifest)
            .context("that is not the manifest of one artifact")?;
        if layers.len() > 1 {
            layers.retain(|layer| layer.media_type.ends_with("wasm"));
        }
        let [layer] = &layers[..] else { bail!("it must have one layer of type application/wasm") };
        ensure!(layer.size <= COMPONENT_BYTES, "it is larger than {} MiB", COMPONENT_BYTES >> 20);
        self.content("blobs", &layer.digest.parse()?, layer.size).await
    }

    async fn content(&mut self, kind: &str, digest: &Digest, most: u64) -> Result<Vec<u8>> {
        let url = self.root.join(&format!("{kind}/{digest}"))?;
        let mut response = self.get(url.clone(), self.authorization.as_deref()).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.authorization =
                self.answer(header_of(&response, header::WWW_AUTHENTICATE)).await?;
            response = self.get(url, self.authorization.as_deref()).await?;
        }
        let bytes = self.body(response, most).await?;
        digest.verify(&bytes)?;
        Ok(bytes)
    }

    /// The `Authorization` that meets a challenge.
    async fn answer(&self, challenge: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let (scheme, rest) = challenge.split_once(' ').unwrap_or((challenge, ""));
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Ok(self.login.clone());
        }
        let mut parameters = parameters(rest);
        let mut url =
            Url::parse(parameters.remove("realm").context("its challenge has no realm")?)?;
        parameters.retain(|key, _| ["service", "scope"].contains(key));
        url.query_pairs_mut().extend_pairs(parameters);
        let grant = self.body(self.get(url, self.login.as_deref()).await?, DOCUMENT_BYTES).await?;
        let grant = serde_json::from_slice(&grant).ok();
        let token = grant.and_then(|Grant { token, access_token }| token.or(access_token));
        Ok(Some(format!("Bearer {}", token.context("its token service gave no token")?)))
    }

    /// Follows redirects. Only the first origin is shown `authorization`.
    async fn get(&self, mut url: Url, authorization: Option<&str>) -> Result<Response<Body>> {
        let first = url.origin();
        for _ in 0..=MOST_REDIRECTS {
            let origin = url.origin().ascii_serialization();
            let is_local = is_loopback(&self.root) && is_loopback(&url);
            ensure!(
                url.scheme() == "https" || is_local,
                "it refers to {origin}, which is not HTTPS"
            );
            let mut config = kube::Config::new(origin.parse()?);
            (config.default_retry, config.connect_timeout) = (false, Some(CONNECT_TIME));
            let mut request = Request::get(&url[Position::BeforePath..Position::AfterQuery])
                .header(header::ACCEPT, MANIFEST_TYPES)
                .header(header::USER_AGENT, "scoria");
            if let Some(authorization) = authorization.filter(|_| url.origin() == first) {
                request = request.header(header::AUTHORIZATION, authorization);
            }
            let response = kube::Client::try_from(config)?.send(request.body(Body::empty())?).await;
            let response = response.map_err(|error| anyhow!("{}", anyhow!(error).root_cause()))?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            url = url.join(header_of(&response, header::LOCATION))?;
        }
        bail!("it redirects more than {MOST_REDIRECTS} times")
    }

    async fn body(&self, response: Response<Body>, most: u64) -> Result<Vec<u8>> {
        let status = response.status();
        let advice = match self.login {
            _ if status != StatusCode::UNAUTHORIZED => "",
            Some(_) => "; check the pull secret",
            None => "; it needs a pull secret",
        };
        ensure!(status.is_success(), "it answers {status}{advice}");
        let body = Limited::new(response.into_body(), most as usize).collect().await;
        Ok(body.map_err(|error| anyhow!("reading up to {most} bytes: {error}"))?.to_bytes().into())
    }
}

fn header_of(response: &Response<Body>, name: header::HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The `key="value"` pairs of a challenge. A quoted value may hold commas.
fn parameters(text: &str) -> BTreeMap<&str, &str> {
    let mut is_quoted = false;
    let pairs = text.split(move |character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    let pairs = pairs.filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (key.trim(), value.trim().trim_matches('"'))).collect()
}
