use scoria_sdk::Refusal;
use scoria_sdk::testing::{GI, Harness, TestJob, TestNode, TestPod, TestQueue};

use super::*;

const GPU: &str = "nvidia.com/gpu";

struct Cluster(Harness<Proportion>);

impl Cluster {
    fn of(gpus: f64) -> Self {
        let harness = Harness::new("{}");
        harness.add(TestNode::new("n").allocatable(GPU, gpus).allocatable("memory", 64.0 * GI));
        Self(harness)
    }

    /// Adds a queue with a job of the same name, which has a running pod and a pending one, where not 0.
    fn queue(
        self,
        name: &str,
        spec: impl Fn(TestQueue) -> TestQueue,
        running: f64,
        pending: f64,
    ) -> Self {
        self.0.add(spec(TestQueue::new(name))).add(TestJob::new(name).queue(name));
        let pod =
            |suffix, gpus| TestPod::new(&format!("{name}-{suffix}")).job(name).request(GPU, gpus);
        if running > 0.0 {
            self.0.add(pod("running", running).on("n"));
        }
        if pending > 0.0 {
            self.0.add(pod("pending", pending));
        }
        self
    }

    fn deserved<const N: usize>(&self, queues: [&str; N]) -> [f64; N] {
        let of = |queue| {
            self.0.with_queue(queue, |this, queue| this.shares().of(queue, GPU.into()).deserved)
        };
        queues.map(|queue| (of(queue) * 1000.0).round() / 1000.0)
    }

    fn ask(&self, job: &str, gpus: f64) -> Vote {
        let ask = [(GPU, gpus), ("pods", 1.0)].into_iter().collect();
        self.0.with_job(job, |this, job| this.allocatable(job, &ask))
    }

    fn overused(&self, queue: &str) -> Vote {
        self.0.with_queue(queue, Proportion::overused)
    }
}

fn plain(queue: TestQueue) -> TestQueue {
    queue
}

fn rejection(vote: Vote) -> Refusal {
    let Vote::Reject(refusal) = vote else { panic!("the vote is {vote:?}") };
    refusal
}

#[test]
fn what_a_queue_does_not_want_is_shared_by_weight() {
    let cluster = Cluster::of(100.0).queue("a", plain, 0.0, 10.0).queue(
        "b",
        |queue| queue.weight(2),
        0.0,
        100.0,
    );
    let cluster =
        cluster.queue("c", plain, 0.0, 100.0).queue("idle", |queue| queue.weight(50), 0.0, 0.0);
    assert_eq!(cluster.deserved(["a", "b", "c", "idle"]), [10.0, 60.0, 30.0, 0.0]);
    let cluster = cluster.queue("b", |queue| queue.weight(2).capability(GPU, 40.0), 0.0, 100.0);
    assert_eq!(cluster.deserved(["a", "b", "c"]), [10.0, 40.0, 50.0]);
}

#[test]
fn a_guarantee_lifts_the_first_round_and_is_kept_from_others() {
    let cluster = Cluster::of(100.0).queue("a", |queue| queue.guarantee(GPU, 40.0), 0.0, 100.0);
    let cluster = cluster.queue("b", plain, 0.0, 10.0).queue("c", plain, 0.0, 100.0);
    // The first round gives 40, 10 and 33.3; a and c halve the other 16.7.
    assert_eq!(cluster.deserved(["a", "b", "c"]), [48.333, 10.0, 41.667]);
    let refusal = rejection(cluster.ask("c", 61.0));
    assert_eq!(
        refusal.message,
        "queue c is asked for 61 nvidia.com/gpu, and has 60 left of the cluster's 100, of which 40 is guaranteed to other queues"
    );
    assert!(refusal.more_nodes_help && refusal.until_eased);
}

#[test]
fn guarantees_above_the_cluster_stop_no_work() {
    let guaranteed = |queue: TestQueue| queue.guarantee(GPU, 6.0);
    let cluster = Cluster::of(8.0)
        .queue("a", guaranteed, 0.0, 2.0)
        .queue("b", guaranteed, 0.0, 0.0)
        .queue("c", plain, 0.0, 4.0);
    assert_eq!([cluster.ask("a", 2.0), cluster.ask("c", 4.0)], [Vote::Permit, Vote::Permit]);
}

#[test]
fn cordoned_nodes_and_jobs_that_never_fit_are_left_out_of_shares() {
    let cluster = Cluster::of(8.0).queue("a", plain, 0.0, 16.0).queue("b", plain, 1.0, 9.0);
    cluster.0.add(TestNode::new("cordoned").allocatable(GPU, 8.0).cordoned());
    assert_eq!(cluster.deserved(["a", "b"]), [4.0, 4.0]);
    cluster.0.add(TestJob::new("b").queue("b").unfit());
    assert_eq!(cluster.deserved(["a", "b"]), [7.0, 1.0]);
    assert_eq!(cluster.ask("b", 9.0), Vote::Permit, "the nodes refuse it, with the real cause");
}

