//! `scoria plugin`: one file for each command.

mod bench;
mod build;
mod candidate;
mod check;
mod new;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a plugin in a new folder
    New(new::Arguments),
    /// Build a plugin's folder into a WebAssembly component
    Build(build::Arguments),
    /// List a plugin's hooks, validate its arguments, and run it on sample clusters
    Check(check::Arguments),
    /// Measure what a plugin costs, on 5,000 nodes
    Bench(bench::Arguments),
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::New(arguments) => new::run(arguments),
        Command::Build(arguments) => build::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
    }
}
