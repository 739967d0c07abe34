use Phase::*;

use super::*;
use crate::ingest::job::tests::job;
use crate::ingest::objects::PodPhase;

/// A lifecycle, and a clock.
struct Bench {
    job: Lifecycle,
    now: Timestamp,
    /// The phases that the last `settle` went through.
    phases: Vec<Phase>,
}

fn slot(task: usize, index: u32) -> Slot {
    Slot { task, index }
}

fn second(second: i64) -> Timestamp {
    Timestamp::from_second(second).expect("a time in range")
}

impl Bench {
    fn new(job: Job) -> Self {
        Self { job: Lifecycle::new(job), now: second(0), phases: Vec::new() }
    }

    /// A Job whose pods exist.
    fn admitted(spec: &str) -> Self {
        let mut bench = Self::new(job(spec));
        bench.settle();
        bench.send(Input::Group(Some(GroupPhase::Inqueue)));
        bench
    }

    /// A Job whose pods all run.
    fn running(spec: &str) -> Self {
        let mut bench = Self::admitted(spec);
        for task in 0..bench.job.released.len() {
            for slot in slots(task, 0..bench.job.job().tasks[task].replicas) {
                bench.pod(slot, PodPhase::Running);
            }
        }
        assert_eq!(bench.phase(), Running);
        bench
    }

    fn phase(&self) -> Phase {
        self.job.status().phase
    }

    fn settle(&mut self) -> Vec<Write> {
        let mut writes = Vec::new();
        self.phases.clear();
        loop {
            let before = self.phase();
            writes.extend(self.job.reconcile(self.now));
            self.phases.extend(Some(self.phase()).filter(|phase| *phase != before));
            if self.job.next_timer().is_none_or(|due| due > self.now) {
                return writes;
            }
        }
    }

    fn send(&mut self, input: Input) -> Vec<Write> {
        self.job.observe(input, self.now);
        self.settle()
    }

    fn at(&mut self, time: i64) -> Vec<Write> {
        self.now = second(time);
        self.settle()
    }

    fn seen(&self, phase: PodPhase) -> SeenPod {
        let Status { version, retry_count: retries, .. } = *self.job.status();
        SeenPod { phase, ready: true, version, retries, ..SeenPod::default() }
    }

    fn pod(&mut self, slot: Slot, phase: PodPhase) -> Vec<Write> {
        self.send(Input::Pod(slot, self.seen(phase)))
    }

    fn fail(&mut self, slot: Slot, exit_code: i32) -> Vec<Write> {
        self.send(Input::Pod(slot, SeenPod { exit_code, ..self.seen(PodPhase::Failed) }))
    }

    /// Reports that the pods which `writes` delete have gone.
    fn carry_out(&mut self, writes: &[Write]) -> Vec<Write> {
        for write in writes {
            if let Write::DeletePod(slot) = *write {
                self.job.observe(Input::PodGone(slot), self.now);
            }
        }
        self.settle()
    }
}

fn deletions(slots: &[(usize, u32)]) -> Vec<Write> {
    slots.iter().map(|&(task, index)| Write::DeletePod(slot(task, index))).collect()
}

const PAIR: &str = "tasks: [{name: w, replicas: 2, POD}]";

#[test]
fn pods_are_made_only_once_the_group_is_admitted() {
    let mut bench = Bench::new(job(PAIR));
    assert_eq!(bench.settle(), [Write::ApplyGroup]);
    assert_eq!(bench.send(Input::Group(Some(GroupPhase::Pending))), []);
    let writes = bench.send(Input::Group(Some(GroupPhase::Inqueue)));
    assert_eq!(writes, [Write::CreatePod(slot(0, 0)), Write::CreatePod(slot(0, 1))]);
    assert_eq!(bench.settle(), []);
    assert_eq!(bench.send(Input::Group(None)), [Write::ApplyGroup]);
}

