//! A plugin's start, and what its instance keeps.

use std::cell::OnceCell;

use serde::de::DeserializeOwned;

use crate::{Check, Term, arguments, call};

/// What every plugin implements. It is deserialised from its `arguments` in the conf; an unknown
/// argument or a wrong type refuses the conf, by name.
pub trait Plugin: DeserializeOwned + 'static {
    /// Validates the arguments, once, before any hook. An error refuses the conf, and should name
    /// the argument. The cluster cannot be read yet, but [`Resource::named`](crate::Resource::named) works.
    fn configure(&mut self, _setup: &mut Setup) -> Result<(), String> {
        Ok(())
    }
}

/// The rest of a plugin's entry in the conf, and its remarks on it.
pub struct Setup {
    hierarchy: bool,
    notes: Vec<String>,
}

impl Setup {
    /// The host accepts no more.
    const MAX_NOTES: usize = 64;

    /// The flag `enableHierarchy`.
    pub fn hierarchy(&self) -> bool {
        self.hierarchy
    }

    /// Tells the operator something, such as that an argument has no effect. The first 64 notes are kept.
    pub fn note(&mut self, note: impl Into<String>) {
        if self.notes.len() < Self::MAX_NOTES {
            self.notes.push(note.into());
        }
    }
}

/// A configured plugin. Each family adds its entry points, which the exports and the tests share.
pub struct Instance<P> {
    plugin: P,
    pub(crate) checks: OnceCell<Vec<Check<P>>>,
    pub(crate) terms: OnceCell<Vec<Term<P>>>,
}

impl<P: Plugin> Instance<P> {
    /// The instance and its notes.
    pub(crate) fn configure(
        arguments: &str,
        hierarchy: bool,
    ) -> Result<(Self, Vec<String>), String> {
        let mut plugin: P = arguments::parse(arguments)?;
        let mut setup = Setup { hierarchy, notes: Vec::new() };
        plugin.configure(&mut setup)?;
        Ok((Self { plugin, checks: OnceCell::new(), terms: OnceCell::new() }, setup.notes))
    }

    /// The plugin, at the start of a hook call.
    pub(crate) fn begin_call(&self) -> &P {
        call::begin();
        &self.plugin
    }
}
