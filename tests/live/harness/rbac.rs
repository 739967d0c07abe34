//! The rights that the scheduler runs with. It never runs as admin.

use std::process::Command;

use serde_json::{Value, json};

use super::{SYSTEM, output_of};

/// Whose RBAC rules the scheduler's service account has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rbac {
    /// Those that Volcano's Helm chart gives its scheduler.
    Volcano,
    /// Those of the chart in `deploy/`.
    Chart,
}

impl Rbac {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Volcano, Self::Chart];

    /// The service account's name.
    pub fn account(self) -> &'static str {
        match self {
            Self::Volcano => "volcano-scheduler",
            Self::Chart => "scoria",
        }
    }

    /// The rights for the running test. Its name picks them, so tests alternate but each repeats.
    pub(super) fn for_this_test() -> Self {
        match std::env::var("SCORIA_TEST_RBAC").as_deref() {
            Ok("volcano") => Self::Volcano,
            Ok("chart") => Self::Chart,
            Ok(other) => panic!("SCORIA_TEST_RBAC is {other:?}, but must be volcano or chart"),
            Err(_) => Self::ALL[std::thread::current().name().map_or(0, str::len) % 2],
        }
    }
}

/// The chart in `deploy/`, rendered with these extra arguments for `helm template`.
pub fn chart(arguments: &[&str]) -> String {
    output_of(helm_template().args(arguments), "")
}

/// The command that renders it.
pub fn helm_template() -> Command {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/chart");
    let mut helm = Command::new("helm");
    helm.args(["template", Rbac::Chart.account(), folder, "--namespace", SYSTEM]);
    helm
}

/// What Volcano's scheduler may do: API group, resources and verbs. Rights to kinds that Scoria
/// has no use for are left out.
const VOLCANO_RULES: &[(&str, &str, &str)] = &[
    ("", "namespaces services", "get list watch"),
    ("", "resourcequotas", "list watch"),
    ("", "nodes", "get list watch update patch"),
    ("", "pods", "get list watch patch delete"),
    ("", "pods/binding", "create"),
    ("", "pods/status", "update"),
    ("", "persistentvolumes persistentvolumeclaims", "list watch update"),
    ("", "events", "list watch create update patch"),
    ("", "configmaps", "get list watch create update delete"),
    ("apiextensions.k8s.io", "customresourcedefinitions", "get list watch create delete"),
    ("apps", "daemonsets replicasets statefulsets", "get list watch"),
    ("coordination.k8s.io", "leases", "get watch create update"),
    ("policy", "poddisruptionbudgets", "list watch"),
    ("scheduling.k8s.io", "priorityclasses", "get list watch"),
    ("storage.k8s.io", "storageclasses csinodes csidrivers", "list watch"),
    ("storage.k8s.io", "csistoragecapacities volumeattachments", "list watch"),
    ("batch.volcano.sh", "jobs", "get list watch update delete"),
    ("batch.volcano.sh", "jobs/status", "update patch"),
    ("nodeinfo.volcano.sh", "numatopologies", "get list watch delete"),
    ("scheduling.volcano.sh", "podgroups", "list watch update"),
    ("scheduling.volcano.sh", "queues", "get list watch create update delete"),
    ("scheduling.volcano.sh", "queues/status", "update"),
    ("topology.volcano.sh", "hypernodes hypernodes/status", "get list watch"),
];

/// A service account with [`VOLCANO_RULES`], as a manifest.
pub(super) fn volcano_account() -> String {
    let words = |text: &'static str| text.split(' ').collect::<Vec<_>>();
    let rules: Vec<Value> = (VOLCANO_RULES.iter())
        .map(|(group, resources, verbs)| {
            json!({"apiGroups": [group], "resources": words(resources), "verbs": words(verbs)})
        })
        .collect();
    let name = Rbac::Volcano.account();
    let version = "rbac.authorization.k8s.io/v1";
    let items = json!([
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": SYSTEM}},
        {"apiVersion": version, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules},
        {
            "apiVersion": version,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}],
        },
    ]);
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}
