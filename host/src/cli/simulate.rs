//! `scoria simulate`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::offline::RunFlags;
use super::summary::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// YAML or JSON files, folders, or - for standard input [default: a built-in example]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A summary for people
    Text,
    /// Every pod and job
    Json,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let run = arguments.run.simulate(&arguments.paths, None)?;
    match arguments.output {
        Format::Text => summary(&run, arguments.paths.is_empty()).print()?,
        Format::Json => {
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            serde_json::to_writer(&mut out, &run.report.json(run.wall_time))
                .map_err(io::Error::from)?;
            writeln!(out)?;
            out.flush()?;
        }
    }
    Ok(())
}
