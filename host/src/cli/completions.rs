//! `scoria completions`.

use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;

pub fn run(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write, as when the reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::definition(), "scoria", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
