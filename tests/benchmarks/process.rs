//! Runs the `scoria` binary on generated files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::Deserialize;
use serde_json::Value;
use wait4::Wait4;

use crate::workloads::Format;
use crate::{RUNS, median};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub placed: usize,
    pub load_seconds: f64,
    pub schedule_seconds: f64,
    #[serde(skip)]
    pub wall_seconds: f64,
    #[serde(skip)]
    peak_bytes: u64,
}

pub fn peak_mib(runs: &[Run]) -> f64 {
    runs.iter().map(|run| run.peak_bytes).max().unwrap() as f64 / f64::from(1 << 20)
}

pub fn simulate(arguments: &[&OsStr]) -> Run {
    #[derive(Deserialize)]
    struct Output {
        stats: Run,
        faults: Vec<Value>,
    }
    let began = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
    command.args(["simulate", "-o", "json"]).args(arguments).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let output: Output =
        serde_json::from_reader(BufReader::new(child.stdout.take().unwrap())).unwrap();
    let ended = child.wait4().unwrap();
    assert!(ended.status.success() && output.faults.is_empty(), "{:?}", output.faults);
    Run {
        wall_seconds: began.elapsed().as_secs_f64(),
        peak_bytes: ended.rusage.maxrss,
        ..output.stats
    }
}

/// One file, shaped as `kubectl get` prints a list. It is left in the target folder, for a profiler.
pub struct Inputs(pub PathBuf);

impl Inputs {
    pub fn write(name: &str, format: Format, objects: impl Iterator<Item = Value>) -> Self {
        let (extension, start, end) = match format {
            Format::Json => ("json", r#"{"apiVersion": "v1", "items": ["#, r#"], "kind": "List"}"#),
            Format::Yaml => ("yaml", "apiVersion: v1\nitems:\n", "kind: List\n"),
        };
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension(extension);
        let mut file = BufWriter::new(File::create(&path).unwrap());
        write!(file, "{start}").unwrap();
        for (index, object) in objects.enumerate() {
            match format {
                Format::Json => write!(file, "{}{object:#}", if index == 0 { "" } else { "," }),
                Format::Yaml => write!(file, "{}", serde_saphyr::to_string(&[object]).unwrap()),
            }
            .unwrap();
        }
        write!(file, "{end}").unwrap();
        file.flush().unwrap();
        Self(path)
    }

    pub fn path(&self) -> &OsStr {
        self.0.as_os_str()
    }

    pub fn bytes(&self) -> u64 {
        fs::metadata(&self.0).unwrap().len()
    }

    fn conf_file(&self, conf: &str) -> PathBuf {
        let path = self.0.with_extension("conf");
        fs::write(&path, conf).unwrap();
        path
    }

    pub fn simulate(&self, conf: &str) -> Vec<Run> {
        (0..RUNS).map(|_| self.simulate_once(conf, &[])).collect()
    }

    pub fn simulate_once(&self, conf: &str, flags: &[&OsStr]) -> Run {
        let conf = self.conf_file(conf);
        simulate(&[&[self.0.as_os_str(), "--conf".as_ref(), conf.as_os_str()], flags].concat())
    }

    /// Pods per second, and peak MiB. All of `pods` must be placed.
    pub fn rate(&self, conf: &str, pods: usize) -> (f64, f64) {
        let runs = self.simulate(conf);
        assert!(
            runs.iter().all(|run| run.placed == pods),
            "{} of {pods} were placed",
            runs[0].placed
        );
        (
            median(runs.iter().map(|run| pods as f64 / run.schedule_seconds).collect()),
            peak_mib(&runs),
        )
    }

    /// The whole JSON of one run.
    pub fn outcome(&self, conf: &str, arguments: &[&str]) -> Value {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
        command.args(["simulate", "-o", "json", "--conf"]).arg(self.conf_file(conf)).arg(&self.0);
        serde_json::from_slice(&command.args(arguments).output().unwrap().stdout).unwrap()
    }
}

/// The wall time of a whole command, which must succeed.
pub fn seconds_of(folder: &Path, arguments: &[&str]) -> f64 {
    let began = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
    let status = command.args(arguments).current_dir(folder).stdout(Stdio::null()).status();
    assert!(status.unwrap().success(), "scoria {arguments:?} failed");
    began.elapsed().as_secs_f64()
}
