//! Builds the stock plugins to Wasm components, and compiles those to machine code, so that the
//! binary embeds both and starts without compiling anything.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

#[path = "src/sandbox/engine_config.rs"]
mod engine_config;

const GUEST_TARGET: &str = "wasm32-wasip2";

/// x86-64-v3. On an older processor the binary compiles the components when it starts.
const X86_FEATURES: &[&str] = &[
    "has_sse3",
    "has_ssse3",
    "has_sse41",
    "has_sse42",
    "has_popcnt",
    "has_avx",
    "has_avx2",
    "has_fma",
    "has_bmi1",
    "has_bmi2",
    "has_lzcnt",
];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let workspace = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    for input in ["guest-plugins", "wit", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    // Beside the profile's folder, so that debug, release and clippy builds share the guests.
    let guests = out.ancestors().nth(5).ok_or("OUT_DIR is not in a target folder")?.join("guests");
    let names = stock_names(&workspace)?;
    ensure_guest_target()?;
    build_components(&workspace, &guests, &names)?;

    let engine = target_engine()?;
    let mut table = String::from("&[");
    for name in names {
        let built = format!("{GUEST_TARGET}/guest/scoria_plugin_{}.wasm", name.replace('-', "_"));
        let stem = precompile(&engine, &fs::read(guests.join(built))?, &guests.join("native"))?;
        let [wasm, native] = ["wasm", "cwasm"].map(|extension| stem.with_extension(extension));
        write!(table, "Stock {{ name: {name:?}, wasm: include_bytes!({wasm:?}), ")?;
        write!(table, "native: include_bytes!({native:?}) }},")?;
    }
    Ok(fs::write(out.join("stock.rs"), table + "]")?)
}

/// Keeps a component and its machine code under a name made from their content, which it returns.
fn precompile(engine: &wasmtime::Engine, component: &[u8], folder: &Path) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    // Even an empty component's code records the engine's version and settings.
    (engine.precompile_component(b"\0asm\x0d\0\x01\0")?, component).hash(&mut hasher);
    let stem = folder.join(format!("{:016x}", hasher.finish()));
    if !stem.with_extension("cwasm").exists() {
        // Renamed into place, since a build may be interrupted, or run beside another.
        let partial = stem.with_extension(std::process::id().to_string());
        fs::create_dir_all(folder)?;
        let native = engine.precompile_component(component)?;
        for (extension, bytes) in [("wasm", component), ("cwasm", &native)] {
            fs::write(&partial, bytes)?;
            fs::rename(&partial, stem.with_extension(extension))?;
        }
    }
    Ok(stem)
}

fn stock_names(workspace: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(workspace.join("guest-plugins"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with("sdk") && entry.path().join("Cargo.toml").exists() {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

fn ensure_guest_target() -> Result<()> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    let printed = rustc.args(["--print", "target-libdir", "--target", GUEST_TARGET]).output()?;
    if Path::new(String::from_utf8(printed.stdout)?.trim()).exists() {
        return Ok(());
    }
    match Command::new("rustup").args(["target", "add", GUEST_TARGET]).status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(format!("the stock plugins need `rustup target add {GUEST_TARGET}`").into()),
    }
}

fn build_components(workspace: &Path, guests: &Path, names: &[String]) -> Result<()> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).args(["build", "--profile", "guest", "--target", GUEST_TARGET]);
    cargo.arg("--target-dir").arg(guests);
    cargo.args(names.iter().map(|name| format!("--package=scoria-plugin-{name}")));
    // The outer build's flags and linter are meant for the host.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128");
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CARGO_BUILD_TARGET");
    if !cargo.status()?.success() {
        return Err("the stock plugins did not build".into());
    }
    Ok(())
}

#[expect(unsafe_code, reason = "Cranelift's flags have no safe setter")]
fn target_engine() -> Result<wasmtime::Engine> {
    let mut config = engine_config::engine_config();
    config.target(&env::var("TARGET")?)?;
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        for feature in X86_FEATURES {
            // SAFETY: wasmtime refuses to load code that needs a feature which the processor lacks.
            unsafe { config.cranelift_flag_enable(feature) };
        }
    }
    Ok(wasmtime::Engine::new(&config)?)
}
