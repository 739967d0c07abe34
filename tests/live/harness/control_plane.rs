//! etcd and kube-apiserver on loopback, with the CRDs and the scheduler's accounts installed.

use std::collections::HashSet;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use http::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::api::KINDS;
use super::process::{Janitor, free_ports};
use super::{
    Api, Manifest, Process, Proxy, Rbac, SYSTEM, audit, chart, object, output_of, rbac, wait_until,
};

const CRDS_PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Whether the API server records the scheduler's requests, which slows it.
#[derive(Clone, Copy, PartialEq)]
pub enum Audit {
    /// For tests.
    On,
    /// For benchmarks.
    Off,
}

/// A running control plane. It dereferences to its admin's [`Api`].
pub struct ControlPlane {
    admin: Api,
    api_server: Mutex<(Command, Process)>,
    _etcd: Process,
    url: String,
    admin_kubeconfig: PathBuf,
    /// The UIDs of the objects that [`Self::clear`] leaves.
    fixtures: HashSet<Value>,
    files_made: AtomicUsize,
    folder: TempDir,
    _janitor: Janitor,
}

impl Deref for ControlPlane {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.admin
    }
}

/// The CRDs under test, as one manifest.
pub fn crds() -> String {
    let Some(folder) = std::env::var_os("SCORIA_TEST_CRDS") else {
        return output_of(super::scoria().arg("crds"), "");
    };
    let files = fs::read_dir(folder).expect("SCORIA_TEST_CRDS must name a folder");
    let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    texts.collect::<Vec<_>>().join("\n---\n")
}

fn etcd(folder: &Path, url: &str, peer_port: u16) -> Command {
    let peer = format!("http://127.0.0.1:{peer_port}");
    let mut etcd = Command::new("etcd");
    etcd.current_dir(folder).args([
        "--data-dir=etcd",
        "--quota-backend-bytes=8000000000",
        &format!("--listen-client-urls={url}"),
        &format!("--advertise-client-urls={url}"),
        &format!("--listen-peer-urls={peer}"),
        &format!("--initial-advertise-peer-urls={peer}"),
        &format!("--initial-cluster=default={peer}"),
    ]);
    etcd
}

fn api_server(folder: &Path, etcd_url: &str, port: u16, token: &str, audit: Audit) -> Command {
    fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters")).unwrap();
    let mut server = Command::new("kube-apiserver");
    server.current_dir(folder).args([
        &format!("--etcd-servers={etcd_url}"),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        // The server makes this key for TLS before it reads these flags, and any key will do.
        "--service-account-key-file=apiserver.key",
        "--service-account-signing-key-file=apiserver.key",
        "--service-account-issuer=scoria-tests",
        // These two rely on controllers, to make service accounts and to lift a new node's taint.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]);
    if audit == Audit::On {
        fs::write(folder.join("audit.json"), audit::policy().to_string()).unwrap();
        server.args(["--audit-policy-file=audit.json", "--audit-log-path=audit.log"]);
    }
    server
}

fn kubeconfig(folder: &Path, url: &str, token: &str) -> Value {
    let cluster = json!({"server": url, "certificate-authority": folder.join("apiserver.crt")});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
    })
}

#[track_caller]
fn wait_on(server: &mut Process, what: &str, mut holds: impl FnMut() -> bool) {
    wait_until(what, || {
        assert!(server.exit_status().is_none(), "the API server ended:\n{}", server.log());
        holds()
    });
}

fn wait_until_ready(server: &mut Process, admin: &Api) {
    let ready = || admin.send(Method::GET, "/readyz", &Value::Null).0.is_success();
    wait_on(server, "the API server is ready", ready);
}

impl ControlPlane {
    /// Starts one. It stops when it is dropped, or when this process ends.
    pub fn start(audit: Audit) -> Self {
        // On a disk, etcd spends its time in fsync.
        let folder = TempDir::with_prefix_in("scoria-", "/dev/shm")
            .or_else(|_| TempDir::with_prefix("scoria-"))
            .unwrap();
        let path = folder.path();
        let janitor = Janitor::new("sleep 1; rm -rf", path);
        let [port, etcd_port, peer_port] = free_ports();
        let url = format!("https://127.0.0.1:{port}");
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let token = format!("{:032x}", rand::random::<u128>());

        let etcd = Process::start(&mut etcd(path, &etcd_url, peer_port), &path.join("etcd.log"));
        let mut command = api_server(path, &etcd_url, port, &token, audit);
        let mut server = Process::start(&mut command, &path.join("apiserver.log"));
        wait_on(&mut server, "there is a certificate", || path.join("apiserver.key").exists());
        let config = kubeconfig(path, &url, &token);
        let admin_kubeconfig = path.join("admin.kubeconfig");
        fs::write(&admin_kubeconfig, config.to_string()).unwrap();
        let admin = Api::connect(&config);
        wait_until_ready(&mut server, &admin);

        let mut plane = Self {
            admin,
            api_server: Mutex::new((command, server)),
            _etcd: etcd,
            url,
            admin_kubeconfig,
            fixtures: HashSet::new(),
            files_made: AtomicUsize::new(0),
            folder,
            _janitor: janitor,
        };
        plane.create(&object("Namespace", SYSTEM));
        plane.apply(&format!("{}\n---\n{}", chart(&[]), rbac::volcano_account()));
        plane.install_crds();
        let everything = KINDS.iter().flat_map(|kind| plane.list(kind.0));
        plane.fixtures = everything.map(|object| object["metadata"]["uid"].clone()).collect();
        plane
    }

