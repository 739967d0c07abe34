//! Builds plugins with the binary, and runs them in this process, so that each is compiled once.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use scoria_scheduler::actions::{Options, Scheduler};
use scoria_scheduler::files::{self, Input};
use scoria_scheduler::ingest::conf::Conf;
use scoria_scheduler::sandbox::{Compiler, Library, LoadError};
use scoria_scheduler::simulator::Simulation;
use scoria_scheduler::simulator::report::{PodReport, Report};
use tempfile::TempDir;
use wasmparser::{Parser, Payload};

const SCORIA: &str = env!("CARGO_BIN_EXE_scoria");

/// Makes a module with a test for each language, out of each function that takes one.
macro_rules! for_each_language {
    ($($test:ident),+) => { $(for_each_language!($test: rust, python, js, go, c);)+ };
    ($test:ident: $($language:ident),+) => {
        mod $test {
            $(#[test]
            fn $language() {
                super::$test(stringify!($language));
            })+
        }
    };
}
pub(crate) use for_each_language;

/// A path in the repository.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// An empty folder to run the binary in.
pub struct Desk(TempDir);

/// How a run of the binary ended.
pub struct Outcome {
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub printed: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(SCORIA);
        // The Rust SDK's dependencies take a minute to build, so Rust plugins share them.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust-plugins");
        command.args(arguments).current_dir(&self.0).env("CARGO_TARGET_DIR", target);
        command
    }

    pub fn scoria(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Builds the folder `name`, which it makes by copying `source` over a scaffold.
    fn build(&self, name: &str, language: &str, source: Option<&Path>) -> Vec<u8> {
        self.scoria(&["plugin", "new", name, "--lang", language]).assert(0, &[]);
        for entry in source.into_iter().flat_map(walkdir::WalkDir::new).map(Result::unwrap) {
            let path = entry.path().strip_prefix(source.unwrap()).unwrap().to_str().unwrap();
            let is_source = path.starts_with("plugin.") || path.starts_with("src/");
            if is_source && !path.ends_with(".wasm") {
                self.write(&format!("{name}/{path}"), fs::read(entry.path()).unwrap());
            }
        }
        self.scoria(&["plugin", "build", name, "-o", "out.wasm"]).assert(0, &["Built out.wasm"]);
        fs::read(self.path("out.wasm")).unwrap()
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Self { code: output.status.code(), printed }
    }

    #[track_caller]
    pub fn assert(&self, code: i32, words: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.printed);
        assert_mentions(&self.printed, words);
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from:\n{text}");
    }
}

/// A component, built once for all tests.
pub struct Built {
    name: String,
    pub wasm: Vec<u8>,
    library: OnceLock<Library>,
}

impl Built {
    /// The scaffold, unchanged. A conf calls it `scaffold`.
    pub fn scaffold(language: &str) -> Arc<Self> {
        Self::once("scaffold", language, None)
    }

    /// One of `plugins/NAME-LANGUAGE`.
    pub fn fixture(name: &str, language: &str) -> Arc<Self> {
        let source = checkout(&format!("tests/languages/plugins/{name}-{language}"));
        Self::once(name, language, Some(&source))
    }

    pub fn example(name: &str, language: &str) -> Arc<Self> {
        Self::once(name, language, Some(&checkout(&format!("examples/plugins/{name}"))))
    }

    fn once(name: &str, language: &str, source: Option<&Path>) -> Arc<Self> {
        type Slot = Arc<OnceLock<Option<Arc<Built>>>>;
        static SLOTS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
        let key = format!("{name}-{language}");
        let slot = Arc::clone(SLOTS.lock().unwrap().entry(key.clone()).or_default());
        let build = || {
            let wasm = Desk::new().build(name, language, source);
            Arc::new(Self { name: name.into(), wasm, library: OnceLock::new() })
        };
        // A build that fails is not tried again by every other test.
        let built = slot.get_or_init(|| std::panic::catch_unwind(build).ok());
        built
            .clone()
            .unwrap_or_else(|| panic!("{key} did not build; the first test of it says why"))
    }

    /// The interfaces of the contract that it exports, sorted.
    pub fn exports(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for payload in Parser::new(0).parse_all(&self.wasm) {
            if let Payload::ComponentExportSection(exports) = payload.unwrap() {
                let all = exports.into_iter().map(|export| export.unwrap().name.name);
                names.extend(
                    all.filter_map(|name| name.strip_prefix("scoria:plugin/")?.split('@').next()),
                );
            }
        }
        names.sort_unstable();
        names
    }

    pub fn library(&self) -> &Library {
        self.library.get_or_init(|| {
            let mut library = Library::stock();
            library.add(&self.name, &self.wasm, &Compiler::new(SCORIA)).unwrap();
            library
        })
    }

    /// With `checking`, the memo is off.
    pub fn start(&self, conf: &str, checking: bool) -> Result<Scheduler, LoadError> {
        let options = Options { checking, fault_retries: Some(0), ..Options::default() };
        Scheduler::new(&Conf::parse(conf).unwrap(), self.library(), options)
    }

    pub fn simulate(&self, conf: &str, cluster: &str) -> Report {
        let input = files::read_text("cluster.yaml", cluster).unwrap();
        finish(self.start(conf, false).unwrap(), input).into_report()
    }
}

pub fn finish(scheduler: Scheduler, input: Input) -> Simulation {
    let mut simulation = Simulation::new(scheduler, input.objects, input.jobs).unwrap();
    simulation.run(None, &mut |_| {});
    simulation
}

/// Each bound pod, as `name node seconds`. The run must have had no fault.
#[track_caller]
pub fn placements(report: &Report) -> Vec<String> {
    assert!(report.faults.is_empty(), "{:?}", report.faults);
    let placement = |pod: &PodReport| {
        Some(format!("{} {} {}", pod.name, pod.node.as_ref()?, pod.bound_at?.0.as_secs()))
    };
    report.pods.iter().filter_map(placement).collect()
}

/// All that is said of why a job waits.
#[track_caller]
pub fn why(report: &Report, job: &str) -> String {
    let job = report.jobs.iter().find(|own| own.name == job).unwrap();
    serde_json::to_string(&job.waiting).unwrap()
}
