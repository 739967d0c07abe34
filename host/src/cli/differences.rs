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
                "A job with a resource claim, a hard topology limit or subgroups waits, and says so.",
            ],
        ),
        Action::Preempt | Action::Reclaim | Action::GangPreempt | Action::GangReclaim => (
            action.name(),
            &[
                "A pod may go only if some plugin offers it and no plugin of any tier protects it.",
                "Nothing is evicted without a complete placement, and every victim that can be is spared.",
                "A gang that cannot spare a member goes whole or not at all, and budgets always hold.",
                "The freed room is kept for the job that asked until its victims are gone.",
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
            "A queue loses pods only for a resource that the asking job needs.",
        ],
        "capacity" => &[
            "A queue reclaims only while it stays within every resource that it deserves and asks for.",
            "A queue cycle, a missing parent or a job in a non-leaf queue holds only the jobs that it touches.",
            "Guarantees that cannot be kept set nothing aside. Resource claims are not counted.",
        ],
        "drf" => &["With enableHierarchy, the tree's leaves are queues, and not jobs."],
        "predicates" => &[
            "ReadWriteOncePod is enforced. Pre-made volumes are not bound, and storage capacity is not checked.",
        ],
        "resourcequota" => {
            &["An admitted job holds its quota until its pods exist, and no pod counts twice."]
        }
        "nodegroup" | "resource-strategy-fit" => {
            &["Evicting pods can lift a refusal that rests on what is in use."]
        }
        "task-topology" => &[
            "Buckets are worked out again after each placement, and a full node draws no more pods.",
        ],
        "sla" => &["An overdue job is admitted, but never keeps a part of its gang."],
        "cdp" => &["The cooldown runs from the pod's start time."],
        "pdb" => &[
            "A budget lasts for a whole plan, and a pod without labels is not protected for that.",
        ],
        _ => &[],
    }
}
