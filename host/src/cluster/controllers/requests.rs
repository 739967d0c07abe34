//! The controllers' errands that take several requests. Each can be repeated without harm.

use bytes::Bytes;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::cluster::api::{Api, Failure, body};
use crate::cluster::outbox::Call;
use crate::cluster::sources::{Key, Names};
use crate::ingest::job::keys;
use crate::ingest::objects::Kind;

pub type Outcome = Result<(), Failure>;

pub const SECRETS: Names = Names::new("v1", "Secret", "secrets");
pub const SERVICES: Names = Names::new("v1", "Service", "services");
pub const NETWORK_POLICIES: Names =
    Names::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");

/// An errand that usually takes so many requests.
pub fn errand<F>(requests: usize, make: impl FnOnce(Api) -> F + Send + 'static) -> Call
where
    F: Future<Output = Outcome> + Send + 'static,
{
    let steps = |api| Box::pin(async { make(api).await.map(|()| Bytes::new()) }) as _;
    Call::Steps(requests as u32, Box::new(steps))
}

/// A failure that the controller has found by itself.
pub fn refusal(code: StatusCode, message: String) -> Failure {
    Failure::Answer { code, message, is_budget: false, retry_after: None }
}

/// The options that confine a deletion to one object, and with `version` to one state of it.
pub fn only(uid: &str, version: Option<&str>) -> Vec<u8> {
    let preconditions = json!({"uid": uid, "resourceVersion": version});
    body(&json!({"preconditions": preconditions, "propagationPolicy": "Background"}))
}

/// Deletes the object with this UID, if it is still there.
pub async fn delete(api: &Api, path: &str, uid: &str) -> Outcome {
    match api.write(Method::DELETE, path, only(uid, None)).await {
        Err(failure) if !failure.is_outdated() => Err(failure),
        _ => Ok(()),
    }
}

pub async fn find(api: &Api, path: String) -> Result<Option<Value>, Failure> {
    match api.get_json(path).await {
        Err(failure) if failure.is(StatusCode::NOT_FOUND) => Ok(None),
        found => found.map(Some),
    }
}

/// Deletes an object if it is still as it was read.
async fn delete_as_read(api: &Api, path: &str, object: &Value) -> Outcome {
    let field = |name| object["metadata"][name].as_str();
    let options = only(field("uid").unwrap_or_default(), field("resourceVersion"));
    api.write(Method::DELETE, path, options).await.map(drop)
}

fn controller(object: &Value) -> &Value {
    let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    owners.find(|owner| owner["controller"] == true).unwrap_or(&Value::Null)
}

/// Deletes the object at `path`, if the Job with this UID controls it.
pub async fn remove(api: &Api, path: String, owner: &str) -> Outcome {
    match find(api, path.clone()).await? {
        Some(found) if controller(&found)["uid"] == owner => {
            delete_as_read(api, &path, &found).await
        }
        _ => Ok(()),
    }
}

/// An object that a Job needs.
pub struct Need {
    pub names: Names,
    pub manifest: Value,
    /// The JSON pointers of the fields that are kept up to date.
    pub kept: &'static [&'static str],
    /// One of the same name that someone else has made will do.
    pub takes_any: bool,
}

impl Need {
    pub fn new(names: Names, manifest: Value, kept: &'static [&'static str]) -> Self {
        Self { names, manifest, kept, takes_any: false }
    }

    pub fn group(manifest: Value) -> Self {
        Self::new(Kind::PodGroup.into(), manifest, &["/spec"])
    }

    fn key(&self) -> Key {
        let field = |name| self.manifest["metadata"][name].as_str().unwrap_or_default();
        Key::new(field("namespace"), field("name"))
    }

    pub fn path(&self) -> String {
        self.names.path(&self.key())
    }

    /// Creates or updates it. One that an earlier run, or an earlier Job of the same name, has left
    /// is replaced.
    pub async fn meet(&self, api: &Api) -> Outcome {
        let (key, kind) = (self.key(), self.names.name);
        let (collection, path) = (self.names.collection(&key.namespace), self.path());
        let create = async || api.write(Method::POST, &collection, body(&self.manifest)).await;
        match create().await {
            Err(failure) if failure.is(StatusCode::CONFLICT) => {}
            created => return created.map(drop),
        }
        let Some(found) = find(api, path.clone()).await? else { return create().await.map(drop) };
        let (own, other) = (controller(&self.manifest), controller(&found));
        let run = |object: &Value| object["metadata"]["annotations"][keys::JOB_VERSION].clone();
        if ["apiVersion", "kind", "name"].iter().any(|field| own[field] != other[field]) {
            let message = format!("the {kind} {} exists, and does not belong to the Job", key.name);
            return if self.takes_any { Ok(()) } else { Err(refusal(StatusCode::LOCKED, message)) };
        }
        if !found["metadata"]["deletionTimestamp"].is_null() {
            let message = format!("an earlier {kind} {} is still being deleted", key.name);
            return Err(refusal(StatusCode::LOCKED, message));
        }
        let is_of_this_run = run(&found).is_null() || run(&found) == run(&self.manifest);
        if own["uid"] != other["uid"] || !is_of_this_run {
            delete_as_read(api, &path, &found).await?;
            return create().await.map(drop);
        }
        let mut updated = found.clone();
        for pointer in self.kept {
            if let Some((old, new)) =
                updated.pointer_mut(pointer).zip(self.manifest.pointer(pointer))
            {
                *old = new.clone();
            }
        }
        if updated != found {
            api.write(Method::PUT, &path, body(&updated)).await?;
        }
        Ok(())
    }
}
