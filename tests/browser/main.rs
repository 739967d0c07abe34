//! The HTML report, in a real browser.
//!
//! `PATH="$(tests/browser/chromium):$PATH" cargo test --release --test browser`

mod driver;

use std::fs;
use std::process::Command;

use driver::Browser;
use serde_json::{Value, json};
use tempfile::TempDir;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/clusters");

struct Page {
    browser: Browser,
    _folder: TempDir,
}

impl Page {
    /// The report of a command, run in a folder with these files.
    fn of(arguments: &[&str], files: &[(&str, String)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
        command.args(arguments).args(["--report", "report.html"]).current_dir(&folder);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut browser = Browser::start();
        browser.open(&folder.path().join("report.html"));
        Self { browser, _folder: folder }
    }

    /// `expression`, of each element `it` that a selector finds.
    #[track_caller]
    fn each(&mut self, selector: &str, expression: &str) -> Vec<Value> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.browser.evaluate(&format!("{all}.map(it => {expression})")))
            .unwrap()
    }

    #[track_caller]
    fn texts(&mut self, selector: &str) -> Vec<Value> {
        self.each(selector, "it.textContent")
    }

    #[track_caller]
    fn click(&mut self, section: &str, label: &str) {
        let click = format!("it.textContent.startsWith({}) && !it.click()", json!(label));
        assert!(self.each(&format!("{section} button"), &click).contains(&true.into()));
    }

    fn search(&mut self, section: &str, word: &str) {
        let typing = format!("(it.value = {}, it.dispatchEvent(new Event('input')))", json!(word));
        assert_eq!(self.each(&format!("{section} input"), &typing).len(), 1);
    }

    /// How many elements of the map a selector finds, once the map is in view.
    fn on_map(&mut self, selector: &str) -> usize {
        self.each("#map", "it.scrollIntoView()");
        self.each(&format!("#map .racks {selector}"), "0").len()
    }

    /// What the map says when each node is pointed at.
    fn tips(&mut self) -> Vec<Value> {
        self.on_map(".node");
        self.each("#map .node", "(it.dispatchEvent(new Event('pointerenter')), it.title)")
    }
}

fn node(name: &str, rack: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node",
           "metadata": {"name": name, "labels": {"example.com/rack": rack}},
           "status": {"allocatable": {"cpu": "8", "memory": "8Gi", "nvidia.com/gpu": "4", "pods": "110"}}})
}

fn pod(name: &str, gpus: u32, annotations: Value) -> Value {
    let container =
        json!({"name": "c", "resources": {"limits": {"cpu": "1", "nvidia.com/gpu": gpus}}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "annotations": annotations},
           "spec": {"schedulerName": "volcano", "containers": [container]}})
}

fn simulation(objects: impl IntoIterator<Item = Value>) -> Page {
    let text = Value::from_iter(objects).to_string();
    Page::of(&["simulate", "input.json"], &[("input.json", text)])
}

#[test]
fn the_example_shows_use_shares_jobs_devices_and_reasons() {
    let mut page = Page::of(&["simulate"], &[]);
    assert_eq!(page.each("#charts img", "it.naturalWidth"), [580; 3]);
    let legends = page.texts("#charts .legend span");
    for name in ["nvidia.com/gpu", "stranded GPUs", "research", "production", "waiting"] {
        assert!(legends.contains(&name.into()), "{name} in {legends:?}");
    }
    assert_eq!(page.texts("#timeline tbody tr").len(), 7);
    page.click("#timeline", "Longest wait");
    assert_eq!(page.texts("#timeline td:first-child")[0], "default/oversized");
    let reason = page.texts("#waiting tbody tr")[0].to_string();
    assert!(
        reason.contains("default/oversized") && reason.contains("Add a node with 16"),
        "{reason}"
    );

    assert_eq!([".node", "i", "i.free"].map(|part| page.on_map(part)), [6, 36, 2]);
    page.click("#map", "At the end");
    assert_eq!(page.on_map("i.free"), 34);
}