#[test]
fn shares_are_kept_until_demand_changes() {
    let cluster = Cluster::of(8.0).queue("a", plain, 2.0, 4.0);
    cluster.ask("a", 1.0);
    cluster.ask("a", 1.0);
    assert!(!cluster.0.reads().contains(&"queues.column"));
    cluster.0.add(TestPod::new("more").job("a").request(GPU, 1.0));
    assert_eq!(cluster.deserved(["a"]), [7.0]);
    assert!(!cluster.0.reads().contains(&"queues.all"), "the specs are not read again");
}

#[test]
fn rounding_does_not_cost_a_queue_its_last_unit() {
    for queues in 2..30 {
        let names: Vec<_> = (0..queues).map(|index| format!("q{index}")).collect();
        let weighted = |queue: TestQueue| queue.weight(49);
        let cluster = names.iter().fold(Cluster::of(f64::from(queues)), |cluster, name| {
            cluster.queue(name, weighted, 0.0, 5.0)
        });
        assert_eq!(cluster.ask("q1", 1.0), Vote::Permit, "{queues} queues");
    }
}

#[test]
fn a_capability_is_named_with_the_amounts_and_needs_no_more_nodes() {
    let cluster = Cluster::of(8.0).queue(
        "a",
        |queue| queue.capability("memory", 12.0 * GI).capability("cpu", 0.0),
        0.0,
        0.0,
    );
    cluster.0.add(TestPod::new("p").job("a").request("memory", 8.0 * GI).on("n"));
    // The cluster lacks cpu, but the capability is what more nodes cannot lift.
    let ask = [("cpu", 1000.0), ("memory", 6.0 * GI)].into_iter().collect();
    let refusal = rejection(cluster.0.with_job("a", |this, job| this.allocatable(job, &ask)));
    assert_eq!(
        refusal.message,
        "queue a is asked for 6Gi memory, and has 4Gi left of its capability of 12Gi"
    );
    assert_eq!(
        refusal.advice,
        "Wait for the queue's other jobs to end, or raise the queue's capability to 14Gi memory."
    );
    assert!(!refusal.more_nodes_help && refusal.until_eased);
}

#[test]
fn a_capability_of_no_gpus_is_a_limit() {
    let cluster = Cluster::of(8.0).queue("a", |queue| queue.capability(GPU, 0.0), 0.0, 1.0);
    assert_eq!(rejection(cluster.ask("a", 1.0)).reason, "QueueCapabilityExceeded");
}

#[test]
fn a_closed_queue_takes_nothing() {
    let cluster = Cluster::of(8.0).queue("a", TestQueue::closed, 0.0, 1.0);
    for refusal in
        [cluster.ask("a", 1.0), cluster.0.with_job("a", Proportion::enqueueable)].map(rejection)
    {
        assert_eq!(
            (refusal.message.as_str(), refusal.more_nodes_help),
            ("queue a is not open", false)
        );
    }
}

#[test]
fn only_a_queue_below_its_share_may_pass_it_as_a_last_resort() {
    let cluster = Cluster::of(8.0).queue("below", plain, 3.0, 5.0).queue("full", plain, 4.0, 4.0);
    assert_eq!(cluster.ask("below", 1.0), Vote::Permit);
    assert!(matches!(cluster.ask("below", 2.0), Vote::LastResort));
    let refusal = rejection(cluster.ask("full", 1.0));
    assert_eq!(
        refusal.message,
        "queue full is asked for 1 nvidia.com/gpu, and has 0 left of its share of 4"
    );
    assert!(refusal.more_nodes_help && refusal.until_eased);
    let ask = [(GPU, 2.0)].into_iter().collect();
    assert_eq!(
        rejection(cluster.0.with_job("below", |this, job| this.may_reclaim(job, &ask))).reason,
        "QueueShareExceeded"
    );
}

#[test]
fn a_lone_queue_may_pass_a_share_that_cordons_have_shrunk() {
    let cluster = Cluster::of(4.0).queue("a", plain, 4.0, 2.0);
    cluster.0.add(TestNode::new("cordoned").allocatable(GPU, 4.0).cordoned());
    assert!(matches!(cluster.ask("a", 2.0), Vote::LastResort));
}

