//! A Job's `spec.plugins`, with the flags of each plugin read and checked.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::str::FromStr;

use super::{Job, names};
use crate::ingest::boolean;
use crate::ingest::manifest::{FieldError, List, Scalar};
use crate::ingest::objects::Text;

pub(super) type PluginsManifest = BTreeMap<Text, List<Scalar>>;

const KNOWN: [&str; 9] =
    ["env", "hcclrank", "mpi", "pytorch", "ray", "spark", "ssh", "svc", "tensorflow"];
/// The plugins whose pods find each other by name, and so need `svc`.
const DISTRIBUTED: [&str; 5] = ["mpi", "pytorch", "ray", "spark", "tensorflow"];

/// The plugins that a Job names, and those that they imply. Tasks are given by their positions.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "each field is named after its plugin")]
pub struct Plugins {
    pub env: bool,
    pub svc: Option<Svc>,
    pub ssh: Option<Ssh>,
    pub pytorch: Option<Framework>,
    pub mpi: Option<Framework>,
    pub spark: Option<Framework>,
    pub tensorflow: Option<TensorFlow>,
    /// The tasks whose pods have ranks, in order.
    pub hcclrank: Option<Vec<usize>>,
    /// It changes nothing that scheduling reads, so such a Job can be simulated.
    pub ray: bool,
}

/// The flags of `svc`.
#[derive(Clone, Debug, PartialEq)]
pub struct Svc {
    /// A pod's name resolves before the pod is ready.
    pub publishes_unready: bool,
    /// Only the Job's own pods may reach its pods.
    pub isolates: bool,
    /// The lists of hosts are also variables.
    pub injects_hosts: bool,
}

/// The flags of `ssh`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ssh {
    /// Where the keys are mounted, if not in root's home.
    pub folder: Option<Text>,
    /// The private and the public key, if the Job brings its own.
    pub keys: Option<[Text; 2]>,
    /// The port of the pods' SSH servers.
    pub port: u16,
}

/// The flags of a framework that has a master and workers.
#[derive(Clone, Debug, PartialEq)]
pub struct Framework {
    /// The master's task, and then the workers'. It is never empty, and has no task twice.
    pub tasks: Vec<usize>,
    /// The master's port.
    pub port: u16,
    /// The image and the patience in seconds of an init container that waits for the master.
    pub wait: Option<(Text, u32)>,
}

/// The flags of `tensorflow`.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorFlow {
    /// TensorFlow's name for each role that the Job has, and its task.
    pub roles: Vec<(&'static str, usize)>,
    /// Every member's port.
    pub port: u16,
}

/// `None` if the Job names no plugin.
pub(super) fn plugins(
    given: &PluginsManifest,
    job: &Job,
) -> Result<Option<Box<Plugins>>, FieldError> {
    if given.is_empty() {
        return Ok(None);
    }
    if let Some(name) = given.keys().find(|name| !KNOWN.contains(&name.as_str())) {
        let message = format!("unable to find job plugin {name:?}; there are {}", KNOWN.join(", "));
        return Err(FieldError::new("plugins", message));
    }
    let plugins = Reader { given, job }.plugins()?;
    Ok(Some(Box::new(plugins)))
}

struct Reader<'a> {
    given: &'a PluginsManifest,
    job: &'a Job,
}

impl Reader<'_> {
    fn plugins(&self) -> Result<Plugins, FieldError> {
        Ok(Plugins {
            env: self.read("env", &[], |_| Ok(()))?.is_some(),
            svc: self.read("svc", &DISTRIBUTED, |flags| self.svc(flags))?,
            ssh: self.read("ssh", &["mpi"], ssh)?,
            pytorch: self.read("pytorch", &[], |flags| self.pytorch(flags))?,
            mpi: self.read("mpi", &[], |flags| self.mpi(flags))?,
            spark: self.read("spark", &[], |flags| self.spark(flags))?,
            tensorflow: self.read("tensorflow", &[], |flags| self.tensorflow(flags))?,
            hcclrank: self.read("hcclrank", &[], |flags| Ok(self.ranked(flags)))?,
            ray: self.given.contains_key("ray"),
        })
    }

    /// Reads the flags of a plugin, if the Job names it or one of `implied_by`.
    fn read<T>(
        &self,
        name: &str,
        implied_by: &[&str],
        read: impl FnOnce(&mut Flags) -> Result<T, String>,
    ) -> Result<Option<T>, FieldError> {
        if !implied_by.iter().chain([&name]).any(|name| self.given.contains_key(*name)) {
            return Ok(None);
        }
        let words = self.given.get(name).map_or(&[][..], |words| words);
        let read = Flags::split(words).and_then(|mut flags| {
            let settings = read(&mut flags)?;
            flags.check_all_known().map(|()| Some(settings))
        });
        read.map_err(|message| FieldError::new(format!("plugins.{name}"), message))
    }

    fn task(&self, name: &str) -> Option<usize> {
        self.job.tasks.iter().position(|task| task.name == name)
    }

    /// The task that the flag `role` names, or else the task called `role`.
    fn role(&self, flags: &mut Flags, role: &'static str) -> Option<usize> {
        self.task(flags.text(role).unwrap_or(role))
    }

    /// The master and the worker task. If the Job has neither, all its tasks.
    fn ranked(&self, flags: &mut Flags) -> Vec<usize> {
        let roles = ["master", "worker"].map(|role| self.role(flags, role));
        let mut tasks: Vec<usize> = roles.into_iter().flatten().collect();
        tasks.dedup();
        if tasks.is_empty() { (0..self.job.tasks.len()).collect() } else { tasks }
    }

    fn svc(&self, flags: &mut Flags) -> Result<Svc, String> {
        if !names::is_label(&self.job.meta.name) {
            return Err("the Job's name serves as its Service's, so it can have no dots".into());
        }
        // Spark's master listens on its own name, which must resolve as it starts.
        let by_default = self.given.contains_key("spark");
        Ok(Svc {
            publishes_unready: flags.switch("publish-not-ready-addresses", by_default)?,
            isolates: !flags.switch("disable-network-policy", false)?,
            injects_hosts: flags.switch("inject-hosts-env", true)?,
        })
    }

    fn pytorch(&self, flags: &mut Flags) -> Result<Framework, String> {
        let tasks = self.ranked(flags);
        Ok(Framework { tasks, port: flags.port("port", 23456)?, wait: wait(flags)? })
    }

    fn mpi(&self, flags: &mut Flags) -> Result<Framework, String> {
        let name = flags.text("master").unwrap_or("master");
        let master =
            self.task(name).ok_or_else(|| format!("the mpi master task {name:?} was not found"))?;
        let mut tasks: Vec<usize> =
            [master].into_iter().chain(self.role(flags, "worker")).collect();
        tasks.dedup();
        Ok(Framework { tasks, port: flags.port("port", 22)?, wait: None })
    }

    fn spark(&self, flags: &mut Flags) -> Result<Framework, String> {
        let named = |name| self.task(name).ok_or_else(|| format!("the job has no task {name:?}"));
        let master = flags.text("master").map(named).transpose()?;
        let master = master.or(self.task("master")).or(self.task("driver")).unwrap_or(0);
        let worker = flags.text("worker").map(named).transpose()?.or(self.task("worker"));
        let workers = worker.map_or(0..self.job.tasks.len(), |task| task..task + 1);
        let tasks = [master].into_iter().chain(workers.filter(|task| *task != master)).collect();
        Ok(Framework { tasks, port: flags.port("port", 7077)?, wait: wait(flags)? })
    }

    fn tensorflow(&self, flags: &mut Flags) -> Result<TensorFlow, String> {
        let mut roles: Vec<(&str, usize)> = Vec::new();
        for role in ["chief", "ps", "worker", "evaluator"] {
            let Some(task) = self.role(flags, role) else { continue };
            if let Some((other, _)) = roles.iter().find(|(_, own)| *own == task) {
                return Err(format!("--{other} and --{role} name the same task"));
            }
            roles.push((role, task));
        }
        Ok(TensorFlow { roles, port: flags.port("port", 2222)? })
    }
}

