//! Each example has the effect that its cluster.yaml describes. The scenarios run Rust's.

use std::fs;

use scoria_scheduler::simulator::report::Report;

use crate::support::*;

fn read(name: &str, file: &str) -> String {
    fs::read_to_string(checkout(&format!("examples/plugins/{name}/{file}"))).unwrap()
}

fn run(name: &str, language: &str) -> Report {
    Built::example(name, language).simulate(&read(name, "conf.yaml"), &read(name, "cluster.yaml"))
}

mod earliest_deadline {
    use super::*;

    #[test]
    fn python() {
        let report = run("earliest-deadline", "python");
        assert_eq!(
            placements(&report),
            [
                "archive-worker-0 node-a 7200",
                "backup-worker-0 node-a 3600",
                "report-worker-0 node-a 0"
            ]
        );
        assert_mentions(&why(&report, "typo"), &["BadDeadline", "'tomorrow'"]);
    }
}

mod maintenance_window {
    use super::*;

    #[test]
    fn js() {
        let expected = ["long-worker-0 node-a 10800", "short-worker-0 node-a 0"];
        assert_eq!(placements(&run("maintenance-window", "js")), expected);
    }
}

mod team_cap {
    use super::*;

    #[test]
    fn go() {
        let placed = placements(&run("team-cap", "go"));
        let times: Vec<_> = placed.iter().filter_map(|pod| pod.split(' ').next_back()).collect();
        assert_eq!(times, ["0", "3600", "0"], "{placed:?}");
    }
}

mod gpu_nodes {
    use super::*;

    #[test]
    fn c() {
        let report = run("gpu-nodes", "c");
        assert_eq!(
            placements(&report),
            [
                "etl-1-worker-0 cpu-node 0",
                "monitor-worker-0 gpu-node 0",
                "train-worker-0 gpu-node 0"
            ]
        );
        assert_mentions(&why(&report, "etl-2"), &["were kept for pods that need a GPU"]);
    }
}
