//! What a pod requests, summed as the kubelet sums it.

use serde::Deserialize;

use super::error::FieldError;
use super::fields::{Scalar, Section, Sections};
use super::pod::{Container, Spec, Status};
use super::quantity::{Milli, ResourceList};
use crate::ingest::objects::{self, Quantities};

/// What scoring assumes of a container that states no request.
const PADDING: [(&str, Milli); 2] = [("cpu", Milli(100)), ("memory", Milli((200 << 20) * 1000))];

/// `resources`, of a container or a pod.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Resources {
    requests: ResourceList,
    limits: ResourceList,
}

/// What the kubelet reports of a container, which differs from its spec during a resize.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ContainerStatus {
    name: Scalar,
    resources: Option<Section<Resources>>,
    allocated_resources: ResourceList,
}

impl Resources {
    /// Devices come whole.
    pub fn check(&self) -> Result<(), FieldError> {
        for (field, list) in [("requests", &self.requests), ("limits", &self.limits)] {
            let mut extended = list.iter().filter(|(name, _)| is_extended(name));
            if let Some((name, _)) = extended.find(|(_, amount)| amount.0 % 1000 != 0) {
                let field = format!("resources.{field}.{name}");
                return Err(FieldError::new(field, "must be a whole number"));
            }
        }
        Ok(())
    }

    /// A limit stands in for a missing request.
    fn defaulted(&self) -> ResourceList {
        let mut requests = self.requests.clone();
        requests.default_to(self.limits.iter());
        requests
    }
}

/// A pod's requests, and its padded requests of cpu and memory.
pub(super) fn of_pod(spec: &Spec, status: &Status) -> (Quantities, [i64; 2]) {
    let mut plain = of_containers(spec, status, &[]);
    let mut padded = of_containers(spec, status, &PADDING);
    let pod_level = of_pod_level(&spec.resources, &plain);
    for total in [&mut plain, &mut padded] {
        total.merge(pod_level.iter().filter(|(name, _)| is_pod_level(name)), |_, pod| pod);
        total.add(&spec.overhead);
    }
    let mut requests = plain.rounded();
    requests.retain(|(name, amount)| *amount > 0 && name != "pods");
    let padded = PADDING.map(|(resource, _)| {
        let found = padded.iter().find(|(name, _)| *name == resource);
        found.map_or(0, |(name, amount)| amount.units(name))
    });
    (requests, padded)
}

fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// The devices and CPUs that each container gets for itself; nothing if none gets any.
pub(super) fn by_container(spec: &Spec) -> Vec<objects::Container> {
    let init = spec.init_containers.iter().map(|container| (true, &container.0));
    let all = init.chain(spec.containers.iter().map(|container| (false, &container.0)));
    let stated = |list: &ResourceList, resource: &str| {
        list.iter().find(|(name, _)| *name == resource).map(|(_, amount)| amount.0)
    };
    let guaranteed = |resources: &Resources, resource: &str| {
        let limit = stated(&resources.limits, resource).filter(|limit| *limit > 0)?;
        stated(&resources.requests, resource).is_none_or(|own| own == limit).then_some(limit)
    };
    let is_guaranteed = all.clone().all(|(_, container)| {
        ["cpu", "memory"]
            .iter()
            .all(|resource| guaranteed(&container.resources, resource).is_some())
    });
    let describe = |(is_init, container): (bool, &Container)| {
        let Resources { requests, limits } = &*container.resources;
        let only_limited =
            limits.iter().filter(|(name, _)| requests.iter().all(|own| own.0 != *name));
        let devices = requests
            .iter()
            .chain(only_limited)
            .filter(|(name, amount)| amount.0 > 0 && is_extended(name));
        let mut devices: Quantities =
            devices.map(|(name, amount)| (name.into(), amount.units(name))).collect();
        devices.sort_unstable();
        devices.shrink_to_fit();
        let cpus = guaranteed(&container.resources, "cpu")
            .filter(|cpus| is_guaranteed && cpus % 1000 == 0);
        objects::Container {
            is_init,
            lasts: !is_init || container.is_sidecar(),
            devices,
            pinned_cpus: cpus
                .map_or(0, |cpus| u16::try_from(cpus / 1000).unwrap_or(u16::MAX).into()),
        }
    };
    let containers: Vec<_> = all.map(describe).collect();
    let any = containers.iter().any(|own| own.pinned_cpus > 0 || !own.devices.is_empty());
    if any { containers } else { Vec::new() }
}

fn is_pod_level(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory") || resource.starts_with("hugepages-")
}

/// With pod-level limits, a missing request is the containers' total, else the limit.
fn of_pod_level(resources: &Resources, containers: &ResourceList) -> ResourceList {
    let mut requests = resources.requests.clone();
    if !resources.limits.is_empty() {
        requests
            .default_to(containers.iter().filter(|(name, _)| matches!(*name, "cpu" | "memory")));
        requests.default_to(resources.limits.iter());
    }
    requests
}

/// The most that the containers need at once, from the first init container on.
fn of_containers(spec: &Spec, status: &Status, padding: &[(&str, Milli)]) -> ResourceList {
    let request = |container: &Container, statuses: &Sections<ContainerStatus>| {
        let mut request = resized(container, statuses, status.resize_is_infeasible());
        request.default_to(padding.iter().copied());
        request
    };
    let mut running = ResourceList::default();
    let mut peak = ResourceList::default();
    for container in spec.init_containers.iter() {
        if container.is_sidecar() {
            running.add(&request(container, &status.init_container_statuses));
        } else {
            let mut moment = request(container, &Sections::default());
            moment.add(&running);
            peak.raise_to(&moment);
        }
    }
    for container in spec.containers.iter() {
        running.add(&request(container, &status.container_statuses));
    }
    running.raise_to(&peak);
    running
}

/// While it is resized, a container holds the larger of its old and new requests.
fn resized(
    container: &Container,
    statuses: &Sections<ContainerStatus>,
    infeasible: bool,
) -> ResourceList {
    let status = statuses.iter().find(|status| status.name.0 == container.name.0);
    let Some(ContainerStatus { resources: Some(actual), allocated_resources, .. }) =
        status.map(|status| &status.0)
    else {
        return container.resources.defaulted();
    };
    let mut request =
        if infeasible { ResourceList::default() } else { container.resources.defaulted() };
    request.raise_to(&actual.requests);
    request.raise_to(allocated_resources);
    request
}
