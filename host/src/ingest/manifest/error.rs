//! Errors that name a field.

use std::fmt::{self, Display};

/// What is wrong with one field of an object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FieldError {
    /// A path such as `spec.containers[0].resources.requests.cpu`. Empty for the whole object.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

impl FieldError {
    /// An error in `field`.
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }

    /// The same error, seen from the object that has this one's at `parent`.
    pub fn within(self, parent: impl Display) -> Self {
        let dot = if self.field.is_empty() { "" } else { "." };
        Self { field: format!("{parent}{dot}{}", self.field), ..self }
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.field.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", Printable(&self.field), Printable(&self.message))
    }
}

/// Shows text with its control characters escaped, so that it cannot drive a terminal.
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c.is_control() {
            true => c.escape_default().fmt(f),
            false => c.fmt(f),
        })
    }
}

/// Fails with `message` on `field` unless `holds`.
pub(super) fn require(holds: bool, field: &str, message: &str) -> Result<(), FieldError> {
    if holds { Ok(()) } else { Err(FieldError::new(field, message)) }
}
