//! The command line: one file for each command.

mod conf;
mod crds;
mod differences;
mod explain;
mod offline;
mod page;
mod plugins;
mod progress;
mod simulate;
mod summary;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::files::BadInput;
use crate::ingest::manifest::Printable;
use crate::sandbox::{COMPILE_COMMAND, LoadError, serve_compile};

const BAD_INPUT: u8 = 2;

/// A batch scheduler for Kubernetes whose policies are WebAssembly components.
#[derive(Parser)]
#[command(name = "scoria", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Schedule manifests offline, in simulated time
    Simulate(simulate::Arguments),
    /// Say why a job waits, or why its pods got their nodes
    Explain(explain::Arguments),
    /// Work with a scheduler conf
    #[command(subcommand)]
    Conf(conf::Command),
    /// Print the CRDs, for a cluster without Volcano
    Crds,
    #[command(name = COMPILE_COMMAND, hide = true)]
    Compile,
}

/// Bad input that no other error describes.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refused(String);

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    start_logging();
    let outcome = match command {
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Conf(command) => conf::run(&command),
        Command::Crds => crds::run(),
        Command::Compile => match serve_compile() {
            Ok(()) => Ok(()),
            // The parent process quotes this in an error of its own.
            Err(message) => return fail(&message, ExitCode::FAILURE),
        },
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        // The reader, such as `head`, has all that it wants.
        return ExitCode::SUCCESS;
    }
    let is_bad_input = error.is::<BadInput>() || error.is::<LoadError>() || error.is::<Refused>();
    let code = if is_bad_input { BAD_INPUT.into() } else { ExitCode::FAILURE };
    fail(&format!("error: {}", Printable(&format!("{error:#}"))), code)
}

fn fail(message: &str, code: ExitCode) -> ExitCode {
    // With standard error closed as well, the exit status is all that is left.
    _ = writeln!(io::stderr(), "{message}");
    code
}

/// Logs go to standard error. `RUST_LOG` sets how much.
fn start_logging() {
    let filter =
        EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .log_internal_errors(false);
    log.with_ansi(io::stderr().is_terminal()).with_target(false).init();
}
