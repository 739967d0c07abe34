use std::fs;
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::ingest::conf::Action;

const CONFIG_MAP: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: conf, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: allocate
";

fn objects(text: &str) -> Vec<Object> {
    read_text("f", text).unwrap().objects
}

fn names(objects: &[Object]) -> Vec<&str> {
    objects.iter().map(|object| object.meta().name.as_str()).collect()
}

fn refusal(text: &str) -> String {
    read_text("f", text).err().expect("a refusal").to_string()
}

fn node(name: &str) -> String {
    format!("apiVersion: v1\nkind: Node\nmetadata:\n  name: {name}\n")
}

fn job(replicas: u32, template_annotations: &str) -> String {
    format!(
        "apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\nmetadata: {{name: j}}\nspec:\n  tasks:
  - replicas: {replicas}
    template:
      metadata: {{annotations: {{{template_annotations}}}}}
      spec: {{containers: [{{name: c, image: i}}]}}\n"
    )
}

fn as_item(document: &str, indentation: &str) -> String {
    format!("{indentation}- {}\n", document.trim_end().replace('\n', &format!("\n{indentation}  ")))
}

#[test]
fn every_layout_gives_the_same_objects() {
    let (a, b) = (node("a"), node("b"));
    let expected = objects(&format!("{a}---\n{b}"));
    assert_eq!(names(&expected), ["a", "b"]);
    let items = |indentation| as_item(&a, indentation) + "\n# next\n" + &as_item(&b, indentation);
    let [ja, jb] =
        ["a", "b"].map(|n| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": n}}));
    let bare = r#"[{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]"#;
    let layouts = [
        format!("# start\n---\n---\n{a}--- # b\n\n{b}---\n# end\n---"),
        format!("%YAML 1.1\n---\n{a}...\n{b}"),
        format!("\u{feff}{a}\u{feff}---\n{b}").replace('\n', "\r\n"),
        format!("# start\n{a}---\n{b}").replace('\n', "\r"),
        format!("apiVersion: v1\nitems:\n{}kind: List\nmetadata: {{}}\n", items("")),
        format!("apiVersion: v1\nkind: List\nitems: # all\n{}", items("    ")),
        items(""),
        "apiVersion: v1\nitems:\n- metadata: {name: a}\n- {\n metadata: {name: b}\n}\nkind: NodeList"
            .into(),
        format!("{{apiVersion: v1, kind: NodeList, items: {bare}}}"),
        format!("{ja}{jb}"),
        format!("{ja:#}\n---\n{jb:#}\n"),
        format!("{ja}\n---\n{b}---\n[]\n---\n{{\"kind\": \"List\", \"items\": null}}"),
        format!("{:#}", json!([ja, jb])),
        format!(r#"{{"apiVersion": "v1", "items": [{ja:#}, {jb}], "kind": "List"}}"#),
        format!(r#"{{"kind": "NodeList", "apiVersion": "v1", "items": {bare}}}"#),
        format!(r#"{{"apiVersion": "v1", "items" : {bare}, "kind": "NodeList"}}"#),
    ];
    for layout in layouts {
        assert_eq!(objects(&layout), expected, "{layout}");
    }
}

#[test]
fn large_lists_keep_their_order_and_text_and_share_specs() {
    let note = "} ] \\\" \n- x\n---\n  \"items\": [ é\\".repeat(7);
    let pod = |index: usize| {
        json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": "i"}]},
               "metadata": {"name": format!("p{index}"), "annotations": {"note": note},
                            "managedFields": [{"fieldsV1": {"k:{\"a\":[1]}": {}}}]}})
    };
    let list = json!({"items": (0..1500).map(pod).collect::<Value>(), "kind": "List"});
    for text in [format!("{list:#}"), serde_saphyr::to_string(&list).unwrap()] {
        let objects = objects(&text);
        assert_eq!(objects.len(), 1500);
        for (index, object) in objects.iter().enumerate() {
            let (Object::Pod(first), Object::Pod(pod)) = (&objects[0], object) else { panic!() };
            assert_eq!(pod.meta.name, format!("p{index}"));
            assert_eq!(pod.meta.annotations.get("note"), Some(&*note));
            assert!(Arc::ptr_eq(&pod.spec, &first.spec));
        }
    }
}

#[test]
fn unquoted_scalars_keep_their_spelling() {
    let text =
        node("123") + "  labels: {a: 1.10, b: 010, c: True, d: no, e: 1e3, f: -7, g: , 8: x}";
    let objects = objects(&text);
    let labels = objects[0].meta().labels.iter().map(|(key, value)| format!("{key}={value}"));
    assert_eq!(labels.collect::<Vec<_>>().join(" "), "8=x a=1.10 b=010 c=True d=no e=1e3 f=-7 g=");
    assert_eq!(names(&objects), ["123"]);
}

#[test]
fn anchors_and_merge_keys_reach_across_items() {
    let objects = objects(
        "common: &common {zone: a, tier: low}
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: {name: a, labels: &own {zone: b, rack: &rack r1}}
- <<: *node
  metadata:
    name: b
    labels: {tier: high, <<: [*own, *common], row: *rack}
",
    );
    let labels: Vec<_> = objects[1].meta().labels.iter().collect();
    assert_eq!(labels, [("rack", "r1"), ("row", "r1"), ("tier", "high"), ("zone", "b")]);
}

#[test]
fn other_kinds_and_groups_are_counted() {
    let others = [
        "{apiVersion: batch/v1, kind: Job}",
        "{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup}",
        "{apiVersion: v1, kind: Service}",
        "{apiVersion: v1, kind: Service}",
        "{apiVersion: v1, kind: ConfigMap, data: {a: b}}",
        "{apiVersion: example.com/v1, kind: AccessList}",
        "actions: allocate",
        &job(3, ""),
    ];
    let input = read_text("f", &others.join("\n---\n")).unwrap();
    let expected = json!({
        "Job (batch/v1)": 1, "PodGroup (scheduling.x-k8s.io/v1alpha1)": 1, "Service": 2,
        "ConfigMap": 1, "AccessList": 1, "scheduler conf (pass it with --conf)": 1,
    });
    assert_eq!(json!(input.skipped), expected);
    assert_eq!(input.jobs[0].pod_count(), 3);
}

#[test]
fn errors_name_the_file_line_object_and_field() {
    let a = node("a");
    let cases = [
        (
            format!("{a}---\n# b\n{}status: {{capacity: {{cpu: 1K}}}}", node("b")),
            "f:7: Node b: status.capacity.cpu: \"1K\" is not a quantity such as 2, 500m, 1.5G or 16Gi",
        ),
        (
            format!(
                "items:\n{}- {{apiVersion: v1, kind: Pod, metadata: {{name: p}}}}",
                as_item(&a, "")
            ),
            "f:6: Pod default/p: spec.containers: must have at least one container",
        ),
        (
            format!("{a}  annotations: {{scoria.sh/submit-at: -5s}}"),
            "f:1: Node a: metadata.annotations.scoria.sh/submit-at: \"-5s\" is negative",
        ),
        (
            job(1, "scoria.sh/exit-code: one"),
            "f:1: Job default/j: spec.tasks[0].template.metadata.annotations.scoria.sh/exit-code: \
             \"one\" is not an integer",
        ),
        (
            node("\"a\\e[2J\""),
            "f:1: Node a\\u{1b}[2J: metadata.name: must be printable ASCII, without spaces or slashes",
        ),
        (format!("{a}  name: b"), "f:5: duplicate key \"name\""),
        (
            format!("{a}{a}"),
            "f:5: duplicate key \"apiVersion\"; is a `---` missing between two objects?",
        ),
        (
            format!("kind: List\nitems:\n{}kind: List", as_item(&a, "")),
            "f:7: duplicate key \"kind\"; is a `---` missing between two objects?",
        ),
        (node("{{ .Name }}"), "f:4: a key must be a string; is this an unrendered template?"),
        (
            format!("{}---\n{}", node("&n a"), node("*n")),
            "f:9: *n names no finished anchor in its document",
        ),
        ("a: &a [*a]".into(), "f:1: *a names no finished anchor in its document"),
        ("metadata: {name: a}".into(), "f:1: a: kind: is required"),
        ("items:\n- metadata: {name: a}\nkind: List".into(), "f:2: a: kind: is required"),
        ("kind: Node".into(), "f:1: Node: apiVersion: is required"),
        ("{apiVersion: v1, kind: node}".into(), "f:1: node: kind: must be spelt Node"),
        ("{\"kind\": \"A,\n}".into(), "f:1: invalid JSON: a string has no closing quote"),
        (
            "{\"metadata\": {\"managedFields\": [\n{},\n{}\n]\n,}}".into(),
            "f:5: invalid JSON: key must be a string",
        ),
        (
            "NAME STATUS ROLES AGE VERSION\nn1 Ready".into(),
            "f:1: \"NAME STATUS ROLES AGE VE\" starts no Kubernetes object; kubectl needs -o yaml",
        ),
        ("[{\"kind\": \"A\"},\n".into(), "f:2: the file ends in the middle of a list"),
        (
            "[{\"kind\": \"A\"},\n{\"kind\":\n  \"A\",}]".into(),
            "f:3: invalid JSON: key must be a string",
        ),
        (
            r#"{"apiVersion": "v1", "kind": "Node", "metadata": {"labels": {"a": "", "a": ""}}}"#
                .into(),
            "f:1: Node: metadata.labels: duplicate key \"a\"",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(refusal(&text), expected);
    }
    let tabs = refusal("items:\n- apiVersion: v1\n\tkind: Node\n");
    assert!(tabs.contains("invalid YAML") && tabs.contains("tab"), "{tabs}");
    let stray = format!("items:\n{}  stray: 1\n", as_item(&a, "  "));
    assert!(refusal(&stray).starts_with("f:6: invalid YAML"), "{}", refusal(&stray));
}

#[test]
fn input_past_a_limit_is_refused() {
    let too_deep = "f:1: nested deeper than the limit of 128 levels";
    assert_eq!(refusal(&format!("{{\"a\": {}", "[".repeat(100_000))), too_deep);
    assert_eq!(refusal(&"- ".repeat(100_000)), too_deep);
    assert_eq!(
        refusal(&"a".repeat(limits::PIECE_BYTES + 1)),
        "f:1: a document or list item is larger than the limit of 64 MiB"
    );
    assert_eq!(
        refusal(&vec![job(1_000_000, ""); 3].join("---\n")),
        "f:20: more than the limit of 2000000 pods, counting Jobs' replicas"
    );
}

#[test]
fn alias_bombs_are_refused_whole_or_in_parts() {
    let bomb = |levels: usize| {
        let level = |n: usize| format!("l{}: &l{0} [{}]\n", n + 1, format!("*l{n},").repeat(10));
        format!("kind: A\nl0: &l0 lol\n{}", (0..levels).map(level).collect::<String>())
    };
    assert!(read_text("f", &bomb(5)).is_ok());
    for text in [bomb(30), vec![bomb(5); 100].join("---\n")] {
        assert!(refusal(&text).ends_with("aliases expand past the limit on their size"));
    }
}

#[test]
fn the_conf_may_repeat_but_not_differ() {
    let input = read_text("f", &[CONFIG_MAP; 2].join("---\n")).unwrap();
    let (origin, conf) = input.conf.unwrap();
    assert_eq!(origin, "f:1: ConfigMap volcano-system/conf");
    assert_eq!(conf.actions, [Action::Allocate]);
    assert_eq!(
        refusal(&format!("{CONFIG_MAP}---\n{}", CONFIG_MAP.replace("allocate", "enqueue"))),
        format!("f:8: ConfigMap volcano-system/conf: a second conf, unlike that of {origin}")
    );
}

#[test]
fn a_conf_file_is_bare_or_a_config_map() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("conf");
    let conf = |text: &str| {
        fs::write(&path, text).unwrap();
        read_conf(&path).map(|conf| conf.actions).map_err(|error| error.problem.to_string())
    };
    assert_eq!(conf("\u{feff}---\r\nactions: backfill\r\n---\r\n"), Ok(vec![Action::Backfill]));
    assert_eq!(conf(&format!("{}---\n{CONFIG_MAP}", node("''"))), Ok(vec![Action::Allocate]));
    assert!(conf(&node("a")).unwrap_err().starts_with("there is no conf here"));
    assert_eq!(
        conf(&CONFIG_MAP.replace("actions", "tiers")).unwrap_err(),
        "data.volcano-scheduler.conf: actions: is required"
    );
    assert!(read_without_conf(&[path]).unwrap().conf.is_none());
}

#[cfg(unix)]
#[test]
fn folders_are_read_in_order_and_once() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    for name in ["b", ".git", "empty"] {
        fs::create_dir(at(name)).unwrap();
    }
    let utf16 = format!("\u{feff}{}", node("c"));
    fs::write(at("c.YML"), utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    for (path, name) in [("b/z.yaml", "b"), ("a.yaml", "a"), (".git/h.yaml", "h"), ("n.txt", "n")] {
        fs::write(at(path), node(name)).unwrap();
    }
    for (target, link) in [("", "b/loop"), ("a.yaml", "d.yaml"), ("gone", ".#a.yaml")] {
        symlink(at(target), at(link)).unwrap();
    }
    assert_eq!(names(&read(&[at(""), at("n.txt")]).unwrap().objects), ["a", "b", "c", "n"]);
    for path in ["empty", "missing.yaml"] {
        assert_eq!(read(&[at(path)]).err().unwrap().place, Place::file(at(path).display()));
    }
}
