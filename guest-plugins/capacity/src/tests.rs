use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod, TestQueue};
use scoria_sdk::{Purpose, Stance};

use super::*;

const GPU: &str = "nvidia.com/gpu";

struct Cluster(Harness<Capacity>);

impl Cluster {
    fn new(arguments: &str, nested: bool, gpus: f64) -> Self {
        let harness = Harness::configure(arguments, nested).unwrap();
        harness.add(TestNode::new("n").allocatable(GPU, gpus).allocatable("cpu", 64_000.0));
        harness.add(TestQueue::new("root"));
        Self(harness)
    }

    /// Adds a queue with a job of the same name, which has so many running pods of one GPU and one
    /// core, named `<queue>0` and so on, and one pending.
    fn queue(self, name: &str, spec: impl Fn(TestQueue) -> TestQueue, running: u32) -> Self {
        self.0.add(spec(TestQueue::new(name))).add(TestJob::new(name).queue(name));
        let pod = |suffix: &str| {
            TestPod::new(&format!("{name}{suffix}"))
                .job(name)
                .request(GPU, 1.0)
                .request("cpu", 1000.0)
        };
        (0..running).for_each(|index| _ = self.0.add(pod(&index.to_string()).on("n")));
        self.0.add(pod("-pending"));
        self
    }

    fn vote(&self, hook: fn(&Capacity, &Job, &Resources) -> Vote, job: &str, gpus: f64) -> Vote {
        let ask = [(GPU, gpus), ("cpu", 1000.0 * gpus), ("pods", gpus)].into_iter().collect();
        self.0.with_job(job, |this, job| hook(this, job, &ask))
    }

    fn ask(&self, job: &str, gpus: f64) -> Vote {
        self.vote(Capacity::allocatable, job, gpus)
    }

    fn may_reclaim(&self, job: &str, gpus: f64) -> bool {
        self.vote(Capacity::may_reclaim, job, gpus) == Vote::Permit
    }

    fn stance(&self, asker: &str, chosen: &[&str], pod: &str) -> Stance {
        self.0.stance(Purpose::Reclaim, asker, chosen, pod)
    }

    fn order<const N: usize>(&self, mut queues: [&'static str; N]) -> [&'static str; N] {
        let key = |queue| self.0.with_queue(queue, Capacity::queue_key);
        queues.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap());
        queues
    }
}

fn deserves(gpus: f64) -> impl Fn(TestQueue) -> TestQueue {
    move |queue| queue.deserved(GPU, gpus)
}

fn child(parent: &str, gpus: f64) -> impl Fn(TestQueue) -> TestQueue {
    move |queue| queue.parent(parent).deserved(GPU, gpus)
}

fn rejection(vote: Vote) -> Refusal {
    let Vote::Reject(refusal) = vote else { panic!("the vote is {vote:?}") };
    refusal
}

fn protected(cause: &str) -> Stance {
    Stance::Protect(cause.into())
}

#[test]
fn a_queue_borrows_up_to_its_capability_and_reclaims_up_to_its_share() {
    let cluster = Cluster::new("{}", false, 16.0).queue(
        "a",
        |queue| queue.deserved(GPU, 4.0).capability(GPU, 10.0),
        2,
    );
    assert_eq!(cluster.ask("a", 8.0), Vote::Permit);
    let refusal = rejection(cluster.ask("a", 9.0));
    assert_eq!(
        refusal.message,
        "queue a is asked for 9 nvidia.com/gpu, and has 8 left of its capability of 10"
    );
    assert_eq!(
        (refusal.more_nodes_help, refusal.until_eased, refusal.lacks.unwrap().value),
        (false, true, 1.0)
    );
    assert!(cluster.may_reclaim("a", 2.0) && !cluster.may_reclaim("a", 3.0));
}

#[test]
fn queues_go_by_priority_then_by_the_used_part_of_what_they_deserve() {
    let cluster = Cluster::new("{}", false, 16.0)
        .queue("none", |queue| queue, 0)
        .queue("full", deserves(2.0), 2)
        .queue("half", deserves(8.0), 4)
        .queue("over", deserves(1.0), 2)
        .queue("urgent", |queue| queue.priority(1), 3);
    assert_eq!(
        cluster.order(["none", "full", "half", "over", "urgent"]),
        ["urgent", "half", "full", "none", "over"]
    );
    cluster.0.with_queue("half", Capacity::queue_key);
    assert!(!cluster.0.reads().contains(&"queues.column"), "one key must not cost a row per queue");
}

