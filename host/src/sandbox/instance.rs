//! One running instance of a plugin.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::{InstancePre, ResourceTable};
use wasmtime::{ResourceLimiter, Result, Store, UpdateDeadline, bail, ensure, format_err};

use super::answers::{TermSpec, tidy};
use super::bindings::{
    PACKAGE, VERSION, admit, devices, domains, evict, filter, gang, hold, lifecycle, order, score,
};
use super::deadline::Deadline;
use super::imports::Context;
use super::library::{Code, RUNTIME};
use super::output::Output;
use super::{limits, wasi};
use crate::snapshot::Snapshot;

/// What an instance has been given, summed over its memories and tables.
#[derive(Debug, Default)]
pub struct Allowance {
    memory: usize,
    table_elements: usize,
}

impl ResourceLimiter for Allowance {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.memory = self.memory.saturating_add(desired - current);
        ensure!(
            self.memory <= limits::MEMORY,
            "memory limit exceeded: {} MiB",
            limits::MEMORY >> 20
        );
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        let most = limits::TABLE_ELEMENTS;
        ensure!(self.table_elements <= most, "table limit exceeded: {most} elements");
        Ok(true)
    }

    fn instances(&self) -> usize {
        limits::PARTS
    }

    fn tables(&self) -> usize {
        limits::PARTS
    }

    fn memories(&self) -> usize {
        limits::PARTS
    }
}

/// The hook families that an instance exports.
pub struct Exports {
    pub order: Option<order::Guest>,
    pub admit: Option<admit::Guest>,
    pub gang: Option<gang::Guest>,
    pub filter: Option<filter::Guest>,
    pub score: Option<score::Guest>,
    pub evict: Option<evict::Guest>,
    pub hold: Option<hold::Guest>,
    pub devices: Option<devices::Guest>,
    pub domains: Option<domains::Guest>,
}

/// What an instance says of itself once it is configured.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub notes: Vec<String>,
    pub checks: usize,
    pub terms: Vec<TermSpec>,
}

pub struct Instance {
    pub store: Store<Context>,
    pub exports: Exports,
}

pub fn exports_family(linked: &InstancePre<Context>, family: &str) -> bool {
    linked.component().get_export_index(None, format!("{PACKAGE}{family}@{VERSION}")).is_some()
}

impl Instance {
    /// Instantiates and configures a plugin. `spent` is the CPU time that it took, even on failure.
    pub fn start(
        code: &Code,
        settings: &lifecycle::Settings,
        snapshot: &Arc<Snapshot>,
        output: &Output,
        spent: &mut Duration,
    ) -> Result<(Self, Description)> {
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(limits::HANDLES);
        let wasi = wasi::context(output, code.data.as_deref())?;
        let context = Context::new(wasi, handles, Arc::clone(&code.new_resources));
        let mut store = Store::new(&RUNTIME.engine, context);
        store.limiter(|context| &mut context.allowance);
        store.set_max_component_handles(limits::HANDLES);
        store.epoch_deadline_callback(|mut store| {
            RUNTIME.ticker.keep_ticking();
            store.data_mut().deadline.on_tick().map(|()| UpdateDeadline::Continue(1))
        });
        let started = within_limits(&mut store, snapshot, limits::START_TIME, 0, |store| {
            configure(store, &code.linked, settings)
        });
        *spent = store.data().deadline.spent();
        let (exports, description) = started?;
        store.data_mut().configured = true;
        Ok((Self { store, exports }, description))
    }
}

fn configure(
    store: &mut Store<Context>,
    linked: &InstancePre<Context>,
    settings: &lifecycle::Settings,
) -> Result<(Exports, Description)> {
    let instance = linked.instantiate(&mut *store)?;
    macro_rules! family {
        ($family:ident) => {
            exports_family(linked, stringify!($family))
                .then(|| $family::GuestIndices::new(linked)?.load(&mut *store, &instance))
                .transpose()?
        };
    }
    let exports = Exports {
        order: family!(order),
        admit: family!(admit),
        gang: family!(gang),
        filter: family!(filter),
        score: family!(score),
        evict: family!(evict),
        hold: family!(hold),
        devices: family!(devices),
        domains: family!(domains),
    };
    let lifecycle = lifecycle::GuestIndices::new(linked)?.load(&mut *store, &instance)?;
    let said = lifecycle.call_configure(&mut *store, settings)?;
    let notes = said.map_err(|problem| format_err!("{problem}"))?.notes;
    let checks = exports.filter.as_ref().map(|filter| filter.call_checks(&mut *store));
    let terms = exports.score.as_ref().map(|score| score.call_terms(&mut *store));
    let checks = checks.transpose()?.map_or(0, |names| names.len());
    let terms = terms.transpose()?.unwrap_or_default();
    if checks.max(terms.len()) > limits::CHECKS {
        bail!("it has more than {} checks or terms", limits::CHECKS);
    }
    let description = Description {
        notes: notes.into_iter().take(64).map(|note| tidy(note, 1024)).collect(),
        checks,
        terms: terms.into_iter().map(TermSpec::checked).collect::<Result<_>>()?,
    };
    Ok((exports, description))
}

/// Runs guest code that may read `snapshot`, with time and room for a batch of `items`.
#[inline]
pub fn within_limits<T>(
    store: &mut Store<Context>,
    snapshot: &Arc<Snapshot>,
    time: Duration,
    items: usize,
    run: impl FnOnce(&mut Store<Context>) -> Result<T>,
) -> Result<T> {
    store.set_epoch_deadline(1);
    RUNTIME.ticker.keep_ticking();
    store.set_hostcall_fuel(limits::ANSWER_BYTES + limits::ITEM_BYTES * items);
    let context = store.data_mut();
    context.deadline = Deadline::new(time + limits::ITEM_TIME * items as u32);
    context.reads.clear();
    context.asker = None;
    context.snapshot = Some(Arc::clone(snapshot));
    let outcome = run(store);
    // The scheduler can change the snapshot only while nobody else holds it.
    store.data_mut().snapshot = None;
    outcome
}
