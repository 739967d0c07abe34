//! The library's seeded workloads, and the ways in which the benchmarks feed them in.

pub use scoria_scheduler::workloads::*;

pub const DEFAULT_CONF: &str = include_str!("../../host/src/ingest/conf/builtin.yaml");

/// The conf of Volcano's Helm chart.
pub const CHART_CONF: &str = "
actions: enqueue, allocate, backfill
tiers:
- plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: conformance}]
- plugins:
  - {name: overcommit}
  - {name: drf, enablePreemptable: false}
  - {name: predicates}
  - {name: proportion}
  - {name: nodeorder}
  - {name: binpack}
";

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Yaml,
}