#[test]
fn two_queues_settle_on_three_pods_and_two() {
    let spec = |queue: TestQueue| queue.deserved(GPU, 5.0).capability(GPU, 10.0);
    let cluster = Cluster::new("{}", false, 11.0).queue("a", spec, 0).queue("b", spec, 0);
    let pod =
        |job: &str, index: u32| TestPod::new(&format!("{job}{index}")).job(job).request(GPU, 2.0);
    (0..5).for_each(|index| _ = cluster.0.add(pod("a", index).on("n")));
    assert!(cluster.may_reclaim("b", 4.0));
    assert_eq!(cluster.stance("b", &["a0"], "a1"), Stance::Offer);
    (0..2).for_each(|index| _ = cluster.0.add(pod("a", index)).add(pod("b", index).on("n")));
    assert!(!cluster.may_reclaim("a", 2.0) && !cluster.may_reclaim("b", 2.0));
}

#[test]
fn a_share_and_a_guarantee_are_protected() {
    let cluster = Cluster::new("{}", false, 8.0).queue("rich", deserves(2.0), 3).queue(
        "poor",
        deserves(6.0),
        0,
    );
    assert_eq!(cluster.stance("poor", &[], "rich0"), Stance::Offer);
    assert_eq!(
        cluster.stance("poor", &["rich1"], "rich0"),
        protected("queue rich is within its share of what is needed")
    );
    cluster.0.add(TestQueue::new("rich").guarantee(GPU, 2.0));
    cluster.0.add(TestPod::new("wide").job("rich").request(GPU, 4.0).on("n"));
    assert_eq!(cluster.stance("poor", &["rich0"], "wide"), Stance::Offer);
    assert_eq!(
        cluster.stance("poor", &["rich0", "rich1"], "wide"),
        protected("queue rich is guaranteed 2 nvidia.com/gpu")
    );
}

#[test]
fn what_the_asker_has_already_is_no_ground_for_eviction() {
    let cluster = Cluster::new("{}", false, 8.0).queue("rich", deserves(2.0), 3);
    let pod = |name| TestPod::new(name).job("poor");
    cluster.0.add(TestJob::new("poor").queue("poor"));
    cluster.0.add(pod("trainer").request(GPU, 1.0).on("n"));
    cluster.0.add(pod("loader").request("cpu", 1000.0).pipelined_on("n"));
    assert!(matches!(cluster.stance("poor", &[], "rich0"), Stance::Protect(_)));
}

#[test]
fn queues_that_name_different_resources_leave_each_other_alone() {
    let cluster = Cluster::new("{}", false, 4.0)
        .queue("cores", |queue| queue.deserved("cpu", 8000.0), 1)
        .queue("cards", deserves(4.0), 1)
        .queue("guest", |queue| queue, 2);
    assert!(matches!(cluster.stance("cores", &[], "cards0"), Stance::Protect(_)));
    assert!(matches!(cluster.stance("cards", &[], "cores0"), Stance::Protect(_)));
    assert_eq!(cluster.stance("cards", &[], "guest0"), Stance::Offer);
    assert!(!cluster.may_reclaim("guest", 1.0));
}

#[test]
fn an_ancestor_limits_its_whole_branch() {
    let cluster = Cluster::new("{}", true, 16.0).queue("a", child("team", 2.0), 3).queue(
        "b",
        child("team", 2.0),
        0,
    );
    cluster.0.add(TestQueue::new("team").capability(GPU, 4.0));
    assert_eq!(cluster.ask("b", 1.0), Vote::Permit);
    assert_eq!(
        rejection(cluster.ask("b", 2.0)).message,
        "queue team is asked for 2 nvidia.com/gpu, and has 1 left of its capability of 4"
    );
    assert!(cluster.may_reclaim("b", 2.0), "its sibling has the room");
    cluster.0.add(TestQueue::new("b").parent("team").guarantee(GPU, 1.0));
    let refusal = rejection(cluster.ask("a", 1.0));
    assert_eq!(
        refusal.message,
        "queue a is asked for 1 nvidia.com/gpu, and has 0 left of queue team's capability of 4, of which 1 is guaranteed to other queues"
    );
    assert!(!refusal.more_nodes_help);
}

