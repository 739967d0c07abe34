//! The `scoria.sh/` annotations that give an object its place in simulated time.

use jiff::SignedDuration;

use super::duration::parse_length;
use super::manifest::FieldError;
use super::objects::TextMap;

/// The times that an object's annotations give. None is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// When it appears.
    pub submit_at: Option<SignedDuration>,
    /// When it is deleted.
    pub remove_at: Option<SignedDuration>,
    /// How long its pods run.
    pub run_for: Option<SignedDuration>,
    /// What its pods exit with.
    pub exit_code: Option<i32>,
}

impl Timing {
    /// Reads the annotations. Errors' paths start with `metadata`.
    pub fn read(annotations: &TextMap) -> Result<Self, FieldError> {
        let timing = Self {
            submit_at: annotation(annotations, "scoria.sh/submit-at", parse_length)?,
            remove_at: annotation(annotations, "scoria.sh/remove-at", parse_length)?,
            run_for: annotation(annotations, "scoria.sh/run-for", parse_length)?,
            exit_code: annotation(annotations, "scoria.sh/exit-code", |text| {
                text.trim().parse().map_err(|_| format!("{text:?} is not an integer"))
            })?,
        };
        if timing.remove_at.is_some() && timing.remove_at < timing.submit_at {
            let field = "metadata.annotations.scoria.sh/remove-at";
            return Err(FieldError::new(
                field,
                "is before scoria.sh/submit-at; both count from time 0",
            ));
        }
        Ok(timing)
    }
}

fn annotation<T>(
    annotations: &TextMap,
    key: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, FieldError> {
    let parsed = annotations.get(key).map(parse).transpose();
    parsed.map_err(|message| FieldError::new(format!("metadata.annotations.{key}"), message))
}