#[test]
fn a_job_runs_at_its_minimum_and_completes_with_its_last_pod() {
    let mut bench = Bench::admitted(PAIR);
    bench.pod(slot(0, 0), PodPhase::Running);
    assert_eq!(bench.phase(), Pending);
    bench.pod(slot(0, 1), PodPhase::Succeeded);
    assert_eq!(bench.phase(), Running);
    let counts = Counts { running: 1, succeeded: 1, ..Counts::default() };
    assert_eq!(bench.job.task_counts().collect::<Vec<_>>(), [("w", counts)]);
    assert_eq!(bench.pod(slot(0, 0), PodPhase::Succeeded), [Write::DeleteGroup]);
    assert_eq!(
        (bench.phase(), bench.job.message(), bench.job.next_timer()),
        (Completed, None, None)
    );
}

#[test]
fn the_verdict_weighs_successes_against_each_minimum() {
    for (fields, verdict) in [
        ("minAvailable: 2", Completed),
        ("minAvailable: 3", Failed),
        ("minAvailable: 4", Failed),
        ("minAvailable: 2, minSuccess: 4", Failed),
    ] {
        let tasks = "tasks: [{replicas: 1, POD}, {replicas: 3, minAvailable: 2, POD}]";
        let mut bench = Bench::running(&format!("{fields}, {tasks}"));
        bench.fail(slot(0, 0), 1);
        for slot in slots(1, 0..3) {
            bench.pod(slot, PodPhase::Succeeded);
        }
        assert_eq!(
            (bench.phase(), bench.job.message().is_some()),
            (verdict, verdict == Failed),
            "{fields}"
        );
    }
}

#[test]
fn min_success_completes_the_job_and_stops_the_rest() {
    let mut bench = Bench::running(&format!("minSuccess: 1, {PAIR}"));
    let writes = bench.pod(slot(0, 0), PodPhase::Succeeded);
    assert_eq!(
        (bench.phase(), writes),
        (Completed, vec![Write::DeletePod(slot(0, 1)), Write::DeleteGroup])
    );
}

#[test]
fn a_deleted_pod_is_replaced_and_the_job_is_pending_meanwhile() {
    let mut bench = Bench::running(PAIR);
    assert_eq!(bench.send(Input::PodGone(slot(0, 1))), [Write::CreatePod(slot(0, 1))]);
    assert_eq!((bench.phase(), bench.job.status().retry_count), (Pending, 0));
}

#[test]
fn a_job_without_replicas_stays_running() {
    assert_eq!(Bench::admitted("tasks: [{POD}]").phase(), Running);
}

#[test]
fn restart_job_goes_through_admission_again_until_the_retries_are_spent() {
    let mut bench = Bench::running(&format!(
        "maxRetry: 2, policies: [{{event: '*', action: RestartJob}}], {PAIR}"
    ));
    let writes = bench.fail(slot(0, 0), 1);
    assert_eq!(writes, [deletions(&[(0, 0), (0, 1)]), vec![Write::DeleteGroup]].concat());
    assert_eq!((bench.phase(), bench.job.counts().terminating), (Restarting, 2));
    assert_eq!(bench.carry_out(&writes), [Write::ApplyGroup]);
    assert_eq!((bench.phase(), bench.job.status().retry_count), (Pending, 1));

    bench.send(Input::Group(Some(GroupPhase::Inqueue)));
    assert_eq!(bench.fail(slot(0, 0), 1), [Write::DeletePod(slot(0, 1)), Write::DeleteGroup]);
    assert_eq!((&bench.phases[..], bench.job.status().retry_count), (&[Restarting, Failed][..], 2));
    let message = "maxRetry (2) was reached by RestartJob on PodFailed of pod j-w-0";
    assert_eq!(bench.job.message().as_deref(), Some(message));
}

#[test]
fn pods_that_fail_together_cost_one_retry() {
    let mut bench =
        Bench::running(&format!("policies: [{{event: PodFailed, action: RestartJob}}], {PAIR}"));
    let failed = bench.seen(PodPhase::Failed);
    bench.job.observe(Input::Pod(slot(0, 0), failed), bench.now);
    let writes = bench.send(Input::Pod(slot(0, 1), failed));
    bench.send(Input::Pod(slot(0, 1), failed));
    bench.carry_out(&writes);
    assert_eq!((bench.phase(), bench.job.status().retry_count), (Pending, 1));
}