#[test]
fn overused_holds_only_a_queue_that_could_get_nothing() {
    // With room for two pods, each queue has its share of pods too.
    let small = |node: TestNode| node.allocatable(GPU, 8.0).allocatable("pods", 2.0);
    let cluster = Cluster::of(8.0).queue("below", plain, 3.0, 5.0).queue("full", plain, 4.0, 4.0);
    cluster.0.add(small(TestNode::new("n")));
    assert_eq!(cluster.overused("below"), Vote::Abstain);
    assert_eq!(rejection(cluster.overused("full")).reason, "QueueShareExceeded");
    cluster.0.add(TestPod::new("full-pending").job("full"));
    assert_eq!(cluster.overused("full"), Vote::Abstain, "it waits for nothing beyond pods");
}

#[test]
fn an_admitted_minimum_stays_held_and_elastic_pods_do_not_count() {
    let cluster = Cluster::of(8.0).queue("a", |queue| queue.capability(GPU, 4.0), 1.0, 0.0);
    let enqueue = |gpus| {
        cluster
            .0
            .add(TestJob::new("new").queue("a").minimum(GPU, gpus))
            .with_job("new", Proportion::enqueueable)
    };
    assert_eq!(enqueue(4.0), Vote::Permit);
    cluster.0.add(TestJob::new("a").queue("a").minimum(GPU, 3.0).admitted());
    assert_eq!(enqueue(1.0), Vote::Permit);
    assert_eq!(
        rejection(enqueue(2.0)).message,
        "queue a is asked for 2 nvidia.com/gpu, and has 1 left of its capability of 4"
    );
}

#[test]
fn queues_go_by_priority_and_then_by_the_used_part_of_their_share() {
    let cluster = Cluster::of(8.0)
        .queue("a", |queue| queue.priority(5), 3.0, 5.0)
        .queue("b", plain, 0.0, 8.0);
    assert_eq!(
        ["a", "b"].map(|queue| cluster.0.with_queue(queue, Proportion::queue_key)),
        [[-5.0, 0.75], [0.0, 0.0]]
    );
}

#[test]
fn reclaim_takes_only_what_is_above_a_share() {
    let cluster = Cluster::of(8.0).queue("rich", plain, 4.0, 0.0).queue("poor", plain, 0.0, 4.0);
    cluster.0.add(TestPod::new("extra").job("rich").request(GPU, 4.0).on("n"));
    let stance = |purpose, chosen| cluster.0.stance(purpose, "poor", chosen, "rich-running");
    assert_eq!(stance(Purpose::Reclaim, &[]), Stance::Offer);
    assert!(matches!(stance(Purpose::Reclaim, &["extra"]), Stance::Protect(_)));
    assert_eq!(stance(Purpose::Preempt, &[]), Stance::Abstain);
    cluster.0.add(TestQueue::new("rich").unreclaimable());
    assert_eq!(
        stance(Purpose::Reclaim, &[]),
        Stance::Protect("queue rich is not reclaimable".into())
    );
}

#[test]
fn a_queue_loses_only_what_the_asker_needs() {
    let cluster = Cluster::of(8.0).queue("rich", plain, 8.0, 0.0).queue("poor", plain, 0.0, 4.0);
    cluster.0.add(TestJob::new("other").queue("poor"));
    cluster.0.add(TestPod::new("small").job("other").request("memory", GI));
    let stance = |asker| cluster.0.stance(Purpose::Reclaim, asker, &[], "rich-running");
    assert_eq!(stance("poor"), Stance::Offer);
    assert_eq!(
        stance("other"),
        Stance::Protect("queue rich is within its share of what is needed".into())
    );
}

#[test]
fn two_queues_settle_on_three_pods_and_two() {
    let cluster = Cluster::of(11.0).queue("a", plain, 0.0, 0.0).queue("b", plain, 0.0, 0.0);
    let pod =
        |job: &str, index: u32| TestPod::new(&format!("{job}{index}")).job(job).request(GPU, 2.0);
    let may_reclaim = |job, gpus| {
        let ask = [(GPU, gpus)].into_iter().collect();
        cluster.0.with_job(job, |this, job| this.may_reclaim(job, &ask)) == Vote::Permit
    };
    (0..5).for_each(|index| _ = cluster.0.add(pod("a", index).on("n")).add(pod("b", index)));
    assert!(may_reclaim("b", 4.0));
    assert_eq!(cluster.0.stance(Purpose::Reclaim, "b", &["a0"], "a1"), Stance::Offer);
    (0..2).for_each(|index| _ = cluster.0.add(pod("a", index)).add(pod("b", index).on("n")));
    assert!(!may_reclaim("a", 2.0) && !may_reclaim("b", 2.0));
}
