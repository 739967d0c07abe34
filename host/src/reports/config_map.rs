//! The ConfigMaps that reports are published as, and their names.

use compact_str::format_compact;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::ingest::job::is_subdomain;
use crate::ingest::objects::{Text, TextMap};

/// The label that marks a ConfigMap as one of these reports.
pub const LABEL: &str = "scoria.sh/report";
/// What the keys and values of one ConfigMap may come to. The API server's limit is 1 MiB.
pub(super) const MOST_BYTES: usize = (1 << 20) - 4096;
/// Leaves room, in a name of 253 characters, for a prefix, a part's number or a UID.
const LONGEST_WORD: usize = 200;

/// One report, which may take several ConfigMaps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    /// `current-job-statistic`.
    Statistic,
    /// `scheduling-exception-report`.
    Exceptions,
    /// The summary of whichever job has this name.
    Summary {
        /// The job's namespace.
        namespace: Text,
        /// The job's name.
        name: Text,
    },
}

impl Subject {
    /// The namespace of its ConfigMaps.
    pub fn namespace(&self) -> &str {
        match self {
            Self::Statistic => "mindx-dl",
            Self::Exceptions => "cluster-system",
            Self::Summary { namespace, .. } => namespace,
        }
    }

    /// The name of one of its ConfigMaps. Only a summary has any but part 0.
    pub fn part_name(&self, index: usize) -> Text {
        match (self, index) {
            (Self::Statistic, _) => "current-job-statistic".into(),
            (Self::Exceptions, _) => "scheduling-exception-report".into(),
            (Self::Summary { name, .. }, 0) => format_compact!("job-summary-{}", word(name)),
            (Self::Summary { name, .. }, _) => {
                format_compact!("job-summary-{}-{index}", word(name))
            }
        }
    }

    /// Whether it is about one job.
    pub fn is_summary(&self) -> bool {
        matches!(self, Self::Summary { .. })
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Statistic => "statistic",
            Self::Exceptions => "exceptions",
            Self::Summary { .. } => "summary",
        }
    }

    /// One of its parts, with this data.
    pub(super) fn part(&self, index: usize, data: TextMap) -> ConfigMap {
        ConfigMap {
            namespace: self.namespace().into(),
            name: self.part_name(index),
            labels: [(LABEL, self.label())].into_iter().collect(),
            annotations: TextMap::default(),
            data,
        }
    }
}

/// A ConfigMap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigMap {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// Its labels.
    pub labels: TextMap,
    /// Its annotations.
    pub annotations: TextMap,
    /// Its data.
    pub data: TextMap,
}

impl ConfigMap {
    /// The report that it belongs to, and which part it is. A copy under another name is no report.
    pub fn place(&self) -> Option<(Subject, usize)> {
        let summary = || {
            let (namespace, name) = (self.namespace.clone(), self.data.get("job_name")?.into());
            Some((Subject::Summary { namespace, name }, self.data.get("cm_index")?.parse().ok()?))
        };
        let places = [(Subject::Statistic, 0), (Subject::Exceptions, 0)].into_iter();
        places.chain(summary()).find(|(subject, index)| {
            self.labels.get(LABEL) == Some(subject.label())
                && self.namespace == subject.namespace()
                && self.name == subject.part_name(*index)
        })
    }

    /// The value under a key of its data, or empty.
    pub(super) fn field(&self, key: &str) -> &str {
        self.data.get(key).unwrap_or_default()
    }
}

/// As a manifest.
impl Serialize for ConfigMap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Manifest<'a> {
            api_version: &'static str,
            kind: &'static str,
            metadata: Metadata<'a>,
            data: &'a TextMap,
        }
        #[derive(Serialize)]
        struct Metadata<'a> {
            namespace: &'a str,
            name: &'a str,
            labels: &'a TextMap,
            annotations: &'a TextMap,
        }
        let Self { namespace, name, labels, annotations, data } = self;
        let metadata = Metadata { namespace, name, labels, annotations };
        Manifest { api_version: "v1", kind: "ConfigMap", metadata, data }.serialize(serializer)
    }
}

/// Text as it may stand in a ConfigMap's name or key. An owner reference can hold any text, and
/// what does not fit is stood in for by its digest.
pub(super) fn word(text: &str) -> Text {
    if text.len() <= LONGEST_WORD && is_subdomain(text) { text.into() } else { digest([text]) }
}

/// Twenty hexadecimal digits that stand for these texts.
pub(super) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> Text {
    let hash = texts.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    hex::encode(&hash[..10]).into()
}

/// A value's JSON, with no spaces.
pub(super) fn compact(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys in reports are strings")
}

/// The start of a user's text, so that no job can crowd the others out of a report.
pub(super) fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
