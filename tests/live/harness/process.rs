//! Child processes that never outlive the tests, however those end.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

use super::wait_for;

/// The `scoria` binary under test, cut off from any cluster that the user has configured.
pub fn scoria() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
    command.env("KUBECONFIG", "/dev/null").env_remove("KUBERNETES_SERVICE_HOST");
    command
}

/// Runs a command on `input` and returns what it printed. It must succeed.
#[track_caller]
pub fn output_of(command: &mut Command, input: &str) -> String {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawn(command);
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command that fails early closes its input, and its status says more than this write's.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn spawn(command: &mut Command) -> Child {
    command.spawn().unwrap_or_else(|error| {
        let program = command.get_program().display();
        panic!("cannot start {program}: {error}; put the folder that tests/tools prints on PATH")
    })
}

/// Loopback ports that are free now, all different.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|listener| listener.local_addr().unwrap().port())
}

/// A shell that runs a clean-up if this process ends first. Statics are never dropped, and
/// nothing is after a kill, but a pipe always closes.
pub(super) struct Janitor(Child);

impl Janitor {
    pub(super) fn new(clean_up: &str, argument: impl AsRef<std::ffi::OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {clean_up} \"$0\"")]).arg(argument);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it survives a Ctrl-C.
        Self(spawn(shell.process_group(0)))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A running program, which is killed when this is dropped.
pub struct Process {
    child: Child,
    janitor: Option<Janitor>,
    log: PathBuf,
}

impl Process {
    /// Starts `command`, with its output appended to the file `log`.
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        let child =
            spawn(command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file));
        let janitor = Some(Janitor::new("kill -9", child.id().to_string()));
        Self { child, janitor, log: log.to_owned() }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        assert!(self.janitor.is_some(), "the process has ended, and its id may be another's");
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// How it ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap()?;
        self.janitor = None;
        Some(status)
    }

    /// Waits for it to end by itself.
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the process ends", || self.exit_status())
    }

    /// Ends it with no chance to clean up.
    pub fn kill(&mut self) {
        self.child.kill().ok();
        self.janitor = None;
        self.child.wait().ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