#[test]
fn partial_restarts_delete_only_their_target() {
    for (action, target) in [
        ("RestartPod", &[(1, 2)][..]),
        ("RestartPartition", &[(1, 2), (1, 3)]),
        ("RestartTask", &[(1, 0), (1, 1), (1, 2), (1, 3)]),
    ] {
        let mut bench = Bench::running(&format!(
            "policies: [{{event: PodFailed, action: {action}}}, {{event: PodEvicted, action: AbortJob}}],
            tasks: [{{replicas: 1, POD}}, {{replicas: 4, partitionPolicy: {{totalPartitions: 2, partitionSize: 2}}, POD}}]"
        ));
        let writes = bench.fail(slot(1, 2), 1);
        assert_eq!((bench.phase(), &writes), (Restarting, &deletions(target)));
        assert_eq!(bench.carry_out(&writes).len(), target.len());
        let status = bench.job.status();
        assert_eq!((status.phase, status.retry_count, status.version), (Pending, 1, 0));
    }
}

#[test]
fn stopping_actions_keep_finished_pods_and_wait_for_the_others() {
    for (action, during, end) in [
        ("AbortJob", Aborting, Aborted),
        ("TerminateJob", Terminating, Terminated),
        ("CompleteJob", Completing, Completed),
    ] {
        let mut bench =
            Bench::running(&format!("policies: [{{exitCode: 3, action: {action}}}], {PAIR}"));
        let writes = bench.fail(slot(0, 0), 3);
        assert_eq!(
            (bench.phase(), &writes[..]),
            (during, &[Write::DeletePod(slot(0, 1)), Write::DeleteGroup][..])
        );
        assert_eq!((bench.carry_out(&writes), bench.phase()), (vec![], end));
    }
}

#[test]
fn a_tasks_policy_comes_before_the_jobs_and_an_exit_code_must_match() {
    let spec = "policies: [{event: PodFailed, action: AbortJob}],
        tasks: [{replicas: 1, policies: [{exitCode: 3, action: TerminateJob}], POD}]";
    for (exit_code, end) in [(3, Terminated), (4, Aborted)] {
        let mut bench = Bench::running(spec);
        bench.fail(slot(0, 0), exit_code);
        assert_eq!(bench.phase(), end);
    }
}

#[test]
fn a_task_completes_with_its_last_pod() {
    let mut bench = Bench::running(
        "tasks: [{replicas: 2, policies: [{event: TaskCompleted, action: CompleteJob}], POD}, {replicas: 1, POD}]",
    );
    bench.pod(slot(0, 0), PodPhase::Succeeded);
    assert_eq!(bench.phase(), Running);
    bench.pod(slot(0, 1), PodPhase::Succeeded);
    assert_eq!(bench.phase(), Completing);
}

#[test]
fn a_task_fails_when_its_restarts_add_up_to_its_max_retry() {
    let mut bench = Bench::running(
        "tasks: [{replicas: 2, maxRetry: 4, policies: [{event: TaskFailed, action: TerminateJob}], POD}]",
    );
    for (index, restarts, phase) in [(0, 2, Running), (0, 3, Running), (1, 1, Terminating)] {
        bench.send(Input::Pod(
            slot(0, index),
            SeenPod { restarts, ..bench.seen(PodPhase::Running) },
        ));
        assert_eq!(bench.phase(), phase);
    }
}

#[test]
fn an_unknown_group_is_an_event() {
    let mut bench =
        Bench::running(&format!("policies: [{{event: Unknown, action: AbortJob}}], {PAIR}"));
    bench.send(Input::Group(Some(GroupPhase::Unknown)));
    assert_eq!(bench.phase(), Aborting);
}

#[test]
fn a_pending_timeout_fires_unless_the_pods_run() {
    let spec = format!("policies: [{{event: PodPending, action: AbortJob, timeout: 1m}}], {PAIR}");
    assert_eq!(Bench::running(&spec).job.next_timer(), None);
    let mut bench = Bench::admitted(&spec);
    assert_eq!((bench.at(59), bench.job.next_timer()), (vec![], Some(second(60))));
    bench.at(60);
    assert_eq!(bench.phase(), Aborting);
}

