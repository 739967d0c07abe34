//! What every SDK promises, shown by one plugin that is written in each language.

use std::fs;
use std::sync::Arc;

use scoria_scheduler::ingest::conf::PluginEntry;
use scoria_scheduler::sandbox::{Items, Plugin, Question, Vote};
use scoria_scheduler::simulator::report::Report;
use scoria_scheduler::snapshot::{JobId, Settings, Snapshot};
use scoria_scheduler::workloads;
use serde_json::json;

use crate::support::*;

for_each_language!(
    arguments_are_checked_by_name,
    order_ranks_jobs,
    admit_shows_the_facts_of_jobs_and_queues,
    gang_sets_the_minimum,
    filter_shows_the_facts_of_nodes_and_pods,
    filter_has_room_for_any_number_of_reasons,
    a_score_that_reads_other_nodes_is_asked_again,
    evict_offers_and_protects,
    hold_keeps_room_and_lends_it,
    a_hook_left_out_answers_none,
    an_error_shows_its_message_and_place
);
for_each_language!(devices_are_chosen: python, js, go, c);

fn conf(arguments: &str) -> String {
    format!(
        "actions: enqueue, allocate, preempt\ntiers: [{{plugins: [{{name: probe, arguments: {{{arguments}}}}}]}}]"
    )
}

fn simulate(language: &str, documents: &[String]) -> Report {
    Built::fixture("probe", language)
        .simulate(&conf("closedLabel: closed"), &documents.join("\n---\n"))
}

/// `metadata` and `spec` are the insides of maps, here and below.
fn node(name: &str, cpus: u32, metadata: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: {name}, {metadata}}}, spec: {{{spec}}}, \
         status: {{allocatable: {{cpu: '{cpus}', example.com/licence: '9', pods: '110'}}}}}}"
    )
}

/// A PodGroup in the namespace `lab`, and its pods `NAME-0` and so on. All have `metadata`.
fn job(name: &str, pods: u32, requests: &str, metadata: &str, spec: &str) -> String {
    let head = |kind: &str, own: &str| {
        format!("kind: {kind}, metadata: {{name: {own}, namespace: lab, {metadata}}}")
    };
    let group = format!(
        "{{apiVersion: scheduling.volcano.sh/v1beta1, {}, spec: {{minMember: 1, {spec}}}}}",
        head("PodGroup", name)
    );
    let link = format!("annotations: {{scheduling.k8s.io/group-name: {name}, ");
    let pods = (0..pods).map(|index| {
        format!(
            "{{apiVersion: v1, {}, spec: {{schedulerName: volcano, terminationGracePeriodSeconds: 0, \
             containers: [{{name: main, resources: {{requests: {{{requests}}}}}}}]}}}}",
            head("Pod", &format!("{name}-{index}")).replace("annotations: {", &link)
        )
    });
    [group].into_iter().chain(pods).collect::<Vec<_>>().join("\n---\n")
}

/// Pods of so many CPUs. The job's and the pods' metadata is these labels and annotations.
fn cpu_job(name: &str, pods: u32, cpus: u32, labels: &str, annotations: &str) -> String {
    let metadata = format!("labels: {{{labels}}}, annotations: {{{annotations}}}");
    job(name, pods, &format!("cpu: '{cpus}'"), &metadata, "")
}

