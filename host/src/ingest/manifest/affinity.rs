//! Node affinity, inter-pod affinity and topology spread.

use serde::Deserialize;

use super::error::{FieldError, require};
use super::fields::{List, Scalar, Section, Sections};
use super::selector::{NodeSelectorTerm, Selector, single};
use crate::ingest::objects::{
    AffinityTerm, LabelSelector, NodeTerm, Operator, PreferredNodeTerm, SpreadConstraint, TermKind,
    TextMap,
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// A pod's `affinity`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Affinity {
    node_affinity: Section<Rules<Option<Section<NodeSelector>>, NodePreference>>,
    pod_affinity: Section<PodRules>,
    pod_anti_affinity: Section<PodRules>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, bound = "R: Deserialize<'de> + Default, P: Deserialize<'de> + Default")]
struct Rules<R, P> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: R,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Sections<P>,
}

type PodRules = Rules<Sections<PodTerm>, PodPreference>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NodeSelector {
    pub node_selector_terms: Sections<NodeSelectorTerm>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct NodePreference {
    weight: Option<i32>,
    preference: Section<NodeSelectorTerm>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodPreference {
    weight: Option<i32>,
    pod_affinity_term: Section<PodTerm>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodTerm {
    label_selector: Option<Section<Selector>>,
    namespaces: List<Scalar>,
    namespace_selector: Option<Section<Selector>>,
    topology_key: Scalar,
    match_label_keys: List<Scalar>,
    mismatch_label_keys: List<Scalar>,
}

/// The labels whose values `matchLabelKeys` and `mismatchLabelKeys` stand for.
#[derive(Clone, Copy)]
pub(super) struct OwnLabels<'a> {
    pub labels: &'a TextMap,
    /// A server has stored the pod, so a selector may hold the values that it had then.
    pub stored: bool,
}

impl Affinity {
    pub fn required_nodes(&self) -> Result<Vec<NodeTerm>, FieldError> {
        let Some(selector) = &self.node_affinity.required else { return Ok(Vec::new()) };
        let (terms, field) = (&selector.node_selector_terms, "nodeSelectorTerms");
        require(!terms.is_empty(), field, "must have at least one term")
            .and_then(|()| terms.convert(field, |term| term.convert()))
            .map_err(|error| error.within(REQUIRED).within("affinity.nodeAffinity"))
    }

    pub fn preferred_nodes(&self) -> Result<Vec<PreferredNodeTerm>, FieldError> {
        let terms = self.node_affinity.preferred.convert(PREFERRED, |entry| {
            let term = entry.preference.convert().map_err(|error| error.within("preference"))?;
            Ok(PreferredNodeTerm { weight: weight(entry.weight)?, term })
        });
        terms.map_err(|error| error.within("affinity.nodeAffinity"))
    }

    pub fn pod_terms(&self, own: OwnLabels) -> Result<Vec<AffinityTerm>, FieldError> {
        let mut terms = (self.pod_affinity)
            .convert(TermKind::RequiredAffinity, TermKind::PreferredAffinity, own)
            .map_err(|error| error.within("affinity.podAffinity"))?;
        let repelling = (self.pod_anti_affinity)
            .convert(TermKind::RequiredAntiAffinity, TermKind::PreferredAntiAffinity, own)
            .map_err(|error| error.within("affinity.podAntiAffinity"))?;
        terms.extend(repelling);
        Ok(terms)
    }

    pub fn label_keys(&self) -> impl Iterator<Item = &Scalar> {
        let terms = [&self.pod_affinity, &self.pod_anti_affinity].into_iter().flat_map(|rules| {
            let preferred = rules.preferred.iter().map(|entry| &entry.pod_affinity_term);
            rules.required.iter().chain(preferred)
        });
        terms.flat_map(|term| term.match_label_keys.iter().chain(term.mismatch_label_keys.iter()))
    }
}

impl PodRules {
    fn convert(
        &self,
        required: TermKind,
        preferred: TermKind,
        own: OwnLabels,
    ) -> Result<Vec<AffinityTerm>, FieldError> {
        let mut terms = self.required.convert(REQUIRED, |term| term.convert(required, 0, own))?;
        terms.extend(self.preferred.convert(PREFERRED, |entry| {
            let term = entry.pod_affinity_term.convert(preferred, weight(entry.weight)?, own);
            term.map_err(|error| error.within("podAffinityTerm"))
        })?);
        Ok(terms)
    }
}

impl PodTerm {
    fn convert(
        &self,
        kind: TermKind,
        weight: u32,
        own: OwnLabels,
    ) -> Result<AffinityTerm, FieldError> {
        let mut selector = optional(&self.label_selector, "labelSelector")?;
        own.merge(&mut selector, "matchLabelKeys", &self.match_label_keys, Operator::In)?;
        own.merge(&mut selector, "mismatchLabelKeys", &self.mismatch_label_keys, Operator::NotIn)?;
        Ok(AffinityTerm {
            kind,
            weight,
            topology_key: self.topology_key.required("topologyKey")?,
            selector,
            namespaces: self.namespaces.texts(),
            namespace_selector: optional(&self.namespace_selector, "namespaceSelector")?,
        })
    }
}

impl OwnLabels<'_> {
    /// Adds a requirement for each of `keys` that the pod has, unless a server already did.
    fn merge(
        self,
        selector: &mut Option<LabelSelector>,
        field: &str,
        keys: &[Scalar],
        operator: Operator,
    ) -> Result<(), FieldError> {
        let Some(LabelSelector(requirements)) = selector else {
            return require(keys.is_empty(), field, "needs a labelSelector");
        };
        for key in keys {
            let Some(value) = self.labels.get(key) else { continue };
            let merged = requirements.iter().any(|known| {
                (known.key == key.0 && known.operator == operator)
                    && (self.stored || known.values == [value])
            });
            if !merged {
                requirements.push(single(key, operator, value));
            }
        }
        Ok(())
    }
}

/// An entry of `topologySpreadConstraints`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spread {
    max_skew: Option<i32>,
    min_domains: Option<i32>,
    topology_key: Scalar,
    when_unsatisfiable: Scalar,
    node_affinity_policy: Scalar,
    node_taints_policy: Scalar,
    label_selector: Option<Section<Selector>>,
    pub match_label_keys: List<Scalar>,
}