#[test]
fn an_eviction_timeout_is_cancelled_when_the_pod_runs_again() {
    let mut bench = Bench::running(&format!(
        "policies: [{{event: PodEvicted, action: RestartJob, timeout: 30s}}], {PAIR}"
    ));
    bench.send(Input::PodGone(slot(0, 0)));
    assert_eq!(bench.job.next_timer(), Some(second(30)));
    bench.pod(slot(0, 0), PodPhase::Running);
    assert_eq!((bench.phase(), bench.job.next_timer()), (Running, None));
}

#[test]
fn a_failure_timeout_holds_off_the_verdict() {
    let mut bench = Bench::running(
        "policies: [{event: PodFailed, action: RestartJob, timeout: 10s}], tasks: [{replicas: 1, POD}]",
    );
    bench.fail(slot(0, 0), 1);
    assert_eq!(bench.phase(), Running);
    bench.at(10);
    assert_eq!(bench.phase(), Restarting);
}

#[test]
fn commands_abort_and_resume() {
    let mut bench = Bench::running(&format!("ttlSecondsAfterFinished: 0, {PAIR}"));
    assert_eq!(bench.send(Input::Command(Action::ResumeJob)), []);
    bench.pod(slot(0, 0), PodPhase::Succeeded);
    let writes = bench.send(Input::Command(Action::AbortJob));
    assert_eq!((bench.carry_out(&writes), bench.phase()), (vec![], Aborted));
    let writes = bench.send(Input::Command(Action::ResumeJob));
    assert_eq!((bench.phase(), &writes), (Restarting, &deletions(&[(0, 0)])));
    bench.carry_out(&writes);
    assert_eq!((bench.phase(), bench.job.status().retry_count), (Pending, 1));
}

#[test]
fn a_finished_job_is_deleted_after_its_time_to_live() {
    let mut bench = Bench::running("ttlSecondsAfterFinished: 20, tasks: [{replicas: 1, POD}]");
    bench.at(5);
    bench.pod(slot(0, 0), PodPhase::Succeeded);
    assert_eq!(bench.job.next_timer(), Some(second(25)));
    assert_eq!((bench.at(25), bench.job.next_timer()), (vec![Write::DeleteJob], None));
}

#[test]
fn a_task_gets_its_pods_and_joins_the_gang_when_its_dependencies_are_ready() {
    for (iteration, needed) in [("any", 1), ("all", 2)] {
        let mut bench = Bench::admitted(&format!(
            "tasks: [{{name: a, replicas: 1, POD}}, {{name: b, replicas: 1, POD}},
            {{replicas: 1, dependsOn: {{name: [a, b], iteration: {iteration}}}, POD}}]"
        ));
        for task in 0..needed {
            let unready = SeenPod { ready: false, ..bench.seen(PodPhase::Running) };
            assert_eq!(bench.send(Input::Pod(slot(task, 0), unready)), []);
            assert_eq!(bench.job.pod_group(|_| 0).min_member, 2);
            let writes = bench.pod(slot(task, 0), PodPhase::Running);
            assert_eq!(
                writes == [Write::ApplyGroup, Write::CreatePod(slot(2, 0))],
                task + 1 == needed
            );
        }
        assert_eq!(bench.job.pod_group(|_| 0).min_member, 3);
    }
}

#[test]
fn scaling_adds_and_removes_the_highest_indexes() {
    let sized = |replicas: u32| {
        format!(
            "policies: [{{event: PodEvicted, action: AbortJob}}], tasks: [{{replicas: {replicas}, POD}}]"
        )
    };
    let mut bench = Bench::running(&sized(2));
    let writes = bench.send(Input::Update(Box::new(job(&sized(3)))));
    assert_eq!(writes, [Write::ApplyGroup, Write::CreatePod(slot(0, 2))]);
    let writes = bench.send(Input::Update(Box::new(job(&sized(1)))));
    assert_eq!(writes, [deletions(&[(0, 1), (0, 2)]), vec![Write::ApplyGroup]].concat());
    assert_eq!((bench.carry_out(&writes), bench.phase()), (vec![], Running));
}

