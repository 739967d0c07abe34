//! Where a conf does not do quite what it does in Volcano.

use crate::ingest::conf::Action;

/// The action's name, and its differences.
pub fn of_action(action: Action) -> (&'static str, &'static [&'static str]) {
    match action {
        Action::Enqueue => {
            ("enqueue", &["An admitted job that could not run even on empty nodes holds no quota."])
        }
        Action::Allocate => (
            "allocate",
            &[
                "Every node is considered, and ties break by a fixed rule.",
                "A gang of mixed sizes is tried in other orders before it is left waiting.",
                "Pods get the reason Unschedulable only where more nodes would help.",
                "A job with a volume claim, a resource claim, a hard topology limit or subgroups waits, and says so.",
            ],
        ),
        Action::Backfill => {
            ("backfill", &["Best-effort pods that a gang's minimum needs are bound with the gang."])
        }
    }
}

/// The differences of the stock plugin of this name.
pub fn of_plugin(name: &str) -> &'static [&'static str] {
    match name {
        "gang" => &["A best-effort pod counts towards the minimum only once it has a node."],
        "proportion" => &[
            "Shares leave out unusable nodes, and demand that can never fit.",
            "If no queue can place anything within its share, one below its share may pass it by one gang.",
        ],
        _ => &[],
    }
}
