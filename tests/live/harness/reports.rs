//! What tests and benchmarks of the job reports share.

use http::Method;
use serde_json::{Value, json};

use super::{ControlPlane, Manifest, Rbac, chart, wait_until};

/// The ConfigMap of the statistic.
pub const STATISTIC: &str = "mindx-dl/current-job-statistic";
/// The ConfigMap of the exceptions.
pub const EXCEPTIONS: &str = "cluster-system/scheduling-exception-report";

/// Until it is dropped, the chart's account has the rights that `jobReports.enabled` adds.
pub struct ReportRights<'a>(&'a ControlPlane, String);

impl<'a> ReportRights<'a> {
    /// Grants them, and waits until they are in force.
    pub fn grant(plane: &'a ControlPlane) -> Self {
        let rights =
            chart(&["--set=jobReports.enabled=true", "--show-only=templates/reports-rbac.yaml"]);
        plane.apply(&rights);
        let account = plane.connect_as(Rbac::Chart);
        wait_until("the rights are in force", || {
            let question = json!({"spec": {"resourceAttributes": {"verb": "create", "resource": "namespaces"}}});
            let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
            account.must(Method::POST, path, &question)["status"]["allowed"] == true
        });
        Self(plane, rights)
    }
}

impl Drop for ReportRights<'_> {
    fn drop(&mut self) {
        self.0.kubectl(&["delete", "--filename=-"], &self.1);
    }
}

/// An object whose controller is the AscendJob of this name and UID.
pub fn of_ascend_job(object: Value, name: &str, uid: &str) -> Value {
    let owner = json!({"apiVersion": "mindxdl.gitee.com/v1", "kind": "AscendJob", "name": name,
                       "uid": uid, "controller": true});
    object.set("/metadata/ownerReferences", json!([owner]))
}