#[test]
fn a_restart_that_another_driver_began_is_finished_and_not_counted_again() {
    let mut job = job(&format!("policies: [{{event: PodFailed, action: RestartJob}}], {PAIR}"));
    job.status = Status { phase: Restarting, since: Some(second(0)), retry_count: 1, version: 1 };
    let mut bench = Bench::new(job);
    let writes = bench
        .send(Input::Pod(slot(0, 0), SeenPod { phase: PodPhase::Failed, ..SeenPod::default() }));
    assert_eq!(writes, deletions(&[(0, 0)]));
    bench.carry_out(&writes);
    assert_eq!((bench.phase(), bench.job.status().retry_count), (Pending, 1));
}

impl Bench {
    /// A new driver, which has the stored status and memory, and finds these pods.
    fn succeed(&self, pods: &[(Slot, SeenPod)]) -> Self {
        let memory = serde_json::to_string(&self.job.memory()).expect("JSON");
        let mut next = Self::new(Job { status: *self.job.status(), ..self.job.job().clone() });
        next.now = self.now;
        let pods = pods.iter().map(|&(slot, pod)| (slot, pod, self.now));
        next.job.take_over(serde_json::from_str(&memory).expect("a memory"), pods, self.now);
        next.job.observe(Input::Group(Some(GroupPhase::Running)), self.now);
        next
    }
}

#[test]
fn a_partial_restart_that_another_driver_began_is_finished_and_not_counted_again() {
    let mut first =
        Bench::running(&format!("policies: [{{event: '*', action: RestartTask}}], {PAIR}"));
    let pods =
        [(slot(0, 0), first.seen(PodPhase::Failed)), (slot(0, 1), first.seen(PodPhase::Running))];
    first.fail(slot(0, 0), 1);
    let mut next = first.succeed(&pods);
    let writes = next.settle();
    assert_eq!(writes, deletions(&[(0, 0), (0, 1)]));
    next.carry_out(&writes);
    assert_eq!((next.phase(), next.job.status().retry_count), (Pending, 1));
}

#[test]
fn a_timeout_keeps_its_time_under_another_driver() {
    let mut first = Bench::running(&format!(
        "policies: [{{event: PodEvicted, action: AbortJob, timeout: 30s}}], {PAIR}"
    ));
    first.send(Input::PodGone(slot(0, 0)));
    first.at(20);
    let mut next = first.succeed(&[(slot(0, 1), first.seen(PodPhase::Running))]);
    next.settle();
    assert_eq!(next.job.next_timer(), Some(second(30)));
}

#[test]
fn the_timers_of_hundreds_of_evictions_outlast_their_driver() {
    let mut first = Bench::running(
        "policies: [{event: PodEvicted, action: AbortJob, timeout: 30s}], \
         tasks: [{name: w, replicas: 400, POD}]",
    );
    for index in 0..399 {
        first.at(i64::from(index / 100));
        first.send(Input::PodGone(slot(0, index)));
    }
    // All but one have recovered meanwhile. The last was never evicted.
    for (waiting, due) in [(0, Some(30)), (299, Some(33)), (398, Some(33)), (399, None)] {
        let phase = |index| if index == waiting { PodPhase::Pending } else { PodPhase::Running };
        let pods = (0..400).map(|index| (slot(0, index), first.seen(phase(index))));
        let mut next = first.succeed(&Vec::from_iter(pods));
        next.settle();
        assert_eq!(next.job.next_timer(), due.map(second), "{waiting}");
    }
}

#[test]
fn a_pod_that_went_between_two_drivers_was_evicted_and_one_never_made_was_not() {
    let spec = format!("policies: [{{event: PodEvicted, action: AbortJob}}], {PAIR}");
    for (first, phase) in [(Bench::running(&spec), Aborting), (Bench::admitted(&spec), Pending)] {
        let mut next = first.succeed(&[(slot(0, 1), first.seen(PodPhase::Running))]);
        next.settle();
        assert_eq!(next.phase(), phase);
    }
}

#[test]
fn a_pod_of_an_earlier_run_is_replaced_even_once_the_next_has_begun() {
    let mut bench = Bench::running(PAIR);
    let old = bench.seen(PodPhase::Running);
    let writes = bench.send(Input::Command(Action::RestartJob));
    bench.carry_out(&writes);
    assert_eq!(
        (bench.send(Input::Pod(slot(0, 0), old)), bench.phase()),
        (deletions(&[(0, 0)]), Pending)
    );
}
