//! `scoria plugin`: one file for each command.

mod bench;
mod build;
mod candidate;
mod check;
mod list;
mod new;
mod push;
mod target;

use anyhow::Result;

use crate::cluster::{Access, Remote};
use target::Target;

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
    /// Put a plugin, or a new version of it, in a cluster's scheduler
    Push(push::Arguments),
    /// List a cluster's plugins, with what the scheduler says of each
    List(Access),
    /// Make a plugin's shadow its live version
    Promote(Target),
    /// Undo the last push: end a shadow, or go back to the version before
    Rollback(Target),
    /// Take a plugin out of a cluster
    Remove(Target),
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::New(arguments) => new::run(arguments),
        Command::Build(arguments) => build::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
        Command::Push(arguments) => push::run(arguments),
        Command::List(access) => list::run(access),
        Command::Promote(target) => target.change(Remote::promote),
        Command::Rollback(target) => target.change(Remote::roll_back),
        Command::Remove(target) => target.change(Remote::remove),
    }
}
