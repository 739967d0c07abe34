//! `run --controllers`. No garbage collector runs, so whatever is cleaned up is Scoria's doing.

mod examples;
mod faults;
mod groups;
mod lifecycle;
mod ownership;
mod walkthroughs;

use serde_json::{Value, json};

use crate::harness::*;

const CONTROLLERS: &[&str] = &["--controllers"];

/// A cluster with one large node.
fn cluster() -> Cluster {
    let cluster = Cluster::take_with(Rbac::Chart);
    cluster.create(&node("n0", 64));
    cluster
}

/// A Command, as `vcctl` writes it.
fn command(name: &str, action: &str, target: &Value) -> Value {
    let target = json!({
        "apiVersion": target["apiVersion"],
        "kind": target["kind"],
        "name": target.name(),
        "uid": uid(target),
    });
    object("Command", name).set("/action", action).set("/target", target)
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap()
}

fn state(job: &Value) -> &Value {
    &job["status"]["state"]
}

/// The phases that a Job has been through.
fn history(job: &Value) -> String {
    let conditions = job["status"]["conditions"].as_array().unwrap().iter();
    conditions.map(|own| own["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

trait Jobs {
    fn wait_for_phase(&self, job: &str, phase: &str) -> Value;
    /// Waits until the Job's status and an Event of its own both say `text`.
    fn wait_for_complaint(&self, job: &str, text: &str) -> Value;
    fn wait_until_gone(&self, kind: &str, name: &str);
    /// Of all objects of this kind in the namespace `default`.
    fn names(&self, kind: &str) -> Vec<String>;
}

impl Jobs for Cluster {
    #[track_caller]
    fn wait_for_phase(&self, job: &str, phase: &str) -> Value {
        self.wait_for_object("Job", job, |job| state(job)["phase"] == phase)
    }

    #[track_caller]
    fn wait_for_complaint(&self, job: &str, text: &str) -> Value {
        let says = |own: &Value| own["message"].as_str().is_some_and(|said| said.contains(text));
        let job = self.wait_for_object("Job", job, |job| says(state(job)));
        let is_about_it =
            |event: &Value| event["involvedObject"]["uid"] == uid(&job) && says(event);
        wait_until("there is an Event", || self.list("Event").iter().any(is_about_it));
        job
    }

    #[track_caller]
    fn wait_until_gone(&self, kind: &str, name: &str) {
        wait_until(&format!("{kind} {name} has gone"), || self.find(kind, name).is_none());
    }

    fn names(&self, kind: &str) -> Vec<String> {
        let all = self.list(kind).into_iter().filter(|own| own.namespace() == "default");
        all.map(|own| own.name().to_owned()).collect()
    }
}
