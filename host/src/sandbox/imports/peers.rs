//! The import `peers`.

use wasmtime::{Result, format_err};

use super::{Context, check_name};
use crate::ingest::objects::TermKind;
use crate::sandbox::bindings::peers;
use crate::sandbox::reads::{Facet, Located};
use crate::snapshot::{GroupId, PodId};

impl From<TermKind> for peers::TermKind {
    fn from(kind: TermKind) -> Self {
        match kind {
            TermKind::RequiredAffinity => Self::RequiredAffinity,
            TermKind::RequiredAntiAffinity => Self::RequiredAntiAffinity,
            TermKind::PreferredAffinity => Self::PreferredAffinity,
            TermKind::PreferredAntiAffinity => Self::PreferredAntiAffinity,
        }
    }
}

impl peers::Host for Context {
    fn affinity_terms(&mut self, pod: u32) -> Result<Vec<peers::AffinityTerm>> {
        let (_, pod) = self.pod(pod, Facet::AffinityTerms)?;
        let terms = pod.affinity_terms().map(|(term, others)| peers::AffinityTerm {
            kind: term.kind.into(),
            weight: term.weight,
            topology_key: term.topology_key.to_string(),
            others: others.0,
            includes_self: pod.groups.contains(&others),
        });
        Ok(terms.collect())
    }

    fn terms_selecting(&mut self, pod: u32) -> Result<Vec<peers::AffinityTerm>> {
        let (snapshot, entry) = self.pod(pod, Facet::TermsSelecting)?;
        let terms =
            snapshot.terms_selecting(PodId(pod)).map(|(others, term)| peers::AffinityTerm {
                kind: term.kind.into(),
                weight: term.weight,
                topology_key: term.topology_key.to_string(),
                others: others.0,
                includes_self: entry.groups.contains(&others),
            });
        Ok(terms.collect())
    }

    fn spread_constraints(&mut self, pod: u32) -> Result<Vec<peers::SpreadConstraint>> {
        let (_, pod) = self.pod(pod, Facet::SpreadConstraints)?;
        let constraints = pod.spread_constraints().map(|(own, others)| peers::SpreadConstraint {
            required: own.required,
            topology_key: own.topology_key.to_string(),
            max_skew: own.max_skew,
            min_domains: own.min_domains,
            honor_node_affinity: own.honor_node_affinity,
            honor_taints: own.honor_taints,
            others: others.0,
            includes_self: pod.groups.contains(&others),
        });
        Ok(constraints.collect())
    }

    fn locate(&mut self, group: u32, topology_key: String) -> Result<peers::Presence> {
        let (snapshot, reads) = self.view()?;
        let found = snapshot.peers.groups.get(GroupId(group));
        let found = found.ok_or_else(|| format_err!("there is no group {group}"))?;
        let (group, topology_key) = (GroupId(group), check_name(&topology_key)?.into());
        reads.state.node_specs = true;
        reads.state.note_group(&Located { group, serial: found.serial, topology_key });
        Ok(peers::Presence { nodes: found.nodes.clone(), counts: found.counts.clone() })
    }
}
