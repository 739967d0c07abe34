//! A stand-in for the kubelet, which runs no containers.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::{Api, Manifest, path_of};

const PERIOD: Duration = Duration::from_millis(100);

/// Until it is dropped, starts each bound pod and finishes each deletion.
pub struct Kubelet {
    api: Api,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Kubelet {
    pub(super) fn start(api: Api) -> Self {
        let (stop, stopped) = mpsc::channel();
        let own_api = api.clone();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                sync(&own_api);
            }
        });
        Self { api, running: Some((stop, thread)) }
    }

    /// Ends a pod, whose containers all exit with this code.
    pub fn finish(&self, pod: &str, exit_code: i32) {
        let phase = if exit_code == 0 { "Succeeded" } else { "Failed" };
        let state = json!({"terminated": {"exitCode": exit_code}});
        self.api.patch_status("Pod", pod, &status(&self.api.get("Pod", pod), phase, &state));
    }

    /// Has every pod succeed, but for those that go meanwhile.
    pub fn finish_all(&self) {
        let state = json!({"terminated": {"exitCode": 0}});
        let end =
            |pod| (path_of(pod) + "/status", json!({"status": status(pod, "Succeeded", &state)}));
        self.api.send_all(Method::PATCH, self.api.list("Pod").iter().map(end));
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

fn status(pod: &Value, phase: &str, state: &Value) -> Value {
    let ready = phase == "Running";
    let containers: Vec<Value> = (pod["spec"]["containers"].as_array().unwrap().iter())
        .map(|container| {
            json!({"name": container["name"], "image": container["image"], "ready": ready, "state": state})
        })
        .collect();
    let mut conditions = pod["status"]["conditions"].as_array().cloned().unwrap_or_default();
    conditions.retain(|condition| condition["type"] != "Ready");
    conditions.push(json!({"type": "Ready", "status": if ready { "True" } else { "False" }}));
    json!({"phase": phase, "conditions": conditions, "containerStatuses": containers})
}

/// One round. What fails, because a pod changed or the server is down, is tried in the next.
fn sync(api: &Api) {
    let (_, list) =
        api.send(Method::GET, "/api/v1/pods?fieldSelector=spec.nodeName!=", &Value::Null);
    for pod in list["items"].as_array().into_iter().flatten() {
        let path = path_of(&pod.clone().set("/kind", "Pod"));
        let metadata = &pod["metadata"];
        if metadata["deletionTimestamp"].is_string() {
            let options =
                json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
            api.send(Method::DELETE, &path, &options);
        } else if pod["status"]["phase"] == "Pending" {
            let now = format!("{:.0}", jiff::Timestamp::now());
            let status = status(pod, "Running", &json!({"running": {"startedAt": now}}));
            let patch = json!({
                "metadata": {"resourceVersion": metadata["resourceVersion"]},
                "status": status.set("/startTime", now),
            });
            api.send(Method::PATCH, &(path + "/status"), &patch);
        }
    }
}
