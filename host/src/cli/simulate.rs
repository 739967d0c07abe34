//! `scoria simulate`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::offline::{EXAMPLE, RunFlags};
use super::output::{Format, OutputFlags, print_json};
use super::summary::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// YAML or JSON files, folders, a snapshot, or - for standard input [default: a built-in example]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the built-in example's manifests, to edit or to give to explain and compare
    #[arg(long, exclusive = true)]
    print_example: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if arguments.print_example {
        return Ok(io::stdout().write_all(EXAMPLE.as_bytes())?);
    }
    arguments.output.report.check()?;
    let mut staged = arguments.run.stage(&arguments.paths)?;
    if matches!(arguments.output.format, Format::Json) {
        staged.keep_job_reports();
    }
    let run = if arguments.output.report.is_given() {
        let recorded = staged.record();
        arguments.output.report.write(&arguments.paths, &[&recorded], &[])?;
        recorded.run
    } else {
        staged.run()
    };
    match arguments.output.format {
        Format::Text => summary(&run, &arguments.paths).print()?,
        Format::Json => print_json(&run.report.json(run.wall_time, &run.skipped))?,
    }
    Ok(())
}
