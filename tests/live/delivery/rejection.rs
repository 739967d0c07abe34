//! A bad update changes nothing, and says why.

use scoria_scheduler::delivery::pack;
use scoria_scheduler::sandbox::limits::COMPONENT_BYTES;

use super::*;
use crate::harness::components::{slow_to_compile, wrapping};

#[track_caller]
fn assert_rejected(cluster: &Cluster, scheduler: &Scheduler, cause: &str) {
    let stays = format!("{} stays in force", short(&maintenance()));
    cluster.wait_for_status("mine", "rejected", &["plugin \"mine\"", cause, &stays]);
    assert!(scheduler.metrics().contains(&"scoria_rejected_plugins 1".into()));
    assert_eq!(next_node(cluster), "n0");
    cluster.assert_sound();
}

/// One chunk, made as `docs/delivery.md` describes.
fn chunk(wasm: &[u8], index: usize, count: usize, gzip: &[u8]) -> Value {
    let map = object("ConfigMap", &format!("scoria.mine.{}.{index}", short(wasm)));
    with_bytes(map.set("/metadata/namespace", SYSTEM), "gzip", gzip)
        .set("/data/chunks", count.to_string())
}

fn pointing_to(wasm: &[u8]) -> Value {
    plugin_map("mine").set("/data/source", Digest::of(wasm).to_string())
}

#[test]
fn what_is_no_sound_plugin() {
    let cluster = Cluster::take();
    let scheduler = start(&cluster, &["--plugin-compile-seconds=4"]);
    for (map, cause) in [
        (inline(&wat::parse_str("(module)").unwrap()), "core module"),
        (inline(&wrapping("", "0.2.0")), "version 0.2.0 of the plugin contract"),
        (inline(&slow_to_compile()), "more than 4 s of CPU time"),
        (inline(&maintenance()[..1000]), "not a valid component"),
        (inline(&misbehaving("lifecycle", "loop", "")), "deadline exceeded"),
        (inline(&misbehaving("filter", "panic", "")), "the price list is empty"),
        (with_bytes(plugin_map("mine"), "mine.wasm", &careless()), "no key \"plugin.wasm\""),
        (pointing_to(b"").set("/data/format", "2"), "format \"2\""),
    ] {
        replace(&cluster, &map);
        assert_rejected(&cluster, &scheduler, cause);
    }
    replace(&cluster, &inline(&careless()).set("/metadata/labels", Value::Null));
    cluster.create(&inline(&maintenance()).set("/metadata/name", "twin"));
    cluster.wait_for_status("twin", "loaded", &[]);
    replace(&cluster, &inline(&careless()));
    assert_rejected(&cluster, &scheduler, "more than one ConfigMap has its label: mine, twin");
}

#[test]
fn a_bomb_and_chunks_that_are_missing_or_altered() {
    let cluster = Cluster::take();
    let scheduler = start(&cluster, &[]);
    let zeros = pack(&vec![0; COMPONENT_BYTES as usize + 1]).concat();
    cluster.create(&chunk(b"bomb", 0, 1, &zeros));
    replace(&cluster, &pointing_to(b"bomb"));
    assert_rejected(&cluster, &scheduler, "decompresses to more than 64 MiB");

    let (wasm, gzip) = (careless(), pack(&careless()).concat());
    let (first, second) = gzip.split_at(gzip.len() / 2);
    cluster.create(&chunk(&wasm, 0, 2, first));
    replace(&cluster, &pointing_to(&wasm));
    assert_rejected(&cluster, &scheduler, ".1 is missing");

    let mut altered = second.to_vec();
    altered[100] ^= 1;
    cluster.create(&chunk(&wasm, 1, 2, &altered));
    assert_rejected(&cluster, &scheduler, "has been altered");

    replace(&cluster, &chunk(&wasm, 1, 2, second));
    cluster.wait_for_status("mine", "loaded", &[&short(&wasm)]);
    assert_eq!(next_node(&cluster), "n1");
}

#[test]
fn the_last_good_version_outlasts_a_change_of_leader_and_a_restart() {
    let cluster = Cluster::take();
    let flags = ["--leader-elect=true", "--leader-elect-retry-period=100ms"];
    let mut leader = start(&cluster, &flags);
    let mut standby = cluster.scheduler(&flags);
    standby.wait_until_ready();
    replace(&cluster, &inline(b"corrupt"));
    assert_rejected(&cluster, &leader, "not WebAssembly");

    leader.signal(Signal::TERM);
    leader.wait();
    assert_rejected(&cluster, &standby, "not WebAssembly");

    standby.kill();
    replace(&cluster, &inline(&maintenance()[..1000]));
    assert_rejected(&cluster, &cluster.scheduler(&[]), "not a valid component");
}

#[test]
fn a_new_version_that_keeps_faulting_is_rolled_back_for_good() {
    let cluster = Cluster::take();
    let mut scheduler = start(&cluster, &[]);
    cluster.push(&careless(), &[], 0);
    assert_eq!(next_node(&cluster), "n1");
    let bad_jobs = ["bad1", "bad2", "bad3"];
    cluster.create_all(&bad_jobs.map(|job| gang(job, 1, 1)).concat());
    assert_rejected(&cluster, &scheduler, "rolled back: it keeps faulting in filter");
    assert_eq!(bad_jobs.map(|job| cluster.wait_for_node(&format!("{job}-0"))), ["n0"; 3]);

    scheduler.kill();
    let scheduler = cluster.scheduler(&[]);
    scheduler.wait_until_ready();
    assert_rejected(&cluster, &scheduler, "the price list is empty");
    assert_says(&cluster.plugin(&["rollback", "mine"], 0), &["loaded", &short(&maintenance())]);
}
