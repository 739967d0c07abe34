//! `metadata`.

use jiff::Timestamp;
use serde::Deserialize;

use super::error::{FieldError, require};
use super::fields::{Scalar, Sections, Switch};
use crate::ingest::objects::{Meta, Owner, TextMap};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const LONGEST_NAME: usize = 253;

/// An object's `metadata`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
pub struct ObjectMeta {
    name: Scalar,
    namespace: Scalar,
    uid: Scalar,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    pub(super) labels: TextMap,
    #[serde(deserialize_with = "without_last_applied")]
    pub(super) annotations: TextMap,
    owner_references: Sections<OwnerReference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OwnerReference {
    api_version: Scalar,
    kind: Scalar,
    name: Scalar,
    uid: Scalar,
    controller: Switch,
}

impl ObjectMeta {
    /// Checks it and applies defaults. Errors' paths start with `metadata`.
    pub fn into_meta(self, namespaced: bool) -> Result<Meta, FieldError> {
        let name = self.name.required("metadata.name")?;
        let namespace = match namespaced {
            false => "".into(),
            true if self.namespace.is_empty() => "default".into(),
            true => self.namespace.0,
        };
        check_name("metadata.name", &name)?;
        check_name("metadata.namespace", &namespace)?;
        let owner = self.owner_references.0.into_iter().find(|owner| owner.controller.0);
        let owner = owner.map(|owner| {
            let OwnerReference { api_version, kind, name, uid, .. } = owner.0;
            Box::new(Owner { api_version: api_version.0, kind: kind.0, name: name.0, uid: uid.0 })
        });
        Ok(Meta {
            name,
            namespace,
            uid: self.uid.0,
            created: self.creation_timestamp,
            deleting: self.deletion_timestamp.is_some(),
            labels: self.labels,
            annotations: self.annotations,
            owner,
        })
    }
}

/// Names are printed, and joined as `namespace/name`.
fn check_name(field: &str, name: &str) -> Result<(), FieldError> {
    require(name.len() <= LONGEST_NAME, field, "must have at most 253 characters")?;
    let plain = name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'/');
    require(plain, field, "must be printable ASCII, without spaces or slashes")
}

fn without_last_applied<'de, D: serde::Deserializer<'de>>(map: D) -> Result<TextMap, D::Error> {
    let all = TextMap::deserialize(map)?;
    Ok(match all.get(LAST_APPLIED) {
        Some(_) => all.iter().filter(|(key, _)| *key != LAST_APPLIED).collect(),
        None => all,
    })
}