#[test]
fn a_comparison_shows_both_runs_and_what_changed() {
    let (cluster, conf) = (format!("{EXAMPLES}/gpu-cluster.yaml"), "actions: enqueue\ntiers: []");
    let mut page = Page::of(&["compare", &cluster, "--conf", "b.yaml"], &[("b.yaml", conf.into())]);
    assert_eq!(page.texts("#charts img").len(), 6);
    assert_eq!(page.texts("#changes td:nth-child(2)"), ["no longer starts"; 6]);
    assert_eq!(page.on_map("i.free"), 2);
    page.click("#map", "Run B");
    assert_eq!(page.on_map("i.free"), 36);
}

#[test]
fn long_lists_are_paged_and_searched() {
    let nodes = (0..300).map(|at| node(&format!("n{at}"), &format!("r{}", at / 10)));
    let pods = (0..45).map(|at| pod(&format!("p{at:02}"), 1, json!({})));
    let mut page = simulation(nodes.chain(pods));
    page.click("#timeline", "Next");
    page.click("#timeline", "Next");
    assert_eq!(page.texts("#timeline nav .note"), ["41 to 45 of 45"]);
    page.search("#timeline", "P07");
    assert_eq!(page.texts("#timeline td:first-child"), ["default/podgroup-p07"]);

    assert_eq!([".rack", ".name"].map(|part| page.on_map(part)), [30, 0]);
    page.search("#map", "r29");
    assert_eq!([".rack", ".name"].map(|part| page.on_map(part)), [1, 10]);
    page.search("#map", "p07");
    let tips = page.tips();
    assert!(tips.len() == 1 && tips[0].to_string().contains("default/podgroup-p07"), "{tips:?}");
}

#[test]
fn the_map_shows_domains_groups_health_and_who_has_which_device() {
    let devices = ["a", "b", "c", "d"].map(|id| json!({"id": id, "healthy": id != "b"}));
    let rings = [["a", "b"], ["c", "d"]].map(|ids| json!({"kind": "ring", "members": ids}));
    let pools = json!([{"resource": "nvidia.com/gpu", "devices": devices, "groups": rings}]);
    let mut pooled = node("n1", "unused");
    pooled["metadata"]["annotations"] = json!({"scoria.sh/device-pools": pools.to_string()});
    let member = json!({"type": "Node", "selector": {"exactMatch": {"name": "n1"}}});
    let leaf = json!({"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode",
                      "metadata": {"name": "leaf-7"}, "spec": {"tier": 1, "members": [member]}});
    let held = json!([{"resource": "nvidia.com/gpu", "devices": ["d"]}]);
    let mut holder = pod("p", 1, json!({"scoria.sh/devices": held.to_string()}));
    holder["spec"]["nodeName"] = "n1".into();
    let mut page = simulation([pooled, leaf, holder]);
    assert_eq!([".group", "i.unhealthy", "i.free"].map(|part| page.on_map(part)), [2, 1, 2]);
    assert_eq!(page.texts("#map h4"), ["leaf-7"]);
    let tips = page.tips();
    let devices = "a: free\nb: free (unhealthy)\nc: free\nd: default/podgroup-p";
    assert!(tips[0].as_str().unwrap().ends_with(devices), "{tips:?}");
}

#[test]
fn names_and_messages_stay_text() {
    let markup =
        r#"</script><!--<script>document.title='x'</script><img src=x onerror="a()">&amp;"#;
    let name = "<u>&lt;<u>";
    let lost = pod("lost", 1, json!({"scheduling.volcano.sh/queue-name": markup}));
    let mut page = simulation([node(name, markup), pod(name, 1, json!({})), lost]);
    page.on_map(".node");
    assert_eq!(
        (page.texts("#map h4"), page.texts("#map .name")),
        (vec![markup.into()], vec![name.into()])
    );
    assert!(page.texts("#timeline td").contains(&format!("default/podgroup-{name}").into()));
    assert!(page.texts("#waiting td")[2].as_str().unwrap().contains("<img src=x"));
    assert_eq!(page.texts("main u, main img, main script"), [""; 0]);
    assert_eq!(page.browser.evaluate("document.title"), "Scoria report");
}

#[test]
fn an_empty_input_still_gives_a_page() {
    let mut page = Page::of(&["simulate", "input.yaml"], &[("input.yaml", String::new())]);
    assert_eq!(page.texts("#timeline p"), ["There are no jobs."]);
}
