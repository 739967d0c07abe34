//! Claims and volumes, and which of them each node's pods use.

use std::hash::Hash;

use compact_str::format_compact;
use foldhash::{HashMap, HashSet};

use super::{NodeId, Snapshot};
use crate::ingest::objects::{Claim, CsiVolume, Pod, StorageClass, Text, Volume, VolumeClaim};

/// A claim's namespace and name.
type ClaimKey = (Text, Text);

/// A claim, or the name of one that placed pods use although it is not known.
#[derive(Debug, Default)]
struct ClaimEntry {
    object: Option<VolumeClaim>,
    /// How many pods on each node use it.
    users: HashMap<NodeId, u32>,
    /// What it counts as on those nodes.
    attachment: Option<CsiVolume>,
}

/// One CSI driver.
#[derive(Debug, Default)]
pub struct Driver {
    /// How many volumes each node can attach, by the node's name.
    pub limits: HashMap<Text, u32>,
    /// For each node, its volumes' handles, with how many claims lead to each.
    pub attached: HashMap<NodeId, HashMap<Text, u32>>,
}

/// Everything about storage.
#[derive(Debug, Default)]
pub struct Volumes {
    claims: HashMap<ClaimKey, ClaimEntry>,
    volumes: HashMap<Text, Volume>,
    claims_by_volume: HashMap<Text, HashSet<ClaimKey>>,
    classes: HashMap<Text, StorageClass>,
    drivers: HashMap<Text, Driver>,
}

impl Pod {
    /// The names of its claims, each with whether it is an ephemeral volume's.
    pub fn claim_names(&self) -> impl Iterator<Item = (Text, bool)> {
        self.spec.claims.iter().map(|claim| match claim {
            Claim::Named(name) => (name.clone(), false),
            Claim::Ephemeral(volume) => (format_compact!("{}-{volume}", self.meta.name), true),
        })
    }
}

/// Adds 1 or -1 to a count, and says whether it has just appeared or gone.
fn count<K: Hash + Eq + Clone>(counts: &mut HashMap<K, u32>, key: &K, times: i8) -> bool {
    let count = counts.entry(key.clone()).or_default();
    *count = count.wrapping_add_signed(times.into());
    match *count {
        0 => counts.remove(key).is_some(),
        count => count == 1 && times > 0,
    }
}

fn attach(drivers: &mut HashMap<Text, Driver>, times: i8, node: NodeId, volume: &CsiVolume) {
    let attached = &mut drivers.entry(volume.driver.clone()).or_default().attached;
    count(attached.entry(node).or_default(), &volume.handle, times);
}

impl Volumes {
    fn entry(&self, namespace: &str, name: &str) -> Option<&ClaimEntry> {
        self.claims.get(&(namespace.into(), name.into()))
    }

    /// The claim of this name.
    pub fn claim(&self, namespace: &str, name: &str) -> Option<&VolumeClaim> {
        self.entry(namespace, name)?.object.as_ref()
    }

    /// The volume that a claim is bound to, if it is known.
    pub fn volume_of(&self, claim: &VolumeClaim) -> Option<&Volume> {
        self.volumes.get(&claim.volume).filter(|_| claim.bound)
    }

    /// The class of a claim that can be bound only once its pod has a node.
    pub fn delaying_class(&self, claim: &VolumeClaim) -> Option<&StorageClass> {
        self.class_of(claim).filter(|class| class.delays && claim.volume.is_empty())
    }

    /// How many pods that have a node use a claim.
    pub fn users(&self, namespace: &str, name: &str) -> u32 {
        self.entry(namespace, name).map_or(0, |entry| entry.users.values().sum())
    }

    /// The volume that a claim takes up on a node, and its driver.
    pub fn attachment(&self, namespace: &str, name: &str) -> Option<(&CsiVolume, &Driver)> {
        let volume = self.entry(namespace, name)?.attachment.as_ref()?;
        Some((volume, self.drivers.get(&volume.driver)?))
    }

    /// Of several default classes, Kubernetes takes the newest, and then the first by name.
    fn class_of(&self, claim: &VolumeClaim) -> Option<&StorageClass> {
        let Some(name) = &claim.class else {
            let defaults = self.classes.values().filter(|class| class.is_default);
            return defaults
                .min_by_key(|class| (std::cmp::Reverse(class.meta.created), &class.meta.name));
        };
        self.classes.get(name)
    }