impl Spread {
    pub fn convert(&self, labels: &TextMap) -> Result<SpreadConstraint, FieldError> {
        let mut selector = optional(&self.label_selector, "labelSelector")?;
        // Unlike affinity, spread always reads the labels that the pod has now.
        let own = OwnLabels { labels, stored: false };
        own.merge(&mut selector, "matchLabelKeys", &self.match_label_keys, Operator::In)?;
        let positive = |field, value: i32| {
            require(value > 0, field, "must be at least 1").map(|()| value.unsigned_abs())
        };
        let policy = |default| [("", default), ("Honor", true), ("Ignore", false)];
        let firmness = [("DoNotSchedule", true), ("ScheduleAnyway", false)];
        Ok(SpreadConstraint {
            required: self.when_unsatisfiable.one_of("whenUnsatisfiable", &firmness)?,
            topology_key: self.topology_key.required("topologyKey")?,
            max_skew: positive("maxSkew", self.max_skew.unwrap_or(0))?,
            min_domains: positive("minDomains", self.min_domains.unwrap_or(1))?,
            honor_node_affinity: (self.node_affinity_policy)
                .one_of("nodeAffinityPolicy", &policy(true))?,
            honor_taints: self.node_taints_policy.one_of("nodeTaintsPolicy", &policy(false))?,
            selector,
        })
    }
}

fn optional(
    selector: &Option<Section<Selector>>,
    field: &str,
) -> Result<Option<LabelSelector>, FieldError> {
    selector.as_ref().map(|selector| selector.convert(field)).transpose()
}

fn weight(weight: Option<i32>) -> Result<u32, FieldError> {
    match weight {
        Some(weight @ 1..=100) => Ok(weight.unsigned_abs()),
        _ => Err(FieldError::new("weight", "must be from 1 to 100")),
    }
}
