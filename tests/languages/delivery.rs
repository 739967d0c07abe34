//! Each scaffold goes through a plugin's whole life on a real API server, while jobs keep coming.
//! These tests need the programs from tests/tools on PATH.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::harness::*;
use crate::support::{Built, assert_mentions, for_each_language};

const BETWEEN_JOBS: Duration = Duration::from_millis(500);

for_each_language!(no_pod_is_lost_or_wrongly_bound);

fn no_pod_is_lost_or_wrongly_bound(language: &str) {
    let first = Built::scaffold(language).wasm.clone();
    let second = padded(first.clone(), b"second");
    let cluster = Cluster::take();
    // The node under maintenance is the first by name, so it would win any tie.
    let nodes = nodes(3, 1000).into_iter().map(|node| node.offer("pods", "1000"));
    cluster.create_all(&nodes.collect::<Vec<_>>());
    cluster.patch("Node", "n0", &json!({"metadata": {"labels": {MAINTENANCE: "true"}}}));
    cluster.create(&conf_map(CONF_WITH_MINE));
    let scheduler = cluster.scheduler(&[]);
    scheduler.wait_for_log("conf refused");

    let (api, (stop, stopped)) = (Api::clone(&cluster), mpsc::channel::<()>());
    let stream = thread::spawn(move || {
        let ticks = (0..)
            .take_while(|_| stopped.recv_timeout(BETWEEN_JOBS) == Err(RecvTimeoutError::Timeout));
        ticks.map(|job| api.create_all(&gang(&format!("job{job}"), 2, 1))).count()
    });
    let let_jobs_pass = || cluster.wait_for_bound(cluster.list("Pod").len() + 2);
    let loaded = cluster.push(&first, &[], 0);
    let_jobs_pass();
    let updated = cluster.push(&second, &[], 0);
    assert!(updated.contains("loaded") && updated != loaded, "{updated}");
    let_jobs_pass();
    let said = cluster.push(&second[..second.len() / 2], &[], 2);
    assert_mentions(&said, &["rejected", "plugin \"mine\"", "not a valid component"]);
    let_jobs_pass();
    for expected in [updated, loaded] {
        assert_eq!(cluster.plugin(&["rollback", "mine"], 0), expected);
        let_jobs_pass();
    }
    drop(stop);

    let placements = cluster.wait_for_bound(2 * stream.join().unwrap());
    assert!(placements.values().all(|node| node != "n0"), "{placements:?}");
    assert!(!scheduler.log().contains("fault:"), "{}", scheduler.log());
    cluster.assert_sound();
}
