//! The engine's settings. The build script includes this file, so that what it compiles will load.

/// Settings under which guests can be interrupted, and compute the same on every machine.
pub fn engine_config() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true).relaxed_simd_deterministic(true).wasm_memory64(false);
    config
}