fn ssh(flags: &mut Flags) -> Result<Ssh, String> {
    let keys = match ["ssh-private-key", "ssh-public-key"].map(|flag| flags.text(flag)) {
        [Some(private), Some(public)] => Some([private.into(), public.into()]),
        [None, None] => None,
        _ => return Err("give both --ssh-private-key and --ssh-public-key, or neither".into()),
    };
    let folder = flags.text("ssh-key-file-path").map(Text::from);
    Ok(Ssh { folder, keys, port: flags.port("ssh-port", 22)? })
}

fn wait(flags: &mut Flags) -> Result<Option<(Text, u32)>, String> {
    let image = flags.text("wait-master-image").unwrap_or("busybox:1.36.1").into();
    let seconds = flags.parse("wait-master-timeout", "a number of seconds")?.unwrap_or(300);
    Ok(flags.switch("wait-master-enabled", false)?.then_some((image, seconds)))
}

/// One plugin's flags, written in any way that Go's `flag` package takes.
struct Flags<'a> {
    /// A flag without a value has `None`.
    given: Vec<(&'a str, Option<&'a str>)>,
    known: Vec<&'static str>,
}

impl<'a> Flags<'a> {
    fn split(words: &'a [Scalar]) -> Result<Self, String> {
        let mut words = words.iter().map(|word| &**word).filter(|word| !word.is_empty()).peekable();
        let mut given = Vec::new();
        while let Some(word) = words.next() {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-'));
            let flag = flag.ok_or_else(|| format!("{word:?} is not a flag such as --port=22"))?;
            // A private key begins with five dashes.
            let is_value = |next: &&str| !next.starts_with('-') || next.starts_with("---");
            given.push(match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (flag, words.next_if(is_value)),
            });
        }
        Ok(Self { given, known: Vec::new() })
    }

    fn last(&mut self, name: &'static str) -> Option<Option<&'a str>> {
        self.known.push(name);
        self.given.iter().rfind(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    fn text(&mut self, name: &'static str) -> Option<&'a str> {
        self.last(name).flatten().filter(|value| !value.is_empty())
    }

    fn parse<T: FromStr>(&mut self, name: &'static str, what: &str) -> Result<Option<T>, String> {
        let Some(value) = self.last(name).map(Option::unwrap_or_default) else { return Ok(None) };
        value.parse().map(Some).map_err(|_| format!("--{name} must be {what}, not {value:?}"))
    }

    fn port(&mut self, name: &'static str, default: u16) -> Result<u16, String> {
        Ok(self.parse(name, "a port from 1 to 65535")?.map_or(default, NonZero::<u16>::get))
    }

    fn switch(&mut self, name: &'static str, default: bool) -> Result<bool, String> {
        match self.last(name) {
            None => Ok(default),
            Some(None) => Ok(true),
            Some(Some(word)) => boolean::parse(word)
                .ok_or_else(|| format!("--{name} must be true or false, not {word:?}")),
        }
    }

    fn check_all_known(&self) -> Result<(), String> {
        match self.given.iter().find(|(name, _)| !self.known.contains(name)) {
            None => Ok(()),
            Some(_) if self.known.is_empty() => Err("it takes no flags".into()),
            Some((name, _)) => {
                Err(format!("it has no flag {name:?}; there are --{}", self.known.join(", --")))
            }
        }
    }
}
