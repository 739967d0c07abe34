//! One plugin of a cluster, and the commands that need nothing but its name.

use anyhow::{Context, Result, bail};

use crate::cli::Refused;
use crate::cli::page::Page;
use crate::cluster::{Access, Answer, Remote};
use crate::delivery::check_name;

#[derive(clap::Args)]
pub struct Target {
    /// The plugin's name, as the conf's tiers have it
    #[arg(value_parser = name)]
    pub name: String,
    #[command(flatten)]
    access: Access,
}

fn name(text: &str) -> Result<String> {
    check_name(text).map(|()| text.into())
}

impl Target {
    /// Makes a change, and prints what came of it.
    pub fn change(&self, make: impl FnOnce(&Remote, &str) -> Result<Answer>) -> Result<()> {
        let name = &self.name;
        let answer = make(&Remote::connect(&self.access)?, name);
        let outcome = match answer.with_context(|| format!("plugin {name:?}"))? {
            Answer::Accepted(status) => status,
            Answer::Unanswered => format!(
                "stored in the namespace {}, but no scheduler has answered yet; \
                 `scoria plugin list` shows when one has",
                self.access.namespace()
            ),
            Answer::Rejected(status) => bail!(Refused(status)),
            Answer::Refused(reason) => bail!(Refused(format!("plugin {name:?}: {reason}"))),
        };
        let mut page = Page::default();
        page.line(format!("{name}: {outcome}"));
        Ok(page.print()?)
    }
}
