//! What a call has read. It decides which pods share an answer, and for how long.

use jiff::Timestamp;

use crate::ingest::objects::Text;
use crate::snapshot::{GroupId, Stamp};

/// A part of a pod that a plugin can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after the import that reads it")]
pub enum Facet {
    Requests,
    PaddedRequests,
    RequiredNodes,
    PreferredNodes,
    Tolerations,
    HostPorts,
    Images,
    Claims,
    /// The devices and CPUs of each container.
    Containers,
    /// What the hook `devices` is told of the pod.
    DeviceAsks,
    AffinityTerms,
    TermsSelecting,
    SpreadConstraints,
    Namespace,
    Created,
    Priority,
    PriorityClass,
    Role,
    Index,
    Job,
    Queue,
    Budgets,
    /// Something that no other pod shares.
    Identity,
}

/// The parts of the pod in question that were read.
#[derive(Clone, Debug, Default)]
pub struct PodReads {
    /// In the order first read.
    pub facets: Vec<Facet>,
    /// The keys of labels.
    pub labels: Vec<Text>,
    /// The keys of annotations.
    pub annotations: Vec<Text>,
}

impl PodReads {
    /// A plugin that makes up keys as it goes is treated as reading the whole pod.
    const MOST_KEYS: usize = 32;

    pub(super) fn note(&mut self, facet: Facet) -> bool {
        push_new(&mut self.facets, facet)
    }

    pub(super) fn note_label(&mut self, key: &str) -> bool {
        self.note_key(key, |reads| &mut reads.labels)
    }

    pub(super) fn note_annotation(&mut self, key: &str) -> bool {
        self.note_key(key, |reads| &mut reads.annotations)
    }

    fn note_key(&mut self, key: &str, keys: fn(&mut Self) -> &mut Vec<Text>) -> bool {
        if keys(self).iter().any(|own| own == key) {
            false
        } else if keys(self).len() == Self::MOST_KEYS {
            self.note(Facet::Identity)
        } else {
            push_new(keys(self), key.into())
        }
    }

    /// Adds what `other` read, and says whether any of it was new.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let mut grew = false;
        other.facets.iter().for_each(|facet| grew |= self.note(*facet));
        other.labels.iter().for_each(|key| grew |= self.note_label(key));
        other.annotations.iter().for_each(|key| grew |= self.note_annotation(key));
        grew
    }
}

/// A group whose counts were read, and the node label whose domains they were summed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// The group.
    pub group: GroupId,
    /// Its serial, since ids are reused.
    pub serial: Stamp,
    /// The label.
    pub topology_key: Text,
}

/// A count of the domains among the passing nodes, as it was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DomainCount {
    /// The label whose values were counted; with none, nodes were.
    pub key: Option<String>,
    /// The labels that a node needed in order to count.
    pub having: Vec<String>,
    /// The answer.
    pub count: u32,
}

/// The parts of the cluster that were read.
#[derive(Clone, Debug, Default)]
pub struct StateReads {
    /// The nodes' specs.
    pub node_specs: bool,
    /// Their annotations or images, which change too often to wake every waiting job.
    pub node_details: bool,
    /// The nodes' use.
    pub node_usage: bool,
    /// The specs of jobs or queues.
    pub specs: bool,
    /// The sizes of the pods seen so far.
    pub mix: bool,
    /// Something that any change may alter.
    pub anything: bool,
    /// Of that, something other than the state of the jobs and pods in question.
    pub totals: bool,
    /// The cycle's time.
    pub clock: bool,
    /// The earliest moment that was found not to have come.
    pub until: Option<Timestamp>,
    /// Counts of pods.
    pub groups: Vec<Located>,
    /// Counts of domains.
    pub domain_counts: Vec<DomainCount>,
}

impl StateReads {
    /// Past this many counts, following each costs more than asking again.
    const MOST_COUNTS: usize = 64;

    pub(super) fn note_group(&mut self, located: &Located) {
        if !self.groups.contains(located) {
            self.anything |= self.groups.len() == Self::MOST_COUNTS;
            self.groups.extend((!self.anything).then(|| located.clone()));
        }
    }

    pub(super) fn note_domain_count(&mut self, count: &DomainCount) {
        if !self.domain_counts.contains(count) {
            self.anything |= self.domain_counts.len() == Self::MOST_COUNTS;
            self.domain_counts.extend((!self.anything).then(|| count.clone()));
        }
    }

    pub(super) fn note_totals(&mut self, were_read: bool) {
        self.anything |= were_read;
        self.totals |= were_read;
    }

    pub(super) fn note_moment(&mut self, moment: Timestamp) {
        self.until = Some(self.until.map_or(moment, |until| until.min(moment)));
    }

    /// Adds what `other` read.
    pub fn absorb(&mut self, other: &Self) {
        self.node_specs |= other.node_specs;
        self.node_details |= other.node_details;
        self.node_usage |= other.node_usage;
        self.specs |= other.specs;
        self.mix |= other.mix;
        self.anything |= other.anything;
        self.totals |= other.totals;
        self.clock |= other.clock;
        other.until.into_iter().for_each(|moment| self.note_moment(moment));
        other.groups.iter().for_each(|located| self.note_group(located));
        other.domain_counts.iter().for_each(|count| self.note_domain_count(count));
    }

    /// Whether other jobs' pods coming and going leave an answer about a job or its pods as it is.
    pub fn is_job_local(&self) -> bool {
        !(self.totals || self.node_usage || self.node_details || self.mix || self.clock)
            && self.groups.is_empty()
    }

    /// Whether pods coming and going, and time passing, leave the answer as it is.
    pub fn is_fixed(&self) -> bool {
        let timed = self.clock || self.until.is_some();
        !(self.node_usage || self.node_details || self.mix || self.anything || timed)
            && self.groups.is_empty()
    }
}

/// How much a call of `evict` has read of the job that asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum AskerReads {
    /// Its queue, priority and minimum at most.
    #[default]
    Spec,
    /// Its counts and amounts too.
    Size,
    /// Something that no other job shares.
    Identity,
}

/// Everything that one call has read.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// Of the pod in question.
    pub pod: PodReads,
    /// Of the job that asks for evictions.
    pub asker: AskerReads,
    /// Of some other job, more than its queue, priority and minimum.
    pub other_jobs: bool,
    /// Of the cluster.
    pub state: StateReads,
}

impl Reads {
    /// Forgets everything, and keeps the allocations.
    pub(super) fn clear(&mut self) {
        (self.asker, self.other_jobs) = (AskerReads::Spec, false);
        self.pod.facets.clear();
        self.pod.labels.clear();
        self.pod.annotations.clear();
        let mut groups = std::mem::take(&mut self.state.groups);
        groups.clear();
        self.state = StateReads { groups, ..StateReads::default() };
    }
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) -> bool {
    let new = !items.contains(&item);
    if new {
        items.push(item);
    }
    new
}
