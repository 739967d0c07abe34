//! The plugins that a conf can name: the stock ones, and those that users supply.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, LazyLock};

use cap_std::ambient_authority;
use cap_std::fs::File;
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Engine, Result, bail, ensure};

use super::answers::tidy;
use super::bindings::{Full, PACKAGE, VERSION};
use super::compiler::Compiler;
use super::deadline::Ticker;
use super::engine_config::engine_config;
use super::imports::Context;
use super::instance::exports_family;
use super::{limits, wasi};

struct Stock {
    name: &'static str,
    wasm: &'static [u8],
    native: &'static [u8],
}

static STOCK: &[Stock] = include!(concat!(env!("OUT_DIR"), "/stock.rs"));

/// Volcano's plugins that have no stock counterpart.
const ABSENT: [&str; 4] = ["tdm", "usage", "rescheduling", "extender"];

/// What all plugins of the process share.
pub(super) struct Runtime {
    pub engine: Engine,
    pub ticker: Ticker,
    linker: Linker<Context>,
}

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let engine = Engine::new(&engine_config()).expect("the engine's settings are fixed and valid");
    let mut linker = Linker::new(&engine);
    wasi::link(&mut linker)
        .and_then(|()| Full::add_to_linker::<_, HasSelf<_>>(&mut linker, |context| context))
        .expect("the imports are fixed and distinct");
    Runtime { ticker: Ticker::start(engine.clone()), engine, linker }
});

/// Why a plugin cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("plugin {plugin:?}: {message}")]
pub struct LoadError {
    /// The name that the conf or the user gave it.
    pub plugin: String,
    /// The cause.
    pub message: String,
}

impl LoadError {
    pub(super) fn new(plugin: &str, cause: &wasmtime::Error) -> Self {
        Self { plugin: plugin.into(), message: tidy(format!("{cause:#}"), 2048) }
    }
}

/// A component that is compiled and linked, with what the operator granted it.
#[derive(Clone)]
pub(super) struct Code {
    pub linked: InstancePre<Context>,
    pub data: Option<PathBuf>,
    /// How many resources its instances have made known. The snapshot keeps them for good.
    pub new_resources: Arc<AtomicUsize>,
}

/// A user's component, ready to start. Its clones share the machine code.
#[derive(Clone)]
pub struct Compiled(InstancePre<Context>);

impl Compiled {
    /// Compiles and links the component of the plugin `name`.
    pub fn new(name: &str, wasm: &[u8], compiler: &Compiler) -> Result<Self, LoadError> {
        check_header(name, wasm)?;
        let linked = compiler.compile(&RUNTIME.engine, wasm).and_then(|component| link(&component));
        linked.map(Self).map_err(|error| LoadError::new(name, &error))
    }
}

/// The bytes of a component's file. It stops just past the limit, which [`check_header`] enforces.
pub fn read_component(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut wasm) = (File::open_ambient(path, ambient_authority())?, Vec::new());
    file.take(limits::COMPONENT_BYTES + 1).read_to_end(&mut wasm)?;
    Ok(wasm)
}

/// Plugins by name.
#[derive(Clone, Default)]
pub struct Library {
    supplied: BTreeMap<String, Compiled>,
    data: BTreeMap<String, PathBuf>,
}

impl Library {
    /// The stock plugins alone.
    pub fn stock() -> Self {
        Self::default()
    }

