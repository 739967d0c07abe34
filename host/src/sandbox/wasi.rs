//! WASI as a plugin sees it: no network, environment or files, the cycle's clock, seeded
//! randomness, and nothing that blocks.

use std::path::Path;

use rand::SeedableRng;
use rand::rngs::StdRng;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Result, format_err};
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use super::imports::Context;
use super::limits;
use super::output::Output;

/// Where a plugin finds the folder that the operator granted it.
const DATA_FOLDER: &str = "/data";

pub fn context(output: &Output, data: Option<&Path>) -> Result<WasiCtx> {
    let mut wasi = WasiCtx::builder();
    wasi.stdout(output.clone()).stderr(output.clone());
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    wasi.secure_random(StdRng::seed_from_u64(1)).insecure_random(StdRng::seed_from_u64(2));
    wasi.insecure_random_seed(3).max_random_size(limits::ANSWER_BYTES as u64);
    // On the calling thread, the time that reading takes counts against the call.
    wasi.allow_blocking_current_thread(true);
    if let Some(folder) = data {
        wasi.preopened_dir(folder, DATA_FOLDER, FsPerms::ReadOnly)
            .map_err(|error| format_err!("cannot open its data folder {folder:?}: {error}"))?;
    }
    Ok(wasi.build())
}

pub fn link(linker: &mut Linker<Context>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    wall_clock::add_to_linker::<_, HasSelf<_>>(linker, |context| context)?;
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |context| context)
}

impl WasiView for Context {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl wall_clock::Host for Context {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        self.reads.state.clock = true;
        let now = self.snapshot.as_ref().map(|snapshot| snapshot.now).unwrap_or_default();
        Ok(wall_clock::Datetime {
            seconds: now.as_second().try_into().unwrap_or(0),
            nanoseconds: now.subsec_nanosecond().try_into().unwrap_or(0),
        })
    }

    fn resolution(&mut self) -> Result<wall_clock::Datetime> {
        Ok(wall_clock::Datetime { seconds: 0, nanoseconds: 1 })
    }
}

struct Elapsed;

#[wasmtime_wasi::async_trait]
impl Pollable for Elapsed {
    async fn ready(&mut self) {}
}

/// The monotonic clock moves only when the guest sleeps, and a sleep returns at once.
impl monotonic_clock::Host for Context {
    fn now(&mut self) -> Result<u64> {
        Ok(self.monotonic)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        self.monotonic = self.monotonic.max(when);
        let elapsed = self.handles.push(Elapsed)?;
        subscribe(&mut self.handles, elapsed)
    }

    fn subscribe_duration(&mut self, duration: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_instant(self.monotonic.saturating_add(duration))
    }
}
