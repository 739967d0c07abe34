//! The import `pods`.

use wasmtime::{Result, format_err};

use super::{Context, amounts, check_name, owned, seconds};
use crate::ingest::objects::{NodeTerm, Operator, PodSpec, Requirement};
use crate::sandbox::bindings::{pods, types};
use crate::sandbox::reads::{Facet, PodReads};
use crate::snapshot::{JobId, PodEntry, PodId, Snapshot};

impl From<&Requirement> for pods::Requirement {
    fn from(requirement: &Requirement) -> Self {
        Self {
            key: requirement.key.to_string(),
            operator: match requirement.operator {
                Operator::In => pods::Operator::In,
                Operator::NotIn => pods::Operator::NotIn,
                Operator::Exists => pods::Operator::Exists,
                Operator::DoesNotExist => pods::Operator::DoesNotExist,
                Operator::Gt => pods::Operator::Gt,
                Operator::Lt => pods::Operator::Lt,
            },
            values: requirement.values.iter().map(ToString::to_string).collect(),
        }
    }
}

impl From<&NodeTerm> for pods::NodeTerm {
    fn from(term: &NodeTerm) -> Self {
        Self {
            labels: term.labels.iter().map(Into::into).collect(),
            fields: term.fields.iter().map(Into::into).collect(),
        }
    }
}

impl Context {
    /// A pod, after `note` has recorded which part of it is read.
    fn pod_noting(
        &mut self,
        pod: u32,
        note: impl FnOnce(&mut PodReads) -> bool,
    ) -> Result<(&Snapshot, &PodEntry)> {
        let is_subject = self.subject == Some(PodId(pod));
        let (snapshot, reads) = self.view()?;
        note(&mut reads.pod);
        reads.state.anything |= !is_subject;
        let entry =
            snapshot.pods.get(PodId(pod)).ok_or_else(|| format_err!("there is no pod {pod}"))?;
        Ok((snapshot, entry))
    }

    pub(super) fn pod(&mut self, pod: u32, facet: Facet) -> Result<(&Snapshot, &PodEntry)> {
        self.pod_noting(pod, |reads| reads.note(facet))
    }

    /// A pod, for its node or its start. One that is to be placed has neither, so nothing of it is read.
    fn whereabouts(&mut self, pod: u32) -> Result<&PodEntry> {
        let is_subject = self.subject == Some(PodId(pod));
        let (_, entry) =
            self.pod_noting(pod, |reads| !is_subject && reads.note(Facet::Identity))?;
        Ok(entry)
    }

    fn pod_spec(&mut self, pod: u32, facet: Facet) -> Result<&PodSpec> {
        Ok(&self.pod(pod, facet)?.1.object.spec)
    }

    fn job_of(&mut self, pod: u32, facet: Facet) -> Result<(&Snapshot, JobId)> {
        let (snapshot, entry) = self.pod(pod, facet)?;
        Ok((snapshot, entry.job.ok_or_else(|| format_err!("pod {pod} has no job"))?))
    }
}

impl pods::Host for Context {
    fn requests(&mut self, pod: u32) -> Result<Vec<types::Amount>> {
        Ok(amounts(self.pod(pod, Facet::Requests)?.1.request.iter()))
    }

    fn padded_requests(&mut self, pod: u32) -> Result<(f64, f64)> {
        Ok(self
            .pod_spec(pod, Facet::PaddedRequests)?
            .padded_requests
            .map(|value| value as f64)
            .into())
    }

    fn required_nodes(&mut self, pod: u32) -> Result<pods::NodeRequirements> {
        let spec = self.pod_spec(pod, Facet::RequiredNodes)?;
        Ok(pods::NodeRequirements {
            selector: spec
                .node_selector
                .iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            terms: spec.required_nodes.iter().map(Into::into).collect(),
        })
    }

    fn preferred_nodes(&mut self, pod: u32) -> Result<Vec<pods::PreferredNodeTerm>> {
        let terms = self.pod_spec(pod, Facet::PreferredNodes)?.preferred_nodes.iter();
        let terms = terms
            .map(|own| pods::PreferredNodeTerm { weight: own.weight, term: (&own.term).into() });
        Ok(terms.collect())
    }