#[test]
fn admitted_minimums_count_against_ancestors() {
    let cluster = Cluster::new("{}", true, 16.0).queue("a", child("team", 2.0), 1).queue(
        "b",
        child("team", 2.0),
        0,
    );
    cluster.0.add(TestQueue::new("team").capability(GPU, 4.0));
    cluster.0.add(TestJob::new("a").queue("a").minimum(GPU, 3.0).admitted());
    let enqueue = |gpus| {
        cluster
            .0
            .add(TestJob::new("b").queue("b").minimum(GPU, gpus))
            .with_job("b", Capacity::enqueueable)
    };
    assert_eq!(enqueue(1.0), Vote::Permit);
    assert_eq!(rejection(enqueue(2.0)).reason, "QueueCapabilityExceeded");
}

fn two_teams(arguments: &str) -> Cluster {
    let cluster = Cluster::new(arguments, true, 8.0);
    cluster
        .0
        .add(TestQueue::new("x").deserved(GPU, 2.0))
        .add(TestQueue::new("y").deserved(GPU, 6.0));
    cluster
        .queue("x-idle", child("x", 1.0), 0)
        .queue("x-busy", child("x", 1.0), 4)
        .queue("y-full", child("y", 1.0), 1)
        .queue("y-over", child("y", 1.0), 3)
}

#[test]
fn leaves_compare_by_their_branches() {
    let cluster = two_teams("{}");
    assert_eq!(
        cluster.order(["x-idle", "x-busy", "y-over", "y-full"]),
        ["y-full", "y-over", "x-idle", "x-busy"]
    );
    let moved = cluster.0.with_queue("x-busy", |this, queue| {
        this.queues_moved_by(queue).iter().map(|queue| queue.name().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(moved, ["x-idle"]);
    cluster.0.with_queue("x-idle", Capacity::queue_key);
    assert_eq!(cluster.0.reads(), ["queues.revision", "queues.amounts", "queues.column"]);
}

#[test]
fn an_ancestors_share_counts_only_against_other_branches() {
    let leaves_only = two_teams("{}");
    assert!(!leaves_only.may_reclaim("y-full", 1.0));
    assert_eq!(leaves_only.stance("x-idle", &[], "y-over0"), Stance::Offer);
    let cluster = two_teams(r#"{"ancestorReclaimLevel": 1}"#);
    assert!(cluster.may_reclaim("y-full", 2.0) && !cluster.may_reclaim("y-full", 3.0));
    assert_eq!(cluster.stance("y-full", &[], "x-busy0"), Stance::Offer);
    assert_eq!(
        cluster.stance("y-full", &[], "y-over0"),
        protected("queue y-full would be above its share too")
    );
    assert_eq!(
        cluster.stance("x-idle", &[], "y-over0"),
        protected("queue y is within its share of what is needed")
    );
    assert_eq!(cluster.stance("x-idle", &[], "x-busy0"), Stance::Offer);
}

#[test]
fn a_broken_tree_holds_only_the_queues_that_it_touches() {
    let cluster = Cluster::new("{}", true, 8.0)
        .queue("a", child("b", 1.0), 0)
        .queue("b", child("a", 1.0), 0)
        .queue("orphan", |queue| queue.parent("gone").guarantee(GPU, 8.0), 0)
        .queue("below", child("orphan", 1.0), 0)
        .queue("inner", TestQueue::closed, 0)
        .queue("shut", child("inner", 1.0), 0)
        .queue("fine", deserves(1.0), 0);
    let message = |job| rejection(cluster.0.with_job(job, Capacity::valid)).message;
    assert_eq!(message("a"), "the queues' parents form a cycle: a -> b -> a");
    assert_eq!(message("below"), "the parent of queue orphan, gone, does not exist");
    assert_eq!(
        message("inner"),
        "queue inner is the parent of shut, and only a leaf queue runs jobs"
    );
    assert_eq!(message("shut"), "queue inner is not open");
    assert_eq!(cluster.0.with_job("fine", Capacity::valid), Vote::Abstain);
    assert_eq!(cluster.ask("fine", 8.0), Vote::Permit);
}

#[test]
fn a_guarantee_above_the_cluster_leaves_the_others_in_force() {
    let cluster = Cluster::new("{}", true, 8.0)
        .queue("typo", |queue| queue.guarantee(GPU, 800.0), 0)
        .queue("sound", |queue| queue.guarantee(GPU, 2.0), 0)
        .queue("other", |queue| queue, 0);
    assert_eq!(
        [cluster.ask("other", 6.0), cluster.ask("sound", 8.0)],
        [Vote::Permit, Vote::Permit]
    );
    let refusal = rejection(cluster.ask("typo", 7.0));
    assert!(refusal.more_nodes_help);
    assert!(
        refusal
            .message
            .ends_with("the queues' guarantees add up to 802 nvidia.com/gpu, but there is only 8")
    );
}