    /// The names of the stock plugins.
    pub fn stock_names() -> impl Iterator<Item = &'static str> {
        STOCK.iter().map(|stock| stock.name)
    }

    /// Adds a component, in place of any plugin of that name.
    pub fn add(&mut self, name: &str, wasm: &[u8], compiler: &Compiler) -> Result<(), LoadError> {
        self.supplied.insert(name.into(), Compiled::new(name, wasm, compiler)?);
        Ok(())
    }

    /// A copy with this code for one plugin. With none, only a stock plugin has that name.
    pub fn with(&self, name: &str, code: Option<Compiled>) -> Self {
        let mut copy = self.clone();
        copy.supplied.remove(name);
        copy.supplied.extend(code.map(|code| (name.into(), code)));
        copy
    }

    /// The code that a user has supplied under this name.
    pub fn supplied(&self, name: &str) -> Option<&Compiled> {
        self.supplied.get(name)
    }

    /// Whether a conf can name this plugin.
    pub fn has(&self, name: &str) -> bool {
        self.supplied.contains_key(name) || Self::stock_names().any(|stock| stock == name)
    }

    /// Adds the component in a file, in place of any plugin of that name.
    pub fn add_file(
        &mut self,
        name: &str,
        path: &Path,
        compiler: &Compiler,
    ) -> Result<(), LoadError> {
        let in_file = |message: &dyn std::fmt::Display| LoadError {
            plugin: name.into(),
            message: format!("{}: {message}", path.display()),
        };
        let wasm = read_component(path).map_err(|error| in_file(&error))?;
        self.add(name, &wasm, compiler).map_err(|error| in_file(&error.message))
    }

    /// Lets a plugin read one folder, which it finds at `/data`.
    pub fn grant_data(&mut self, name: &str, folder: &Path) {
        self.data.insert(name.into(), folder.into());
    }

    pub(super) fn code(&self, name: &str) -> Result<Code> {
        let stock = STOCK.iter().find(|stock| stock.name == name);
        let linked = match (self.supplied.get(name), stock) {
            (Some(supplied), _) => supplied.0.clone(),
            (None, Some(stock)) => link(&stock.load()?)?,
            (None, None) if ABSENT.contains(&name) => bail!(
                "Scoria lacks this plugin of Volcano's; take it out of the conf, or supply one of \
                 that name with --plugin NAME=FILE or `scoria plugin push`"
            ),
            // Its name ends with a version and an architecture.
            (None, None) if name.starts_with("volcano-npu") => {
                bail!("Scoria cannot load MindCluster's plugin; name `ascend` in its place")
            }
            (None, None) => bail!(
                "there is no such plugin; the stock plugins are {}, and --plugin NAME=FILE adds one, as \
                 does `scoria plugin push` in a cluster",
                Self::stock_names().collect::<Vec<_>>().join(", ")
            ),
        };
        Ok(Code { linked, data: self.data.get(name).cloned(), new_resources: Arc::default() })
    }
}

impl Stock {
    #[expect(unsafe_code, reason = "loading machine code cannot be checked")]
    fn load_native(&self) -> Result<Component> {
        // SAFETY: the build script compiled these bytes, and they are part of this binary.
        unsafe { Component::deserialize(&RUNTIME.engine, self.native) }
    }

    /// The machine code may need a newer processor than this one.
    fn load(&self) -> Result<Component> {
        self.load_native().or_else(|_| Component::from_binary(&RUNTIME.engine, self.wasm))
    }
}

/// Refuses at a glance what cannot be the component of the plugin `name`.
pub fn check_header(name: &str, wasm: &[u8]) -> Result<(), LoadError> {
    let most = limits::COMPONENT_BYTES;
    let message = match wasm {
        _ if wasm.len() as u64 > most => format!("it is larger than {} MiB", most >> 20),
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => return Ok(()),
        [0, b'a', b's', b'm', ..] => {
            "it is a core module, not a component; build it for wasm32-wasip2".into()
        }
        _ => "it is not WebAssembly".into(),
    };
    Err(LoadError { plugin: name.into(), message })
}

fn link(component: &Component) -> Result<InstancePre<Context>> {
    let (engine, interface) = (&RUNTIME.engine, component.component_type());
    let release = |version: &str| version.rsplit_once('.').map(|(release, _)| release.to_owned());
    let imports = interface.imports(engine).map(|(name, _)| name);
    for name in imports.chain(interface.exports(engine).map(|(name, _)| name)) {
        let Some(name) = name.strip_prefix(PACKAGE) else { continue };
        let version = name.split_once('@').map_or("unversioned", |(_, version)| version);
        ensure!(
            release(version) == release(VERSION),
            "it is built for version {version} of the plugin contract, and this Scoria has {VERSION}"
        );
    }
    let linked = RUNTIME.linker.instantiate_pre(component)?;
    ensure!(
        exports_family(&linked, "lifecycle"),
        "it does not export {PACKAGE}lifecycle@{VERSION}"
    );
    Ok(linked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_volcano_is_told_from_a_slip() {
        let refusal = |name| Library::stock().code(name).err().unwrap().to_string();
        assert!(refusal("tdm").contains("Scoria lacks this plugin"));
        assert!(refusal("volcano-npu_v6.0.0_linux-x86_64").contains("`ascend`"));
        assert!(refusal("predicate").contains("no such plugin"));
    }

    #[test]
    fn stock_plugins_load_without_being_compiled() {
        #[cfg(target_arch = "x86_64")]
        if !is_x86_feature_detected!("avx2") {
            return assert!(STOCK.iter().all(|stock| stock.load().is_ok()));
        }
        assert!(STOCK.len() >= 9);
        for stock in STOCK {
            stock.load_native().unwrap();
        }
    }
}
