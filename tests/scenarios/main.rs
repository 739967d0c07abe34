//! Scenarios that run the `scoria` binary. They share one test binary, to save link time.

mod command_line;
mod conf_flags;
mod eviction;
mod field_cases;
mod fuzz;
mod gangs;
mod in_process;
#[path = "../job_examples.rs"]
mod job_examples;
mod job_parts;
mod job_reports;
mod manifests;
mod messages;
mod predicates;
mod properties;
mod reference;
mod sandbox;
mod scores;
#[path = "../seeds.rs"]
mod seeds;
mod shares;
mod simulated_time;
mod stock_plugins;
mod support;
mod topology;
mod volcano_jobs;
mod volumes;
mod walkthroughs;
mod what_if;
