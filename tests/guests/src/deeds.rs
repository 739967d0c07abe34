//! The arguments, and the misdeeds that are the same in every family.

use std::hint::black_box;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::bindings::scoria::plugin::{cluster, jobs, nodes, pods};
use crate::probes::Probe;

pub static ARGUMENTS: OnceLock<Arguments> = OnceLock::new();

/// The arguments that stand in for none. A test writes over this text in the component, and so
/// makes versions that differ under one conf.
pub fn baked() -> &'static str {
    black_box("BAKED ARGUMENTS ................................................................")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    family: Family,
    deed: Deed,
    /// Only jobs whose names start with this provoke the deed.
    #[serde(default)]
    jobs: String,
    /// The path or the address that a probe tries.
    #[serde(default)]
    target: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Lifecycle,
    Order,
    Admit,
    Gang,
    Filter,
    Score,
    Evict,
    Hold,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    Trap,
    /// Traps once the job has a pod on a node, on trial.
    TrapOncePlaced,
    Panic,
    Exit,
    Loop,
    /// Spends its time in the host's imports.
    LoopOnImports,
    Recurse,
    Hoard,
    UnknownId,
    /// Asks about a label whose key the host would keep, and which is far too long.
    LongKey,
    /// Makes up 200 resources for the job, and traps.
    NameResources,
    Flood,
    Huge,
    WrongLength,
    OutOfRange,
    Nan,
    /// Refuses with long text that holds control characters.
    Shout,
    /// Lets the cluster hold two pods, and claims that a node's verdict rests on that node alone.
    CapWithFalseReach,
    CapWithTrueReach,
    #[serde(untagged)]
    Probe(Probe),
}

/// The arguments, if they choose this family.
pub fn chosen(family: Family) -> Option<&'static Arguments> {
    ARGUMENTS.get().filter(|arguments| arguments.family == family)
}

/// Does the deed if it is due. One that lies in the answer is returned, for the hook to do.
pub fn misbehave(family: Family, subjects: &[u32]) -> Option<Deed> {
    let arguments = chosen(family)?;
    let provokes = |job: &u32| jobs::name(*job).starts_with(&arguments.jobs);
    if !arguments.jobs.is_empty() && !subjects.iter().any(provokes) {
        return None;
    }
    match arguments.deed {
        Deed::Trap => core::arch::wasm32::unreachable(),
        Deed::TrapOncePlaced if jobs::members(subjects[0]).ready > 0 => {
            core::arch::wasm32::unreachable()
        }
        Deed::Panic => panic!("the price list is empty"),
        Deed::Exit => std::process::exit(1),
        Deed::Loop => loop {
            black_box(());
        },
        Deed::LoopOnImports => loop {
            black_box(jobs::name(subjects[0]));
        },
        Deed::Recurse => _ = recurse(0),
        Deed::Hoard => loop {
            black_box(Vec::<u8>::with_capacity(16 << 20)).leak();
        },
        Deed::UnknownId => _ = pods::name(u32::MAX),
        Deed::LongKey => _ = nodes::label(&"k".repeat(500_000)),
        Deed::NameResources => {
            let job = jobs::name(subjects[0]);
            (0..200).for_each(|index| _ = cluster::resource_by_name(&format!("{job}/{index}")));
            core::arch::wasm32::unreachable()
        }
        Deed::Flood => (0..2000).for_each(|line| println!("\x1b[2Jflood {line:>500}")),
        Deed::Probe(probe) => panic!("found <{}>", probe.run(&arguments.target, subjects)),
        deed => return Some(deed),
    }
    None
}

/// Its frames hold nothing in linear memory, so it is the host's stack that runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(3) ^ clock() }
}

#[inline(never)]
fn clock() -> u64 {
    cluster::now().to_bits()
}
