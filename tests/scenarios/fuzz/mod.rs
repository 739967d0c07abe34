//! Fuzz targets for the parsers. Each must give a value or a message, and never panic.
//!
//! The run is short and seeded. For a longer one, set `SCORIA_FUZZ_SEEDS=FIRST..LAST`.

mod mutate;

use scoria_scheduler::actions::{Options, Scheduler};
use scoria_scheduler::delivery::Reference;
use scoria_scheduler::files;
use scoria_scheduler::ingest::conf::Conf;
use scoria_scheduler::ingest::duration;
use scoria_scheduler::ingest::manifest::parse_unshared;
use scoria_scheduler::ingest::objects::Kind;
use scoria_scheduler::sandbox::Library;
use scoria_scheduler::simulator::Simulation;

use mutate::fuzz;

const EXAMPLE: &str = include_str!("../../../examples/clusters/gpu-cluster.yaml");
const CONF: &str = include_str!("../../../host/src/ingest/conf/builtin.yaml");

const POD: &str = r#"{"apiVersion": "v1", "kind": "Pod",
  "metadata": {"name": "a", "labels": {"app": "a\u00e9"}, "managedFields": [{"fieldsV1": {"f:x": {}}}]},
  "spec": {"schedulerName": "volcano", "priority": 1, "overhead": {"cpu": "1e-1"},
    "containers": [{"ports": [{"hostPort": 80}], "resources": {"limits": {"cpu": "1.5", "memory": "2Gi"}}}],
    "tolerations": [{"key": "k", "operator": "Exists"}],
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
    "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
      {"topologyKey": "zone", "labelSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["a"]}]}}]}}}}"#;

const YAML_LIST: &str = "\
apiVersion: v1
items:
- &first
  apiVersion: v1
  kind: Node
  metadata: {name: n1, annotations: {note: \"a\\tb\"}}
  status:
    allocatable: {cpu: 4, memory: 1Gi, pods: 10} # a comment
- <<: *first
  metadata:
    name: n2
    managedFields:
    - manager: |
        two
        lines
kind: List
...
---
";

/// Says whether the text was accepted. What is accepted, and small, must also be simulated.
fn manifests(text: &str) -> bool {
    let input = match files::read_text("in.yaml", text) {
        Ok(input) => input,
        Err(error) => {
            assert!(error.to_string().starts_with("in.yaml"), "{error}");
            return false;
        }
    };
    if input.jobs.iter().flat_map(|job| &job.tasks).all(|task| task.replicas < 100) {
        let options = Options { fault_retries: Some(0), ..Options::default() };
        let scheduler = Scheduler::new(&Conf::builtin(), &Library::stock(), options).unwrap();
        if let Ok(mut simulation) = Simulation::new(scheduler, input.objects, input.jobs) {
            simulation.keep_job_reports();
            simulation.run(Some(jiff::SignedDuration::from_hours(24)), &mut |_| {});
            let faults = simulation.into_report().faults;
            assert!(faults.is_empty(), "{faults:?}");
        }
    }
    true
}

#[test]
fn yaml_files() {
    fuzz(&[EXAMPLE, YAML_LIST], manifests);
}

#[test]
fn json_files() {
    let list = format!(r#"{{"items": [{POD}], "kind": "List"}}"#);
    fuzz(&[POD, &list, &format!("[{POD}]\n{POD}")], manifests);
}

#[test]
fn objects_from_an_api_server() {
    fuzz(&[POD], |text| parse_unshared(Kind::Pod, text.as_bytes()).is_ok());
}

#[test]
fn confs() {
    let more = "configurations: [{name: gangpreempt, arguments: {allowWholeBundle: false}}]\n";
    fuzz(&[CONF, &format!("{CONF}{more}")], |text| Conf::parse(text).is_ok());
}

#[test]
fn durations() {
    fuzz(&["1h30m", "-0.5s", "250ms"], |text| duration::parse(text).is_ok());
}

#[test]
fn plugin_references_survive_being_written_and_read() {
    let digest = format!("sha256:{}", "0123456789abcdef".repeat(4));
    fuzz(&[&digest, &format!("oci://registry.example:5000/team/mine:v1@{digest}")], |text| {
        let Ok(reference) = text.parse::<Reference>() else { return false };
        assert_eq!(reference.to_string().parse::<Reference>().unwrap(), reference);
        true
    });
}
