//! The `scoria.sh/` annotations that give an object its place in simulated time.

use jiff::SignedDuration;

use super::duration::parse_length;
use super::manifest::FieldError;
use super::objects::TextMap;

const SUBMIT_AT: &str = "scoria.sh/submit-at";
const REMOVE_AT: &str = "scoria.sh/remove-at";
const RUN_FOR: &str = "scoria.sh/run-for";
const EXIT_CODE: &str = "scoria.sh/exit-code";

/// The one of these annotations that `key` is a slip for, if it is.
pub fn meant_by(key: &str) -> Option<&'static str> {
    let keys = [SUBMIT_AT, REMOVE_AT, RUN_FOR, EXIT_CODE];
    if !key.starts_with("scoria") || keys.contains(&key) {
        return None;
    }
    keys.into_iter().find(|own| strsim::osa_distance(own, key) <= 2)
}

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
            submit_at: annotation(annotations, SUBMIT_AT, parse_length)?,
            remove_at: annotation(annotations, REMOVE_AT, parse_length)?,
            run_for: annotation(annotations, RUN_FOR, parse_length)?,
            exit_code: annotation(annotations, EXIT_CODE, |text| {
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
