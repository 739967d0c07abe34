//! The command line: one file for each command.

mod compare;
mod completions;
mod conf;
mod crds;
mod differences;
mod explain;
mod figures;
mod html;
mod offline;
mod output;
mod page;
mod plugin;
mod plugins;
mod progress;
mod run;
mod simulate;
mod snapshot;
mod summary;
mod topology;
mod trace;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::cluster::AccessError;
use crate::files::BadInput;
use crate::ingest::manifest::Printable;
use crate::sandbox::{COMPILE_COMMAND, LoadError, serve_compile};
use crate::toolchain::BadProject;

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
    /// Run two confs or plugin versions on one input, and show what differs
    Compare(compare::Arguments),
    /// Save the live cluster to a file, which simulate, explain and compare take as a PATH
    Snapshot(snapshot::Arguments),
    /// Schedule a cluster, in place of Volcano's scheduler
    Run(Box<run::Arguments>),
    /// Work with a scheduler conf
    #[command(subcommand)]
    Conf(conf::Command),
    /// Write, build, try out and deliver plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Describe the devices of a node
    #[command(subcommand)]
    Topology(topology::Command),
    /// Turn a published trace into input for a simulation
    #[command(subcommand)]
    Trace(trace::Command),
    /// Print the CRDs, for a cluster without Volcano
    Crds,
    /// Print the script that makes a shell complete these commands
    Completions {
        /// The shell that will source it
        shell: clap_complete::Shell,
    },
    #[command(name = COMPILE_COMMAND, hide = true)]
    Compile,
}

/// Bad input that no other error describes.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refused(String);

/// Every command and flag.
pub fn definition() -> clap::Command {
    Cli::command()
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let command = Cli::parse_from(std::env::args_os().map(run::with_dashes)).command;
    match &command {
        Command::Run(arguments) => start_logging(&arguments.log_filter(), arguments.logs_json()),
        _ => start_logging("info,kube_client=off", false),
    }
    let outcome = match command {
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Snapshot(arguments) => snapshot::run(&arguments),
        Command::Completions { shell } => completions::run(shell),
        Command::Run(arguments) => run::run(&arguments),
        Command::Conf(command) => conf::run(&command),
        Command::Plugin(command) => plugin::run(&command),
        Command::Topology(command) => topology::run(&command),
        Command::Trace(command) => trace::run(&command),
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
    let is_bad_input = error.is::<BadInput>()
        || error.is::<LoadError>()
        || error.is::<Refused>()
        || error.is::<AccessError>()
        || error.is::<BadProject>();
    let code = if is_bad_input { BAD_INPUT.into() } else { ExitCode::FAILURE };
    fail(&format!("error: {}", Printable(&format!("{error:#}"))), code)
}

fn fail(message: &str, code: ExitCode) -> ExitCode {
    // With standard error closed as well, the exit status is all that is left.
    _ = writeln!(io::stderr(), "{message}");
    code
}

/// Logs go to standard error. `RUST_LOG` sets how much.
fn start_logging(default: &str, as_json: bool) {
    let filter = EnvFilter::new(std::env::var("RUST_LOG").as_deref().unwrap_or(default));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .log_internal_errors(false);
    let log = log.with_target(false);
    if as_json {
        log.json().flatten_event(true).init()
    } else {
        log.with_ansi(io::stderr().is_terminal()).init()
    }
}
