//! What users say of a job, in its labels, annotations and variables.

use super::config_map::clip;
use super::rank_table::is_v2;
use crate::ingest::objects::{Meta, Pod, Text};

/// The most that is kept of a label, an annotation or a variable.
pub const MARK_BYTES: usize = 253;
const CUSTOM_ID: &str = "custom-job-id";

/// Each is kept once it is known.
#[derive(Default)]
pub struct Marks {
    pub framework: Text,
    pub id_label: Text,
    pub id_annotation: Text,
    pub master_addr: Text,
    pub scale_out: Text,
    pub is_v2: bool,
}

impl Marks {
    /// Takes what the job or its PodGroup says, or a pod where those are silent.
    pub fn take(&mut self, meta: &Meta, overrules: bool) {
        let label = |key| meta.labels.get(key);
        let said = [
            (&mut self.framework, label("framework")),
            (&mut self.id_label, label("customJobKey").and_then(label).or(label(CUSTOM_ID))),
            (&mut self.id_annotation, meta.annotations.get(CUSTOM_ID)),
            (&mut self.scale_out, label("scaleout-type")),
        ];
        for (mark, text) in said.into_iter().filter(|(mark, _)| overrules || mark.is_empty()) {
            set(mark, text);
        }
    }

    pub fn take_pod(&mut self, pod: &Pod) {
        self.take(&pod.meta, false);
        if self.framework.is_empty() {
            set(&mut self.framework, pod.meta.labels.get("app"));
        }
        if self.master_addr.is_empty() {
            set(&mut self.master_addr, pod.details.as_ref().map(|own| own.master_addr.as_str()));
        }
        self.is_v2 |= is_v2(pod);
    }
}

/// Gives a mark the start of a text, if there is any.
pub fn set(mark: &mut Text, text: Option<&str>) {
    if let Some(text) = text.filter(|text| !text.is_empty()) {
        *mark = clip(text, MARK_BYTES).into();
    }
}

/// The first of two texts that is not empty.
pub fn either<'a>(first: &'a str, second: &'a str) -> &'a str {
    if first.is_empty() { second } else { first }
}
