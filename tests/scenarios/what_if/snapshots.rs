//! Snapshots as input. The live tests save real ones.

use std::fs;
use std::path::PathBuf;

use scoria_scheduler::files::saved::{Item, Writer};
use scoria_scheduler::files::{self, Input};
use scoria_scheduler::ingest::conf::Conf;
use scoria_scheduler::ingest::objects::Object;
use scoria_scheduler::snapshot::Settings;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::sandbox::components::patched;
use crate::sandbox::plugin_flag;
use crate::support::*;

/// Its conf names the plugin `mine`, whose component is empty. Its scheduler's name is `batch`.
const FORMAT_1: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/scenarios/what_if/format-1.snapshot");
const FORMAT_1_OBJECTS: &str = include_str!("format-1.yaml");

fn saved(yaml: &str, conf: &str) -> NamedTempFile {
    let mut writer = Writer::default();
    for object in serde_saphyr::from_multiple::<Value>(yaml).unwrap() {
        let [version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
        writer.add(Item::new(version, kind, object.to_string().as_bytes()).unwrap()).unwrap();
    }
    let mut file = NamedTempFile::new().unwrap();
    writer.write(conf, &Settings::default(), &[], &mut file).unwrap();
    file
}

/// A changed snapshot, with the checksum that goes with it.
fn resealed(mut bytes: Vec<u8>) -> NamedTempFile {
    let (mut crc, file) = (flate2::Crc::new(), NamedTempFile::new().unwrap());
    crc.update(&bytes[24..]);
    bytes[20..24].copy_from_slice(&crc.sum().to_le_bytes());
    fs::write(&file, bytes).unwrap();
    file
}

fn path(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

fn open(path: &str) -> Input {
    files::read(&[path.into()]).unwrap()
}

fn sorted(mut objects: Vec<Object>) -> Vec<Object> {
    objects.sort_by_key(|object| (object.kind(), object.meta().name.clone()));
    objects
}

#[test]
fn a_file_of_format_1_opens_whole() {
    let (opened, expected) = (open(FORMAT_1), files::read_text("", FORMAT_1_OBJECTS).unwrap());
    assert_eq!(
        (sorted(opened.objects), opened.skipped),
        (sorted(expected.objects), expected.skipped)
    );
    let ([job], [same]) = (&opened.jobs[..], &expected.jobs[..]) else {
        panic!("there is one Job")
    };
    assert!(job.meta == same.meta && job.accepts_update(same) && job.pod_count() == 1);
    let saved = opened.saved.unwrap();
    assert_eq!(saved.plugins, [("mine".into(), b"\0asm\x0d\0\x01\0".into())]);
    assert_eq!(saved.settings.default_queue, "research");
}

#[test]
fn a_saved_plugin_that_does_not_load_can_be_replaced_or_done_without() {
    scoria(&["simulate", FORMAT_1], &[])
        .assert_bad_input(&["lifecycle", "--plugin mine=FILE replaces it"]);
    let mine = plugin_flag("mine", "example-maintenance");
    for flags in [["--plugin", &mine], ["--conf", "conf.yaml"]] {
        let arguments = [&["simulate", FORMAT_1, "-o", "json"], &flags[..]].concat();
        let json = scoria(&arguments, &[("conf.yaml", Conf::BUILTIN)]).success();
        let report = Report(serde_json::from_str(&json).unwrap());
        let pods = ["train-0", "train-1", "spread", "tune-launcher-0"];
        assert_eq!(pods.map(|pod| &report.pod(pod)["node"]), ["n1", "n2", "n2", "n1"]);
    }
}

#[test]
fn what_is_saved_comes_back_the_same() {
    let bare = "volumes: [{name: token, projected: {}}, {name: own, ephemeral: {volumeClaimTemplate: {}}}]";
    let claims = "resourceClaims: [{name: gpu, resourceClaimName: gpu}]";
    let status = "status: {containerStatuses: [{name: c, resources: {requests: {cpu: 3}}}]}";
    let resized = object("v1", "Pod", "c", "", &format!("{}, {status}", pod_spec(1, "")));
    let pods = [pod("a", 1, "", bare), pod("b", 1, "", claims), resized];
    let yaml = FORMAT_1_OBJECTS.to_owned() + &stream(&pods);
    let expected = files::read_text("", &yaml).unwrap().objects;
    assert_eq!(sorted(open(path(&saved(&yaml, Conf::BUILTIN))).objects), sorted(expected));
}

#[test]
fn nothing_private_is_saved() {
    let copies = "annotations: {kubectl.kubernetes.io/last-applied-configuration: hidden, kapp.k14s.io/original: hidden}";
    let container = "{name: c, image: shown, command: [hidden], args: [hidden], env: [{name: MASTER_ADDR, value: hidden}], \
        envFrom: [{secretRef: {name: hidden}}], livenessProbe: {exec: {command: [hidden]}}, \
        lifecycle: {preStop: {exec: {command: [hidden]}}}, workingDir: /hidden}";
    let spec = format!(
        "spec: {{containers: [{container}], initContainers: [{container}], ephemeralContainers: [{container}], \
         imagePullSecrets: [{{name: hidden}}], volumes: [{{name: v, secret: {{secretName: hidden}}}}]}}"
    );
    let task = format!("{{name: boss, replicas: 1, template: {{metadata: {{{copies}}}, {spec}}}}}");
    let plugins = "plugins: {mpi: [--master, boss], ssh: [--ssh-private-key=hidden, --ssh-public-key, hidden]}";
    let volume = "spec: {csi: {driver: d, volumeHandle: h, volumeAttributes: {password: hidden}}}";
    let objects = [
        object("v1", "Pod", "p", copies, &format!("{spec}, status: {{message: hidden}}")),
        job("j", "kubectl.kubernetes.io/last-applied-configuration: hidden", &[task], plugins),
        node("n1", 1, copies),
        object("v1", "PersistentVolume", "v", "", volume),
        object(
            "storage.k8s.io/v1",
            "StorageClass",
            "s",
            "",
            "provisioner: d, parameters: {key: hidden}",
        ),
    ];
    let file = saved(&stream(&objects), Conf::BUILTIN);
    let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
    assert!(text.contains("shown") && !text.contains("hidden"), "{text}");
    assert_eq!(open(path(&file)).jobs.len(), 1);
}

#[test]
fn manifests_add_to_a_snapshot_and_replace_its_objects_and_conf() {
    let cluster = [node("n1", 1, ""), pod("old", 1, "scoria.sh/run-for: soon", "nodeName: n1")];
    let file = saved(&stream(&cluster), "actions: enqueue, allocate\ntiers: []");
    let bound_at = |more: &[String]| {
        let input = [&[gang("new", 1, "", "")], more].concat();
        simulate_with(&input, &[path(&file)]).bound_at(["new-w-0"])[0]
    };
    assert_eq!(bound_at(&[]), None);
    assert_eq!(bound_at(&[node("n2", 1, "annotations: {scoria.sh/submit-at: 9s}")]), Some(9));
    assert_eq!(bound_at(&[node("n1", 2, "")]), Some(0));
    assert_eq!(bound_at(&[node("n1", 2, ""), conf("actions: enqueue\ntiers: []")]), None);

    let said = scoria(&["explain", "old", path(&file)], &[]).success();
    assert_mentions(&said, &["came with its node, n1"]);
}

#[test]
fn an_assumed_run_time_says_when_a_new_job_would_start() {
    let running = |name, scheduler| {
        let spec = pod_spec(1, &format!("nodeName: n1, schedulerName: {scheduler}"));
        let status = "status: {phase: Running, startTime: '2026-01-01T09:00:00Z'}";
        object("v1", "Pod", name, "", &format!("{spec}, {status}"))
    };
    let node = node("n1", 2, "creationTimestamp: '2026-01-01T10:00:00Z'");
    let cluster = [node, running("own", "volcano"), running("service", "another")];
    let file =
        saved(&stream(&cluster), "actions: enqueue, allocate\ntiers: [{plugins: [{name: gang}]}]");
    let jobs =
        [gang("a", 1, "scoria.sh/run-for: 1s", ""), gang("b", 1, "", ""), gang("c", 2, "", "")];
    let report = simulate_with(&jobs, &[path(&file), "--run-for", "3h"]);
    assert_eq!(report.bound_at(["a-w-0", "b-w-0", "c-w-0"]), [Some(7200), Some(7201), None]);
}

#[test]
fn an_object_that_only_an_older_release_took_is_left_out_with_a_warning() {
    let file = resealed(patched(fs::read(FORMAT_1).unwrap(), r#""mpi""#, r#""old""#));
    let outcome =
        scoria(&["explain", "train", path(&file), "--conf", "c"], &[("c", Conf::BUILTIN)]);
    assert_mentions(&outcome.stderr, &["Job ml/tune", "it is left out"]);
    outcome.success();
}

#[test]
fn a_saved_conf_that_is_refused_can_be_replaced() {
    let file = saved(&node("n1", 1, ""), "actions: teleport");
    scoria(&["simulate", path(&file)], &[]).assert_bad_input(&["teleport", "--conf"]);
    scoria(&["simulate", path(&file), "--conf", "c"], &[("c", Conf::BUILTIN)]).success();
}

#[test]
fn a_cut_altered_or_newer_file_is_refused() {
    let (whole, file) = (fs::read(FORMAT_1).unwrap(), NamedTempFile::new().unwrap());
    let refusal = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        files::read(&[PathBuf::from(file.path())]).err().expect("a refusal").to_string()
    };
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    for at in (1..40).chain((40..whole.len()).step_by(97)) {
        assert_mentions(&refusal(&whole[..at]), &["cut short"]);
        let said = refusal(&with(at, !whole[at]));
        assert!(at < 20 || said.contains("altered"), "{said}");
    }
    assert_mentions(&refusal(&[&whole[..], b"\n"].concat()), &["altered"]);
    assert_mentions(&refusal(&with(8, 2)), &["format 2", "newer Scoria"]);
    assert_mentions(&refusal(&with(16, 1)), &["limit of 2 GiB"]);

    scoria(&["simulate", FORMAT_1, FORMAT_1], &[]).assert_bad_input(&["a second snapshot"]);
    let piped = binary().args(["simulate", "-"]).stdin(fs::File::open(FORMAT_1).unwrap()).output();
    assert_mentions(&String::from_utf8(piped.unwrap().stderr).unwrap(), &["not through a pipe"]);
}

#[test]
fn damage_that_the_checksum_does_not_show_causes_no_panic() {
    let whole = fs::read(FORMAT_1).unwrap();
    // The tables and rows come last.
    let refused = (whole.len() - 400..whole.len()).filter(|&at| {
        let mut bytes = whole.clone();
        bytes[at] = bytes[at].wrapping_add(100);
        files::read(&[resealed(bytes).path().into()]).is_err()
    });
    assert!(refused.count() > 100);
}
