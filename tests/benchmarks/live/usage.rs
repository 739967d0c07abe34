//! What a running process has used, from Linux's `/proc`.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use crate::harness::Process;

/// `/proc` counts in these on every architecture.
const TICK: Duration = Duration::from_millis(10);

/// User and system time of all its threads.
pub fn cpu(process: &Process) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1;
    TICK * after_name.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u32>().unwrap()).sum()
}

/// The cores that it uses over the coming `period`.
pub fn cores_during(process: &Process, period: Duration) -> f64 {
    let before = cpu(process);
    sleep(period);
    (cpu(process) - before).div_duration_f64(period)
}

/// Waits, for five minutes at most, until it has done the work that it put off, such as Events.
pub fn wait_until_quiet(process: &Process) {
    (0..50).any(|_| cores_during(process, Duration::from_secs(6)) < 0.01);
}

/// Its resident memory now, in MiB.
pub fn memory(process: &Process) -> f64 {
    mebibytes(process, "VmRSS:")
}

/// The most that its resident memory has been, in MiB.
pub fn peak_memory(process: &Process) -> f64 {
    mebibytes(process, "VmHWM:")
}

fn mebibytes(process: &Process, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
