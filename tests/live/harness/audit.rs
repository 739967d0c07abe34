//! The API server's own record of what the scheduler asked of it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::{Value, json};

use super::SYSTEM;

/// Records the scheduler's requests only, and the bodies of its binds.
pub(super) fn policy() -> Value {
    let accounts = [format!("system:serviceaccounts:{SYSTEM}")];
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "Request", "userGroups": accounts, "resources": [{"resources": ["pods/binding"]}]},
            {"level": "Metadata", "userGroups": accounts},
        ],
    })
}

/// One request of a scheduler's that the API server answered.
#[derive(Clone, Debug)]
pub struct Audited {
    /// Such as `list`, `create` or `update`.
    pub verb: String,
    /// Such as `podgroups` or `pods/binding`.
    pub resource: String,
    /// The object's name, or nothing.
    pub name: String,
    /// The HTTP status of the answer.
    pub code: u64,
    /// When the server received it.
    pub received: jiff::Timestamp,
    /// The Binding, if it was a bind.
    pub body: Value,
}

impl Audited {
    /// Whether it asked for a change.
    pub fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str())
    }

    /// Whether it asked for a bind.
    pub fn is_bind(&self) -> bool {
        self.resource == "pods/binding"
    }
}

/// The requests in the log from byte `offset` on, in the order of their answers.
pub(super) fn read(log: &Path, offset: u64) -> Vec<Audited> {
    let mut file = File::open(log).expect("this control plane keeps no audit log");
    let mut text = String::new();
    file.seek(SeekFrom::Start(offset)).unwrap();
    file.read_to_string(&mut text).unwrap();
    // The last line may be half written.
    let events = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let audited = events.map(|event| {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str);
        let resource = [text("/objectRef/resource"), text("/objectRef/subresource")];
        Audited {
            verb: text("/verb").unwrap().into(),
            resource: resource.into_iter().flatten().collect::<Vec<_>>().join("/"),
            name: text("/objectRef/name").unwrap_or_default().into(),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            received: text("/requestReceivedTimestamp").unwrap().parse().unwrap(),
            body: event["requestObject"].clone(),
        }
    });
    audited.collect()
}
