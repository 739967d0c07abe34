//! `scoria crds`.

use std::io::{self, Write};

use anyhow::Result;

use crate::crds::definitions;

pub fn run() -> Result<()> {
    let yaml = serde_saphyr::to_string_multiple(&definitions())?;
    Ok(io::stdout().write_all(yaml.as_bytes())?)
}
