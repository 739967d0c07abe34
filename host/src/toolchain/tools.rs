//! Runs other programs, and installs those that a package manager can supply.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{BadProject, Project};

/// A program that the user must have installed.
pub struct Tool {
    pub program: &'static str,
    /// Arguments with which it succeeds if it is fit for use.
    pub probe: &'static [&'static str],
    /// What is needed, and how to get it.
    pub needed: &'static str,
}

pub const PYTHON: Tool = Tool {
    program: "python3",
    probe: &["-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 15))"],
    needed: "Python 3.15 or later, with venv: from python.org, or `brew install python`",
};

impl Tool {
    /// Fails, with the way to install it, unless the program is there and fit for use.
    pub fn require(&self) -> Result<()> {
        let probed = Command::new(self.program).args(self.probe).output();
        ensure!(probed.is_ok_and(|output| output.status.success()), "this needs {}", self.needed);
        Ok(())
    }
}

/// Runs a step of a build in the project's folder, and returns its standard output.
pub fn run(project: &Project, command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_owned();
    let output = command.current_dir(&project.folder).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(
        output.status.success(),
        BadProject(format!("the plugin did not build: {} failed", program.display()))
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a step of an installation.
pub fn install(command: &mut Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status()?;
    ensure!(status.success(), "{} failed", command.get_program().display());
    Ok(())
}

/// A folder of the user's cache that `fill` has completed, in this run or an earlier one.
pub fn cached(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = chosen.filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = cache.context("set HOME or XDG_CACHE_HOME, for a place to keep tools")?;
    let folder = cache.join("scoria").join(name);
    let complete = || -> Result<()> {
        let done = folder.join("complete");
        if done.exists() {
            return Ok(());
        }
        fs::create_dir_all(&folder)?;
        // Another build may be filling it.
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        if !done.exists() {
            tracing::info!("installing {name} into {}, once", folder.display());
            fill(&folder)?;
            fs::write(done, "")?;
        }
        Ok(())
    };
    complete().with_context(|| format!("cannot install {name} into {}", folder.display()))?;
    Ok(folder)
}

/// The `bin` folder of a Python environment that has this package.
pub fn python_package(package: &str, version: &str) -> Result<PathBuf> {
    let folder = cached(&format!("{package}-{version}"), |folder| {
        PYTHON.require()?;
        install(Command::new(PYTHON.program).args(["-m", "venv"]).arg(folder))?;
        install(
            Command::new(folder.join("bin/python"))
                .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
                .args(["--no-compile", &format!("{package}=={version}")]),
        )
    })?;
    Ok(folder.join("bin"))
}
