//! A real control plane for tests and benchmarks.
//!
//! A test takes the shared [`Cluster`], creates objects as its admin, starts `scoria run` as a
//! service account, waits, and ends with [`Cluster::assert_settled`]:
//!
//! ```text
//! let cluster = Cluster::take();
//! cluster.create_all(&nodes(2, 4));
//! cluster.create_all(&gang("a", 8, 1));
//! let _scheduler = cluster.scheduler(&[]);
//! cluster.assert_settled();
//! ```
//!
//! | Variable | Effect |
//! |---|---|
//! | `SCORIA_TEST_CRDS` | A folder of CRDs to install in place of those from `scoria crds` |
//! | `SCORIA_TEST_JOBS` | A folder of more Jobs to run to their ends, besides those in `examples/jobs` |
//! | `SCORIA_TEST_TORCH` | A Python that has torch, to run the PyTorch example's processes |
//! | `SCORIA_TEST_RBAC` | `volcano` or `chart`: the rights of every test that does not choose |

mod api;
mod audit;
mod cluster;
#[path = "../../components.rs"]
pub mod components;
mod control_plane;
mod invariants;
mod kubelet;
mod objects;
mod plugins;
mod process;
mod proxy;
mod rbac;
mod reports;
mod scheduler;

use std::time::{Duration, Instant};

pub use api::{Api, path_of};
pub use audit::Audited;
pub use cluster::Cluster;
pub use control_plane::{Audit, ControlPlane, crds};
pub use kubelet::Kubelet;
pub use objects::*;
pub use plugins::*;
pub use process::{Process, Signal, free_ports, output_of, scoria};
pub use proxy::{Call, Fault, Proxy};
pub use rbac::{Rbac, chart, helm_template};
pub use reports::*;
pub use scheduler::Scheduler;

/// The namespace of the scheduler, its conf and its Lease.
pub const SYSTEM: &str = "volcano-system";

/// How long anything may take. It is generous because it is only there to end a failing test.
const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "timed out waiting until {what}");
        let pause = start.elapsed() / 4;
        std::thread::sleep(pause.clamp(Duration::from_millis(5), Duration::from_millis(500)));
    }
}

/// Polls until `holds` is true.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