    fn tolerations(&mut self, pod: u32) -> Result<Vec<pods::Toleration>> {
        let tolerations = self.pod_spec(pod, Facet::Tolerations)?.tolerations.iter();
        let tolerations = tolerations.map(|own| pods::Toleration {
            key: own.key.to_string(),
            value: owned(own.value.as_deref()),
            effect: own.effect.map(Into::into),
        });
        Ok(tolerations.collect())
    }

    fn host_ports(&mut self, pod: u32) -> Result<Vec<pods::HostPort>> {
        let ports = self.pod_spec(pod, Facet::HostPorts)?.host_ports.iter();
        let ports = ports.map(|own| pods::HostPort {
            address: own.address.to_string(),
            port: own.port,
            protocol: own.protocol.into(),
        });
        Ok(ports.collect())
    }

    fn images(&mut self, pod: u32) -> Result<Vec<String>> {
        Ok(self.pod_spec(pod, Facet::Images)?.images.iter().map(ToString::to_string).collect())
    }

    fn label(&mut self, pod: u32, key: String) -> Result<Option<String>> {
        check_name(&key)?;
        let (_, entry) = self.pod_noting(pod, |reads| reads.note_label(&key))?;
        Ok(owned(entry.object.meta.labels.get(&key)))
    }

    fn annotation(&mut self, pod: u32, key: String) -> Result<Option<String>> {
        check_name(&key)?;
        let (_, entry) = self.pod_noting(pod, |reads| reads.note_annotation(&key))?;
        Ok(owned(entry.object.meta.annotations.get(&key)))
    }

    fn name(&mut self, pod: u32) -> Result<String> {
        Ok(self.pod(pod, Facet::Identity)?.1.object.meta.name.to_string())
    }

    fn namespace(&mut self, pod: u32) -> Result<String> {
        Ok(self.pod(pod, Facet::Namespace)?.1.object.meta.namespace.to_string())
    }

    fn created(&mut self, pod: u32) -> Result<f64> {
        Ok(seconds(self.pod(pod, Facet::Created)?.1.created()))
    }

    fn priority(&mut self, pod: u32) -> Result<i32> {
        Ok(self.pod(pod, Facet::Priority)?.0.pod_priority(PodId(pod)))
    }

    fn priority_class(&mut self, pod: u32) -> Result<String> {
        Ok(self.pod_spec(pod, Facet::PriorityClass)?.priority_class.to_string())
    }

    fn role(&mut self, pod: u32) -> Result<String> {
        Ok(self.pod(pod, Facet::Role)?.1.role().into())
    }

    fn index(&mut self, pod: u32) -> Result<Option<u32>> {
        Ok(self.pod(pod, Facet::Index)?.1.index())
    }

    fn job(&mut self, pod: u32) -> Result<u32> {
        Ok(self.job_of(pod, Facet::Job)?.1.0)
    }

    fn queue(&mut self, pod: u32) -> Result<u32> {
        let (snapshot, job) = self.job_of(pod, Facet::Queue)?;
        Ok(snapshot.jobs[job].queue.ok_or_else(|| format_err!("pod {pod} has no queue"))?.0)
    }

    fn started(&mut self, pod: u32) -> Result<Option<f64>> {
        Ok(self.whereabouts(pod)?.since.map(seconds))
    }

    fn budgets(&mut self, pod: u32) -> Result<Vec<pods::Budget>> {
        self.reads.state.anything = true;
        let budgets = self.pod(pod, Facet::Budgets)?.0.budgets_of(PodId(pod));
        let budgets = budgets.map(|(name, allowed)| pods::Budget { name: name.into(), allowed });
        let budgets: Vec<_> = budgets.collect();
        self.reads.state.note_totals(!budgets.is_empty());
        Ok(budgets)
    }

    fn node(&mut self, pod: u32) -> Result<Option<u32>> {
        Ok(self.whereabouts(pod)?.standing.node().map(|node| node.0))
    }
}
