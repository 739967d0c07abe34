//! Artifacts, from a real registry on loopback. These tests need `docker-registry` on PATH.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::*;

const USER: &str = "robot";
const PASSWORD: &str = "only-for-tests";
/// From `htpasswd -nbB -C 4`.
const HTPASSWD: &str = "robot:$2y$04$YMUlnSU1oUy/NwvlzRvjZuPVJI.eNh6yuS74FZPN5MtsWR15kJV0y";
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

struct Registry {
    _process: Process,
    address: String,
    storage: PathBuf,
}

fn login() -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")))
}

impl Registry {
    fn start(cluster: &Cluster) -> Self {
        let [port] = free_ports();
        let (address, storage) = (format!("127.0.0.1:{port}"), cluster.new_path("registry"));
        let config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": storage}},
            "http": {"addr": address, "relativeurls": true},
            "auth": {"htpasswd": {"realm": "tests", "path": cluster.new_file("users", HTPASSWD)}},
        });
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(cluster.new_file("registry.yaml", config.to_string()));
        let _process = Process::start(&mut command, &cluster.new_path("registry.log"));
        wait_until("the registry listens", || TcpStream::connect(&address).is_ok());
        Self { _process, address, storage }
    }

    /// Makes a request that must succeed, and returns the `Location` of the answer.
    fn send(&self, request: &str, content_type: &str, body: &[u8]) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let head = format!(
            "{request} HTTP/1.0\r\nAuthorization: {}\r\nContent-Type: {content_type}\r\n\
             Content-Length: {}\r\n\r\n",
            login(),
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 20"), "{request}: {answer}");
        answer.lines().find_map(|line| line.strip_prefix("Location: ")).unwrap().into()
    }

    fn upload(&self, media_type: &str, blob: &[u8]) -> Value {
        let (digest, bytes) = (Digest::of(blob), "application/octet-stream");
        let place = self.send("POST /v2/team/mine/blobs/uploads/", bytes, b"");
        self.send(&format!("PUT {place}&digest={digest}"), bytes, blob);
        json!({"mediaType": media_type, "digest": digest.to_string(), "size": blob.len()})
    }

    /// Publishes a component, and returns the artifact's reference.
    fn publish(&self, wasm: &[u8]) -> String {
        let manifest = manifest(
            &self.upload("application/vnd.wasm.config.v0+json", b"{}"),
            &self.upload("application/wasm", wasm),
        );
        self.send("PUT /v2/team/mine/manifests/latest", MANIFEST_TYPE, manifest.as_bytes());
        reference(&self.address, &manifest)
    }
}

fn manifest(config: &Value, layer: &Value) -> String {
    json!({"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config, "layers": [layer]})
        .to_string()
}

fn reference(address: &str, manifest: &str) -> String {
    format!("oci://{address}/team/mine@{}", Digest::of(manifest.as_bytes()))
}

/// A cluster whose chart lets the scheduler read the Secret `pull`.
fn cluster_with_pull_rights() -> Cluster {
    let cluster = Cluster::take_with(Rbac::Chart);
    cluster.apply(&chart(&["--set=pluginPullSecrets={pull}", "--show-only=templates/rbac.yaml"]));
    cluster
}

fn set_secret(cluster: &Cluster, server: &str, password: &str) {
    let flags = format!(
        "-n {SYSTEM} create secret docker-registry pull --dry-run=client -o json \
         --docker-server={server} --docker-username={USER} --docker-password={password}"
    );
    cluster.apply(&cluster.kubectl(&flags.split(' ').collect::<Vec<_>>(), ""));
}

#[test]
fn an_artifact_is_pulled_with_a_secret_checked_and_kept() {
    let cluster = cluster_with_pull_rights();
    let (registry, mut scheduler) = (Registry::start(&cluster), start(&cluster, &[]));
    let artifact = registry.publish(&careless());
    assert_says(&cluster.plugin(&["push", "mine", &artifact], 2), &["401", "needs a pull secret"]);
    set_secret(&cluster, &registry.address, "wrong");
    let said = cluster.plugin(&["push", "mine", &artifact, "--pull-secret=pull"], 2);
    assert_says(&said, &["plugin \"mine\"", "check the pull secret"]);
    assert_eq!(next_node(&cluster), "n0");

    set_secret(&cluster, &registry.address, PASSWORD);
    cluster.wait_for_status("mine", "loaded", &[&short(&careless())]);
    assert_eq!(next_node(&cluster), "n1");

    let other = padded(maintenance(), b"to be altered");
    let artifact = registry.publish(&other);
    let files = walkdir::WalkDir::new(&registry.storage)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let blob = files.into_iter().find(|path| fs::read(path).is_ok_and(|bytes| bytes == other));
    fs::write(blob.unwrap(), padded(maintenance(), b"now different")).unwrap();
    assert_says(&cluster.plugin(&["push", "mine", &artifact], 2), &["has been altered"]);

    drop(registry);
    scheduler.kill();
    let _scheduler = cluster.scheduler(&[]);
    assert_eq!(next_node(&cluster), "n1");
    cluster.wait_for_status("mine", "rejected", &["cannot pull it from 127.0.0.1"]);
    cluster.assert_sound();
}

/// Answers requests on loopback, from their path and `Authorization`, with a status and any headers,
/// and a body. Returns its address.
fn serve(answer: impl Fn(&str, &str, &str) -> (String, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let own = address.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let given = head.iter().find_map(|line| line.strip_prefix("authorization: "));
            let (status, body) =
                answer(&own, head[0].split(' ').nth(1).unwrap(), given.unwrap_or(""));
            let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.into_bytes(), body].concat()).unwrap();
        }
    });
    address
}

#[test]
fn a_token_is_fetched_and_is_not_shown_to_the_store_of_blobs() {
    let cluster = cluster_with_pull_rights();
    let _scheduler = start(&cluster, &[]);
    let (wasm, digest) = (careless(), Digest::of(&careless()).to_string());
    let layer =
        |size: usize| json!({"mediaType": "application/wasm", "digest": digest, "size": size});
    let manifests = [wasm.len(), 1 << 30, 10].map(|size| manifest(&json!({}), &layer(size)));
    let store = serve(move |_, _, given| match given {
        "" => ("200 OK".into(), wasm.clone()),
        _ => ("400 Bad Request".into(), Vec::new()),
    });
    let served = manifests.clone();
    let address = serve(move |own, path, given| {
        let challenge =
            format!(r#"Bearer realm="http://{own}/token",service="s",scope="a:b:pull,push""#);
        match served.iter().find(|manifest| path.contains(&short(manifest.as_bytes()))) {
            _ if path == "/token?scope=a%3Ab%3Apull%2Cpush&service=s" && given == login() => {
                ("200 OK".into(), br#"{"token": "granted"}"#.into())
            }
            _ if given != "Bearer granted" => {
                (format!("401 Unauthorized\r\nwww-authenticate: {challenge}"), Vec::new())
            }
            Some(manifest) => ("200 OK".into(), manifest.clone().into()),
            None => {
                (format!("307 Temporary Redirect\r\nlocation: http://{store}/blob"), Vec::new())
            }
        }
    });
    set_secret(&cluster, &address, PASSWORD);
    let outcomes = [(0, "loaded"), (2, "larger than 64 MiB"), (2, "up to 10 bytes")];
    for (manifest, (code, words)) in manifests.iter().zip(outcomes) {
        let push = ["push", "mine", &reference(&address, manifest), "--pull-secret=pull"];
        assert_says(&cluster.plugin(&push, code), &[words]);
    }
    assert_eq!(next_node(&cluster), "n1");
    cluster.assert_sound();
}