    /// Notes that a pod has left one node, joined another, or both.
    pub(super) fn move_user(&mut self, pod: &Pod, left: Option<NodeId>, joined: Option<NodeId>) {
        if left == joined {
            return;
        }
        for (name, _) in pod.claim_names() {
            let key = (pod.meta.namespace.clone(), name);
            let entry = self.claims.entry(key.clone()).or_default();
            for (times, node) in [(-1, left), (1, joined)] {
                if let Some(node) = node
                    && count(&mut entry.users, &node, times)
                    && let Some(volume) = &entry.attachment
                {
                    attach(&mut self.drivers, times, node, volume);
                }
            }
            self.drop_if_unused(&key);
        }
    }

    fn drop_if_unused(&mut self, key: &ClaimKey) {
        if self.claims[key].object.is_none() && self.claims[key].users.is_empty() {
            self.claims.remove(key);
        }
    }

    /// Works out again what a claim counts as. One without a volume counts for its provisioner.
    fn reattach(&mut self, key: &ClaimKey) {
        let new = self.claims[key].object.as_ref().and_then(|claim| {
            match self.volumes.get(&claim.volume) {
                Some(volume) => volume.csi.clone(),
                None => {
                    let driver = self.class_of(claim)?.provisioner.clone()?;
                    Some(CsiVolume { driver, handle: format_compact!("{}/{}", key.0, key.1) })
                }
            }
        });
        let Some(entry) = self.claims.get_mut(key).filter(|entry| entry.attachment != new) else {
            return;
        };
        let old = std::mem::replace(&mut entry.attachment, new);
        for (times, volume) in [(-1, &old), (1, &entry.attachment)] {
            let Some(volume) = volume else { continue };
            entry.users.keys().for_each(|node| attach(&mut self.drivers, times, *node, volume));
        }
    }
}

/// Sets or removes an entry, and says whether that changed it.
fn set<T: PartialEq>(map: &mut HashMap<Text, T>, name: &str, value: Option<T>) -> bool {
    let changes = map.get(name) != value.as_ref();
    map.remove(name);
    map.extend(value.map(|value| (name.into(), value)));
    changes
}

/// Each of these takes `None` to remove the object.
impl Snapshot {
    pub(super) fn set_volume_claim(&mut self, key: ClaimKey, claim: Option<VolumeClaim>) {
        let volumes = &mut self.volumes;
        if volumes.claim(&key.0, &key.1) == claim.as_ref() {
            return;
        }
        let volume = claim.as_ref().map(|claim| claim.volume.clone());
        let entry = volumes.claims.entry(key.clone()).or_default();
        if let Some(old) = std::mem::replace(&mut entry.object, claim)
            && let Some(sharing) = volumes.claims_by_volume.get_mut(&old.volume)
            && sharing.remove(&key)
            && sharing.is_empty()
        {
            volumes.claims_by_volume.remove(&old.volume);
        }
        if let Some(volume) = volume.filter(|name| !name.is_empty()) {
            volumes.claims_by_volume.entry(volume).or_default().insert(key.clone());
        }
        volumes.reattach(&key);
        volumes.drop_if_unused(&key);
        self.note_storage_edit();
    }

    pub(super) fn set_volume(&mut self, name: &str, volume: Option<Volume>) {
        if set(&mut self.volumes.volumes, name, volume) {
            let claims = self.volumes.claims_by_volume.get(name).cloned().unwrap_or_default();
            claims.iter().for_each(|key| self.volumes.reattach(key));
            self.note_storage_edit();
        }
    }

    pub(super) fn set_storage_class(&mut self, name: &str, class: Option<StorageClass>) {
        if set(&mut self.volumes.classes, name, class) {
            let claims: Vec<_> = self.volumes.claims.keys().cloned().collect();
            claims.iter().for_each(|key| self.volumes.reattach(key));
            self.note_storage_edit();
        }
    }

    pub(super) fn set_attach_limits(&mut self, node: &str, limits: &[(Text, u32)]) {
        let (drivers, mut changes) = (&mut self.volumes.drivers, false);
        limits.iter().for_each(|(name, _)| _ = drivers.entry(name.clone()).or_default());
        for (name, driver) in drivers {
            let limit = limits.iter().find(|(own, _)| own == name).map(|(_, limit)| *limit);
            changes |= set(&mut driver.limits, node, limit);
        }
        if changes {
            self.note_storage_edit();
        }
    }

    /// Only jobs that read storage wait on every change, so this need not wake the rest.
    fn note_storage_edit(&mut self) {
        self.stamps.edits = self.stamps.next();
        self.news.any = true;
    }
}