fn arguments_are_checked_by_name(language: &str) {
    let probe = Built::fixture("probe", language);
    for (arguments, words) in [
        ("closedLabel: a, wieght: 2", &["unknown argument `wieght`"][..]),
        ("closedLabel: a, extra: {b: [1, '}', {c: 2}]}", &["unknown argument `extra`"]),
        ("closedLable: a", &["unknown argument `closedLable`"]),
        ("weight: 2", &["missing argument `closedLabel`"]),
        ("closedLabel: a, weight: heavy", &["argument `weight`", "expected"]),
        ("closedLabel: [a]", &["argument `closedLabel`", "expected"]),
        ("closedLabel: a, weight: -0.5", &["argument `weight` is negative"]),
    ] {
        assert_mentions(&probe.start(&conf(arguments), false).err().unwrap().message, words);
    }
    let scheduler = probe.start(&conf(r#"closedLabel: 'a,"é":\}', weight: 2.5"#), false).unwrap();
    let plugin = &scheduler.policy().plugins()[0];
    assert_eq!(plugin.notes(), [r#"closes by a,"é":\}"#]);
    assert_eq!(plugin.terms()[0].weight, 2.5);
}

fn order_ranks_jobs(language: &str) {
    let ranked = |name, rank| {
        cpu_job(name, 1, 1, "keep: 'true'", &format!("rank: '{rank}', scoria.sh/run-for: 1m"))
    };
    let report =
        simulate(language, &[node("n", 1, "", ""), ranked("a", 3), ranked("b", 1), ranked("c", 2)]);
    assert_eq!(placements(&report), ["a-0 n 120", "b-0 n 0", "c-0 n 60"]);
}

fn admit_shows_the_facts_of_jobs_and_queues(language: &str) {
    let queue = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, \
                 metadata: {name: q, labels: {team: vision}}, spec: {weight: 7}}";
    let licensed = |name, count| {
        job(name, 1, &format!("example.com/licence: '{count}'"), "annotations: {}", "")
    };
    let report = simulate(
        language,
        &[
            node("n", 8, "", ""),
            queue.into(),
            job("banned", 3, "cpu: '2'", "labels: {banned: 'true'}, annotations: {}", "queue: q"),
            licensed("small", 2),
            licensed("large", 3),
        ],
    );
    assert_eq!(placements(&report), ["small-0 n 0"]);
    assert_mentions(&why(&report, "banned"), &["Banned", "lab banned 1 3 6000 q 7 vision"]);
    assert_mentions(&why(&report, "large"), &["TooLarge"]);
}

fn gang_sets_the_minimum(language: &str) {
    let placed = |least: u32| {
        let gang = cpu_job("g", 3, 1, "", &format!("at-least: '{least}'"));
        placements(&simulate(language, &[node("n", 2, "", ""), gang])).len()
    };
    assert_eq!([placed(2), placed(3)], [2, 0]);
}

fn closed_node(name: &str, spec: &str) -> String {
    let metadata = "labels: {closed: 'true'}, annotations: {why: réparation}";
    node(name, 4, metadata, &format!("taints: [{{key: spot, effect: PreferNoSchedule}}], {spec}"))
}

fn filter_shows_the_facts_of_nodes_and_pods(language: &str) {
    let running = "{apiVersion: v1, kind: Pod, metadata: {name: running}, \
                   spec: {nodeName: b, containers: [{name: main, resources: {requests: {cpu: '1'}}}]}}";
    let nodes = [closed_node("a", "unschedulable: true"), closed_node("b", "")];
    let report =
        simulate(language, &[nodes.join("\n---\n"), running.into(), cpu_job("j", 1, 2, "", "")]);
    assert_mentions(
        &why(&report, "j"),
        &[
            "a réparation 4000 spot 1 lab 2000 default 0",
            "b réparation 3000 spot 0 lab 2000 default 0",
        ],
    );
}

fn filter_has_room_for_any_number_of_reasons(language: &str) {
    let mut documents: Vec<_> =
        (0..300).map(|index| closed_node(&format!("n{index}"), "")).collect();
    documents.push(cpu_job("j", 1, 1, "", ""));
    let report = simulate(language, &documents);
    assert_eq!(placements(&report), [""; 0]);
    assert_mentions(&why(&report, "j"), &["47 node(s) were refused for other reasons"]);
}

/// A node scores what the next one has in use, so the pods walk backwards through the nodes.
fn a_score_that_reads_other_nodes_is_asked_again(language: &str) {
    let nodes = ["a", "b", "c", "d"].map(|name| node(name, 1, "", "")).join("\n---\n");
    let report = simulate(language, &[nodes, cpu_job("j", 4, 1, "", "")]);
    assert_eq!(placements(&report), ["j-0 a 0", "j-1 d 0", "j-2 c 0", "j-3 b 0"]);
}

fn evict_offers_and_protects(language: &str) {
    let conf = conf("closedLabel: closed").replace("[{name: probe", "[{name: gang}, {name: probe");
    let documents = [
        node("a", 1, "", ""),
        node("b", 1, "", ""),
        cpu_job("kept", 1, 1, "keep: 'true'", "rank: '1'"),
        cpu_job("offered", 1, 1, "", "rank: '2'"),
        cpu_job("second", 1, 1, "keep: 'true'", "scoria.sh/submit-at: 1m"),
        cpu_job("third", 1, 1, "", "scoria.sh/submit-at: 2m"),
    ];
    let report = Built::fixture("probe", language).simulate(&conf, &documents.join("\n---\n"));
    assert_eq!(placements(&report), ["kept-0 a 0", "offered-0 b 0", "second-0 b 60"]);
    assert_mentions(&why(&report, "third"), &["it is kept"]);
}

fn hold_keeps_room_and_lends_it(language: &str) {
    let timed = |name, cpus, labels: &str, at: u32, run: u32| {
        let times = format!("scoria.sh/submit-at: {at}s, scoria.sh/run-for: {run}s");
        cpu_job(name, 1, cpus, &format!("keep: 'true', {labels}"), &times)
    };
    let report = simulate(
        language,
        &[
            node("n", 2, "", ""),
            timed("first", 1, "", 0, 100),
            timed("large", 2, "", 10, 100),
            timed("small", 1, "", 20, 500),
            timed("lent", 1, "borrows: 'true'", 30, 10),
        ],
    );
    assert_eq!(
        placements(&report),
        ["first-0 n 0", "large-0 n 100", "lent-0 n 30", "small-0 n 200"]
    );
}

for_each_language!(an_annotation_that_was_kept_still_wakes_a_job: c);

/// The call for `a` fetches the column. The call for `b` only finds that it is still current.
fn an_annotation_that_was_kept_still_wakes_a_job(language: &str) {
    let documents = [
        node("n", 2, "annotations: {state: hot}", ""),
        node("n", 2, "annotations: {state: mild, scoria.sh/submit-at: 1m}", ""),
        cpu_job("a", 1, 1, "avoids: cold", ""),
        cpu_job("b", 1, 1, "avoids: hot", ""),
    ];
    let conf = "actions: allocate\ntiers: [{plugins: [{name: avoider}]}]";
    let report = Built::fixture("avoider", language).simulate(conf, &documents.join("\n---\n"));
    assert_eq!(placements(&report), ["a-0 n 0", "b-0 n 60"]);
}

/// The plugin by itself, and a cluster with one job.
fn alone(built: &Built, entry: &PluginEntry, nodes: usize) -> (Plugin, Arc<Snapshot>, JobId) {
    let job = workloads::job("job-1", 1, &workloads::requests(1000, 64, 0), &json!({}));
    let mut snapshot = Snapshot::new(Settings::default());
    let objects = workloads::read(workloads::nodes().take(nodes).chain(job)).unwrap().objects;
    objects.into_iter().for_each(|object| snapshot.apply(object));
    let (job, _) = snapshot.jobs.iter().next().unwrap();
    let snapshot = Arc::new(snapshot);
    (Plugin::start(built.library(), entry, &snapshot).unwrap(), snapshot, job)
}

fn a_hook_left_out_answers_none(language: &str) {
    let mut entry = PluginEntry { name: "probe".into(), ..PluginEntry::default() };
    entry.arguments.insert("closedLabel".into(), "closed".into());
    let (mut plugin, snapshot, job) = alone(&Built::fixture("probe", language), &entry, 1);
    let orders = [Items::Jobs, Items::Tasks]
        .map(|items| plugin.keys(&snapshot, items, &[0]).unwrap().is_some());
    let votes = [Question::Valid(job), Question::Enqueueable(job)]
        .map(|question| plugin.vote(&snapshot, question).unwrap().is_some());
    assert_eq!([orders, votes], [[true, false]; 2]);
}

fn an_error_shows_its_message_and_place(language: &str) {
    let file = match language {
        "rust" => "src/lib.rs".into(),
        "python" => "plugin.py".into(),
        extension => format!("plugin.{extension}"),
    };
    let source = checkout(&format!("tests/languages/plugins/probe-{language}/{file}"));
    let line = fs::read_to_string(source).unwrap().lines().position(|line| line.contains("boom"));
    let jobs = [cpu_job("bad", 1, 1, "crash: 'true'", ""), cpu_job("good", 1, 1, "", "")];
    let report = simulate(language, &[node("n", 2, "", ""), jobs.join("\n---\n")]);
    assert_mentions(&report.faults[0].message, &["boom", &format!("{file}:{}", line.unwrap() + 1)]);
    let bound = report.pods.iter().filter(|pod| pod.node.is_some()).map(|pod| pod.name.as_str());
    assert_eq!(bound.collect::<Vec<_>>(), ["good-0"]);
}

fn devices_are_chosen(language: &str) {
    let built = Built::fixture("network", language);
    assert_eq!(built.exports(), ["devices", "domains", "lifecycle"]);
    let devices = Vec::from_iter((0..9).map(|id| json!({"id": id.to_string()})));
    let pools = json!([{"resource": "example.com/licence", "devices": devices}]);
    let node = node("n", 1, &format!("annotations: {{scoria.sh/device-pools: '{pools}'}}"), "");
    let input =
        [node, job("a", 2, "example.com/licence: 1", "annotations: {}", "")].join("\n---\n");
    let report =
        built.simulate("{actions: allocate, tiers: [{plugins: [{name: network}]}]}", &input);
    for (pod, device) in report.pods.iter().zip(["[\"8\"]", "[\"7\"]"]) {
        assert_mentions(&pod.annotations["scoria.sh/devices"], &[device]);
    }
}

mod memory_stays_small_while_the_host_allocates {
    use super::*;

    /// Over 600 MB come in. Collections must run, and none may end while the host is allocating.
    #[test]
    fn go() {
        let entry = PluginEntry { name: "stress".into(), ..PluginEntry::default() };
        let (mut plugin, snapshot, job) =
            alone(&Built::fixture("stress", "go"), &entry, workloads::NODES);
        (0..5000).for_each(|_| _ = plugin.vote(&snapshot, Question::Valid(job)).unwrap());
        let Some(Vote::Reject(said)) = plugin.vote(&snapshot, Question::Enqueueable(job)).unwrap()
        else {
            panic!("it reports by refusing");
        };
        let figures: Vec<u32> = said.message.split(' ').map(|word| word.parse().unwrap()).collect();
        assert!(figures[0] > 50 && figures[1] < 32, "collections and MiB: {figures:?}");
    }
}
