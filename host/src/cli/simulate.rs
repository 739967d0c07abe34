//! `scoria simulate`.

use std::path::PathBuf;

use anyhow::Result;

use super::html::ReportFlag;
use super::offline::RunFlags;
use super::page::print_json;
use super::summary::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// YAML or JSON files, folders, a snapshot, or - for standard input [default: a built-in example]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    report: ReportFlag,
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
    arguments.report.check()?;
    let mut staged = arguments.run.stage(&arguments.paths)?;
    if matches!(arguments.output, Format::Json) {
        staged.keep_job_reports();
    }
    let run = if arguments.report.is_given() {
        let recorded = staged.record();
        arguments.report.write(&arguments.paths, &[&recorded], &[])?;
        recorded.run
    } else {
        staged.run()
    };
    match arguments.output {
        Format::Text => summary(&run, arguments.paths.is_empty()).print()?,
        Format::Json => print_json(&run.report.json(run.wall_time))?,
    }
    Ok(())
}
