//! Kubernetes' node filters. The host itself checks that a pod's requests fit.

mod node_checks;
mod peer_checks;
mod volume_checks;

use scoria_sdk::rules::SpreadCounter;
use scoria_sdk::{Check, Filter, Flag, Plugin, Setup, Weight};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Predicates {
    #[serde(rename = "predicate.NodeAffinityEnable")]
    node_affinity: Option<Flag>,
    #[serde(rename = "predicate.TaintTolerationEnable")]
    taints: Option<Flag>,
    #[serde(rename = "predicate.NodePortsEnable")]
    ports: Option<Flag>,
    #[serde(rename = "predicate.PodTopologySpreadEnable")]
    topology_spread: Option<Flag>,
    #[serde(rename = "predicate.PodAffinityEnable")]
    pod_affinity: Option<Flag>,
    #[serde(rename = "predicate.NodeVolumeLimitsEnable")]
    volume_limits: Option<Flag>,
    #[serde(rename = "predicate.VolumeZoneEnable")]
    volume_zone: Option<Flag>,
    #[serde(rename = "predicate.VolumeBindingEnable")]
    volume_binding: Option<Flag>,

    #[serde(rename = "predicate.CacheEnable")]
    cache: Option<Flag>,
    #[serde(rename = "volumebinding.weight")]
    volume_weight: Option<Weight>,
    #[serde(rename = "volumebinding.bindTimeoutSeconds")]
    volume_timeout: Option<i64>,
    #[serde(rename = "volumebinding.shape")]
    volume_shape: Option<Vec<ShapePoint>>,
    #[serde(rename = "predicate.DynamicResourceAllocationEnable")]
    claims: Option<Flag>,
    #[serde(rename = "dynamicresources.filterTimeoutSeconds")]
    claims_timeout: Option<i64>,

    #[serde(skip)]
    spread_counter: SpreadCounter,
}

#[derive(serde::Deserialize)]
#[expect(dead_code, reason = "the argument has no effect, but its shape is checked")]
struct ShapePoint {
    utilization: i32,
    score: i32,
}

impl Plugin for Predicates {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        const VOLUMES: &str = "nodes are not scored by their storage";
        const CLAIMS: &str = "predicates does not check resource claims";
        let without_effect = [
            (
                "predicate.CacheEnable",
                self.cache.is_some(),
                "verdicts are always reused where that is exact",
            ),
            ("volumebinding.weight", self.volume_weight.is_some(), VOLUMES),
            (
                "volumebinding.bindTimeoutSeconds",
                self.volume_timeout.is_some_and(|seconds| seconds != 600),
                "a gang waits 600 s for its volumes",
            ),
            ("volumebinding.shape", self.volume_shape.is_some(), VOLUMES),
            ("predicate.DynamicResourceAllocationEnable", self.claims.is_some(), CLAIMS),
            ("dynamicresources.filterTimeoutSeconds", self.claims_timeout.is_some(), CLAIMS),
        ];
        for (argument, _, why) in without_effect.into_iter().filter(|(_, given, _)| *given) {
            setup.note(format!("`{argument}` has no effect: {why}"));
        }
        Ok(())
    }
}

fn is_on(flag: Option<Flag>) -> bool {
    flag != Some(Flag(false))
}

impl Filter for Predicates {
    fn checks(&self) -> Vec<Check<Self>> {
        let checks: [(Option<Flag>, Check<Self>); _] = [
            (None, Check::new("cordon", |_, pod, nodes| node_checks::cordon(pod, nodes))),
            (
                self.node_affinity,
                Check::new("node affinity", |_, pod, nodes| node_checks::affinity(pod, nodes)),
            ),
            (self.taints, Check::new("taints", |_, pod, nodes| node_checks::taints(pod, nodes))),
            (self.ports, Check::new("ports", |_, pod, nodes| node_checks::ports(pod, nodes))),
            (
                self.topology_spread,
                Check::new("topology spread", |this, pod, nodes| {
                    peer_checks::spread(&this.spread_counter, pod, nodes)
                }),
            ),
            (
                self.pod_affinity,
                Check::new("pod affinity", |_, pod, nodes| peer_checks::affinity(pod, nodes)),
            ),
            (None, Check::new("volumes", Self::volumes)),
            (None, Check::new("volume use", Self::volume_use)),
        ];
        checks.into_iter().filter(|(enabled, _)| is_on(*enabled)).map(|(_, check)| check).collect()
    }
}

scoria_sdk::export!(Predicates: Filter);

#[cfg(test)]
mod tests;
