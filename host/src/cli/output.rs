//! The flags that say what `simulate` and `compare` give.

use std::io::{self, BufWriter, Write};

use super::html::ReportFlag;

#[derive(clap::Args)]
pub struct OutputFlags {
    #[command(flatten)]
    pub report: ReportFlag,
    /// What to print
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A summary for people
    Text,
    /// Everything, for programs
    Json,
}

/// Prints one line of JSON.
pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}
