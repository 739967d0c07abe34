//! Compiles users' components in a child process, because Cranelift cannot be interrupted.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wasmtime::component::Component;
use wasmtime::{Engine, Result, bail, format_err};

use super::engine_config::engine_config;
use super::limits;

/// The subcommand that must call [`serve_compile`].
pub const COMPILE_COMMAND: &str = "compile-component";

/// The variable that tells the child how many seconds of CPU time it has.
const TIME_VARIABLE: &str = "SCORIA_COMPILE_SECONDS";

/// The `scoria` binary, as a means to compile components within limits.
#[derive(Clone, Debug)]
pub struct Compiler {
    scoria: PathBuf,
    seconds: u64,
}

impl Compiler {
    /// `scoria` is the path of this very build: what it prints is run as machine code.
    pub fn new(scoria: impl Into<PathBuf>) -> Self {
        Self { scoria: scoria.into(), seconds: limits::COMPILE_TIME.as_secs() }
    }

    /// The same, with this much CPU time in place of [`limits::COMPILE_TIME`]. It counts whole seconds.
    pub fn with_time_limit(self, time: Duration) -> Self {
        Self { seconds: time.as_secs(), ..self }
    }

    #[expect(unsafe_code, reason = "loading machine code cannot be checked")]
    pub(super) fn compile(&self, engine: &Engine, wasm: &[u8]) -> Result<Component> {
        let mut command = Command::new(&self.scoria);
        command.env(TIME_VARIABLE, self.seconds.to_string());
        command.arg(COMPILE_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let mut input =
            child.stdin.take().ok_or_else(|| format_err!("the compiler has no input"))?;
        let output = thread::scope(|scope| {
            // If the child dies early, its status says why.
            scope.spawn(move || _ = input.write_all(wasm));
            child.wait_with_output()
        })?;
        match output.status.code() {
            // SAFETY: this is our own compiler's output, fresh from its pipe.
            Some(0) => unsafe { Component::deserialize(engine, output.stdout) },
            Some(_) => bail!("{}", String::from_utf8_lossy(&output.stderr).trim()),
            None => bail!(
                "compiling it takes more than {} s of CPU time or {} GiB of memory",
                self.seconds,
                limits::COMPILE_MEMORY >> 30
            ),
        }
    }
}

/// The child's side: limits this process, then compiles standard input to standard output.
/// The caller prints an error to standard error, and exits with a status other than 0.
pub fn serve_compile() -> Result<(), String> {
    let serve = || -> Result<()> {
        for (resource, most) in [
            (Resource::Cpu, env::var(TIME_VARIABLE)?.parse()?),
            (Resource::Data, limits::COMPILE_MEMORY),
            (Resource::Core, 0),
        ] {
            let most = Some(getrlimit(resource).maximum.map_or(most, |given| given.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        let mut wasm = Vec::new();
        io::stdin().read_to_end(&mut wasm)?;
        let native = Engine::new(&engine_config())?.precompile_component(&wasm);
        let native = native.map_err(|error| error.context("it is not a valid component"))?;
        Ok(io::stdout().write_all(&native)?)
    };
    serve().map_err(|error| format!("{error:#}"))
}
