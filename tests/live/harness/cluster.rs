//! One test's turn on the shared control plane.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    Audit, Audited, ControlPlane, Kubelet, Manifest, Proxy, Rbac, Scheduler, audit, invariants,
    wait_for,
};

/// How much of each scheduler's log a failing test prints.
const LOG_LINES: usize = 60;

static PLANE: LazyLock<Mutex<ControlPlane>> =
    LazyLock::new(|| Mutex::new(ControlPlane::start(Audit::On)));

/// The control plane, empty and for this test alone. If the test fails, the logs of its
/// schedulers are printed. It dereferences to the [`ControlPlane`], and so to the admin's API.
pub struct Cluster {
    plane: MutexGuard<'static, ControlPlane>,
    /// The rights that this test's schedulers have.
    pub rbac: Rbac,
    audit_offset: u64,
    logs: RefCell<Vec<PathBuf>>,
    outages: RefCell<Vec<Range<Timestamp>>>,
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Cluster {
    /// Waits for this test's turn. Half of all tests get Volcano's RBAC, and half the chart's.
    pub fn take() -> Self {
        Self::take_with(Rbac::for_this_test())
    }

    /// The same, for a test that needs certain rights.
    pub fn take_with(rbac: Rbac) -> Self {
        let plane = PLANE.lock().unwrap_or_else(|failed| {
            // A test that failed may have been half-way through replacing a CRD.
            PLANE.clear_poison();
            let plane = PoisonError::into_inner(failed);
            plane.install_crds();
            plane
        });
        plane.clear();
        let audit_offset = fs::metadata(plane.audit_log()).map_or(0, |log| log.len());
        Self { plane, rbac, audit_offset, logs: RefCell::default(), outages: RefCell::default() }
    }

    /// Runs a test once with each of the rights.
    pub fn under_each_rbac(test: impl Fn(&Self)) {
        for rbac in Rbac::ALL {
            test(&Self::take_with(rbac));
        }
    }

    /// Starts `scoria run` with these flags, as [`Scheduler::start`] describes.
    pub fn scheduler(&self, arguments: &[&str]) -> Scheduler {
        self.start_scheduler(&self.kubeconfig(self.rbac), arguments)
    }

    /// Starts `scoria run` so that it reaches the API server through `proxy`.
    pub fn scheduler_behind(&self, proxy: &Proxy, arguments: &[&str]) -> Scheduler {
        self.start_scheduler(&self.kubeconfig_through(proxy, self.rbac), arguments)
    }

    fn start_scheduler(&self, kubeconfig: &Path, arguments: &[&str]) -> Scheduler {
        let log = self.new_path("scheduler.log");
        self.logs.borrow_mut().push(log.clone());
        Scheduler::start(kubeconfig, arguments, &log)
    }

    /// Starts a proxy that forwards with the scheduler's rights.
    pub fn proxy(&self) -> Proxy {
        Proxy::start(self.connect_as(self.rbac))
    }

    /// Starts a stand-in for the kubelets of all nodes.
    pub fn kubelet(&self) -> Kubelet {
        Kubelet::start(self.plane.deref().deref().clone())
    }

    /// Kills the API server, starts it again on the same port, and waits until it is ready.
    pub fn restart_api_server(&self) {
        let start = Timestamp::now();
        self.plane.restart_api_server();
        self.outages.borrow_mut().push(start..Timestamp::now());
    }

    /// What this test's schedulers have asked of the API server so far.
    pub fn audit(&self) -> Vec<Audited> {
        audit::read(&self.audit_log(), self.audit_offset)
    }

    /// The node of each bound pod, by the pod's name.
    pub fn placements(&self) -> BTreeMap<String, String> {
        let pods = self.list("Pod");
        pods.iter().filter_map(|pod| Some((pod.name().into(), pod.node()?.into()))).collect()
    }

    /// Waits until an object exists and `holds` is true of it, and returns it.
    #[track_caller]
    pub fn wait_for_object(&self, kind: &str, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("{kind} {name} is as expected"), || self.find(kind, name).filter(&holds))
    }

    /// Waits until a pod is bound, and returns its node.
    #[track_caller]
    pub fn wait_for_node(&self, pod: &str) -> String {
        wait_for(&format!("{pod} is bound"), || self.get("Pod", pod).node().map(String::from))
    }

    /// Waits until a pod's `PodScheduled` condition is false with `text` in its message, and
    /// returns the condition.
    #[track_caller]
    pub fn wait_for_refusal(&self, pod: &str, text: &str) -> Value {
        wait_for(&format!("{pod} says {text:?}"), || {
            let found = self.get("Pod", pod);
            assert_eq!(found.node(), None, "{pod} should wait, and say {text:?}");
            let condition = found.condition("PodScheduled")?;
            condition["message"].as_str()?.contains(text).then(|| condition.clone())
        })
    }

    /// Waits until at least `count` pods are bound, and returns all placements.
    #[track_caller]
    pub fn wait_for_bound(&self, count: usize) -> BTreeMap<String, String> {
        wait_for(&format!("{count} pods are bound"), || {
            Some(self.placements()).filter(|placements| placements.len() >= count)
        })
    }

    /// Checks that no node is overfilled, that no pod was sent to a second node, and that the
    /// server refused no request as forbidden or invalid.
    #[track_caller]
    pub fn assert_sound(&self) {
        invariants::assert_no_node_overfilled(&self.list("Node"), &self.list("Pod"));
        let mut audit = self.audit();
        invariants::assert_bound_once(&audit);
        // A server that is starting forbids everything until it has read its RBAC rules.
        let outages = self.outages.borrow();
        audit.retain(|request| !outages.iter().any(|outage| outage.contains(&request.received)));
        invariants::assert_nothing_refused(&audit);
    }

    /// Waits until every pod is bound, then does [`Self::assert_sound`].
    #[track_caller]
    pub fn assert_settled(&self) {
        self.wait_for_bound(self.list("Pod").len());
        self.assert_sound();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for path in self.logs.get_mut() {
            let log = fs::read_to_string(&path).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            let last = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n");
            eprintln!("--- a scheduler's log, under {:?} RBAC ---\n{last}", self.rbac);
        }
    }
}
