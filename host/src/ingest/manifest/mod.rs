//! Reads the fields of a manifest that scheduling needs, with the defaults of the API server and
//! of Volcano's webhook. Other fields are passed over.
//!
//! No check here may refuse what a server accepts: a running pod that is refused takes up no room.

mod affinity;
mod budget;
mod details;
mod error;
mod fields;
mod group;
mod hardware;
mod meta;
mod node;
mod node_groups;
mod pod;
mod pool;
mod quantity;
mod quota;
mod requests;
mod selector;
mod storage;
mod taint;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde::de::IgnoredAny;

pub use error::{FieldError, Printable};
use fields::Switch;
pub use fields::{List, Scalar, Section, Sections};
pub use group::Topology;
pub use meta::ObjectMeta;
pub use pod::PodTemplate;
pub use pool::SpecPool;

use super::objects::{Kind, Namespace, Object, PriorityClass, TreeOwner};

/// Reads one object of this kind, whether or not the JSON names a kind.
pub fn parse_json(kind: Kind, bytes: &[u8], specs: &mut SpecPool) -> Result<Object, FieldError> {
    let mut object = parse_unshared(kind, bytes)?;
    if let Object::Pod(pod) = &mut object {
        pod.spec = specs.share(pod.spec.clone());
    }
    Ok(object)
}

/// [`parse_json`] without a pool, for threads that leave the sharing of specs to another.
pub fn parse_unshared<'a>(kind: Kind, bytes: impl Json<'a>) -> Result<Object, FieldError> {
    Ok(match kind {
        Kind::Pod => Object::Pod(manifest(bytes)?.into_pod()?),
        Kind::Node => Object::Node(manifest(bytes)?.into_node()?),
        Kind::PodGroup => Object::PodGroup(manifest(bytes)?.into_group()?),
        Kind::Queue => Object::Queue(manifest(bytes)?.into_queue()?),
        Kind::PodDisruptionBudget => Object::PodDisruptionBudget(manifest(bytes)?.into_budget()?),
        Kind::PersistentVolumeClaim => {
            Object::PersistentVolumeClaim(manifest(bytes)?.into_claim()?)
        }
        Kind::PersistentVolume => Object::PersistentVolume(manifest(bytes)?.into_volume()?),
        Kind::StorageClass => Object::StorageClass(
            from_json::<Section<storage::StorageClassManifest>>(bytes)?.0.into_class()?,
        ),
        Kind::CsiNode => Object::CsiNode(manifest(bytes)?.into_csi_node()?),
        Kind::ResourceQuota => Object::ResourceQuota(manifest(bytes)?.into_quota()?),
        Kind::NodeRecord | Kind::SwitchList => Object::HardwareRecord(
            from_json::<Section<hardware::RecordManifest>>(bytes)?.0.into_record()?,
        ),
        Kind::HyperNode => Object::HyperNode(manifest(bytes)?.into_hyper_node()?),
        Kind::KaiTopology => Object::LabelTree(manifest(bytes)?.into_label_tree(TreeOwner::Kai)?),
        Kind::KueueTopology => {
            Object::LabelTree(manifest(bytes)?.into_label_tree(TreeOwner::Kueue)?)
        }
        Kind::Numatopology => Object::Numatopology(manifest(bytes)?.into_numa()?),
        Kind::Namespace => Object::Namespace(manifest(bytes)?.into_namespace()?),
        Kind::PriorityClass => {
            Object::PriorityClass(from_json::<Section<ClassManifest>>(bytes)?.0.into_class()?)
        }
    })
}

/// Deserializes JSON, with the field's path in any error.
pub fn from_json<'a, T: Deserialize<'a>>(json: impl Json<'a>) -> Result<T, FieldError> {
    json.read()
}

/// A manifest's JSON: its bytes, or a wrapper by which a snapshot learns which fields are read.
/// For that, each kind is read in one pass.
pub trait Json<'a>: Copy {
    /// Deserializes it.
    fn read<T: Deserialize<'a>>(self) -> Result<T, FieldError>;
}

impl<'a> Json<'a> for &'a [u8] {
    fn read<T: Deserialize<'a>>(self) -> Result<T, FieldError> {
        serde_json::from_slice(self).map_err(|error| {
            // Tracking the path is slow, so only a failure pays for it.
            let mut again = serde_json::Deserializer::from_slice(self);
            let failure = serde_path_to_error::deserialize::<_, T>(&mut again).err();
            let path = failure.map(|failure| failure.path().to_string()).unwrap_or_default();
            FieldError::new(path.trim_matches(['.', '?']), without_position(&error))
        })
    }
}

/// The error's message, without Rust's names for numbers, and without its line and column, which
/// are those of the JSON and not of the user's file.
pub fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    let text = error.to_string();
    let text = text.trim_end_matches(&position);
    match text.rsplit_once(", expected ") {
        Some((what, "i32" | "i64")) => format!("{what}, expected a whole number in range"),
        Some((what, "u16" | "u32" | "usize")) => format!("{what}, expected a count"),
        _ => text.to_owned(),
    }
}

/// The layout that most kinds share.
#[derive(Default, Deserialize)]
#[serde(default, bound = "S: Deserialize<'de> + Default, T: Deserialize<'de> + Default")]
struct Manifest<S, T> {
    /// Named so that a second `kind`, the sign of two objects run together, is an error.
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    metadata: Section<ObjectMeta>,
    spec: Section<S>,
    status: Section<T>,
}

fn manifest<'a, S, T>(bytes: impl Json<'a>) -> Result<Manifest<S, T>, FieldError>
where
    S: Deserialize<'a> + Default,
    T: Deserialize<'a> + Default,
{
    from_json(bytes).map(|Section(manifest)| manifest)
}

impl Manifest<IgnoredAny, IgnoredAny> {
    fn into_namespace(self) -> Result<Namespace, FieldError> {
        let mut meta = self.metadata.0.into_meta(false)?;
        meta.labels = meta.labels.with([("kubernetes.io/metadata.name", meta.name.as_str())]);
        Ok(Namespace { meta })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClassManifest {
    metadata: Section<ObjectMeta>,
    value: Option<i32>,
    global_default: Switch,
    preemption_policy: Scalar,
}

impl ClassManifest {
    fn into_class(self) -> Result<PriorityClass, FieldError> {
        Ok(PriorityClass {
            meta: self.metadata.0.into_meta(false)?,
            value: self.value.unwrap_or(0),
            global_default: self.global_default.0,
            never_preempts: never_preempts(&self.preemption_policy)?,
        })
    }
}

fn never_preempts(policy: &Scalar) -> Result<bool, FieldError> {
    let policies = [("", false), ("PreemptLowerPriority", false), ("Never", true)];
    policy.one_of("preemptionPolicy", &policies)
}
