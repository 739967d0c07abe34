//! Bad input, and where it is.

use std::fmt;

use crate::ingest::manifest::{FieldError, Printable};

/// Why input is refused. It displays as `file:line: Kind namespace/name: field: message`, without
/// the parts that are unknown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct BadInput {
    pub(super) place: Place,
    pub(super) problem: FieldError,
}

/// A file, and as much as is known of the spot in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub file: String,
    pub line: Option<usize>,
    /// Such as `Pod default/a`.
    pub object: Option<String>,
}

impl Place {
    pub fn file(file: impl ToString) -> Self {
        Self { file: file.to_string(), line: None, object: None }
    }

    pub fn line(file: &str, line: usize) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }

    pub fn refuse(self, message: impl ToString) -> BadInput {
        BadInput { place: self, problem: FieldError::new("", message.to_string()) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(&self.file).fmt(f)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        self.object.as_ref().map_or(Ok(()), |object| write!(f, ": {}", Printable(object)))
    }
}