    /// Installs the CRDs that are missing, and waits until all are served.
    pub fn install_crds(&self) {
        self.apply(&crds());
        self.wait_for_crds();
    }

    /// Waits until every CRD is served. `kubectl wait` fails on one that has no conditions yet.
    pub fn wait_for_crds(&self) {
        let is_served =
            |crd: &Value| crd.condition("Established").is_some_and(|c| c["status"] == "True");
        wait_until("the CRDs are served", || {
            let list = self.must(Method::GET, CRDS_PATH, &Value::Null);
            list["items"].as_array().unwrap().iter().all(is_served)
        });
    }

    pub(super) fn restart_api_server(&self) {
        let (command, server) = &mut *self.api_server.lock().unwrap();
        server.kill();
        *server = Process::start(command, &self.folder.path().join("apiserver.log"));
        wait_until_ready(server, &self.admin);
    }

    /// Deletes every object made since the start.
    pub fn clear(&self) {
        for (kind, ..) in KINDS {
            let mut objects = self.list(kind);
            objects.retain(|object| {
                let fixture = self.fixtures.contains(&object["metadata"]["uid"]);
                let of_devices = object["metadata"]["labels"]["mx-consumer-cim"].is_string();
                !fixture && (of_devices || object.namespace() != "kube-system")
            });
            self.purge(&objects);
        }
    }

    /// Runs kubectl as admin on `input`, and returns what it printed. It must succeed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", &self.admin_kubeconfig);
        kubectl.env("KUBECACHEDIR", self.folder.path().join("kubectl"));
        output_of(kubectl.args(arguments), input)
    }

    /// Applies YAML or JSON manifests of any kinds.
    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        self.kubectl(&["apply", "--server-side", "--filename=-"], manifests);
    }

    /// A fresh path that ends in `name`, in a folder that goes with the control plane.
    pub fn new_path(&self, name: &str) -> PathBuf {
        let number = self.files_made.fetch_add(1, Ordering::Relaxed);
        self.folder.path().join(format!("{number}-{name}"))
    }

    /// Writes a file at a fresh path.
    pub fn new_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.new_path(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// The admin's kubeconfig, for commands that an operator runs. It is not for `scoria run`.
    pub fn admin_kubeconfig(&self) -> &Path {
        &self.admin_kubeconfig
    }

    /// A kubeconfig file for the scheduler's service account.
    pub fn kubeconfig(&self, rbac: Rbac) -> PathBuf {
        self.new_file("kubeconfig", self.account_config(rbac).to_string())
    }

    /// The same, for a scheduler that is to reach the API server through `proxy`.
    pub fn kubeconfig_through(&self, proxy: &Proxy, rbac: Rbac) -> PathBuf {
        let config = self.account_config(rbac).set("/clusters/0/cluster/server", proxy.url());
        self.new_file("kubeconfig", config.to_string())
    }

    /// A connection as the scheduler's service account.
    pub fn connect_as(&self, rbac: Rbac) -> Api {
        Api::connect(&self.account_config(rbac))
    }

    fn account_config(&self, rbac: Rbac) -> Value {
        let path = format!("/api/v1/namespaces/{SYSTEM}/serviceaccounts/{}/token", rbac.account());
        let granted = self.must(Method::POST, &path, &json!({"spec": {}}));
        kubeconfig(self.folder.path(), &self.url, granted["status"]["token"].as_str().unwrap())
    }

    pub(super) fn audit_log(&self) -> PathBuf {
        self.folder.path().join("audit.log")
    }

    /// Starts the real kube-scheduler, with no limit on its rate that it would reach.
    pub fn kube_scheduler(&self) -> Process {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.admin_kubeconfig, "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": false},
        });
        let config = self.new_file("kube-scheduler.json", config.to_string());
        let mut command = Command::new("kube-scheduler");
        command.arg("--secure-port=0").arg("--config").arg(config);
        Process::start(&mut command, &self.new_path("kube-scheduler.log"))
    }
}
