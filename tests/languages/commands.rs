//! `scoria plugin new`, `build`, `check` and `bench`. C is the quickest to build and to compile.

use std::sync::Arc;

use crate::support::*;

fn desk_with(built: &Arc<Built>) -> Desk {
    let desk = Desk::new();
    desk.write("p.wasm", &built.wasm);
    desk
}

#[test]
fn new_overwrites_nothing_and_needs_a_usable_name() {
    let desk = Desk::new();
    desk.write("mine/plugin.c", "// mine");
    desk.scoria(&["plugin", "new", "mine", "--lang", "c"]).assert(2, &["mine", "not empty"]);
    desk.scoria(&["plugin", "new", "42", "--lang", "c"]).assert(2, &["start with a letter"]);
    desk.scoria(&["plugin", "new", "a/My Plugin", "--lang", "go"]).assert(0, &["my-plugin"]);
    desk.scoria(&["plugin", "new", "sla", "--lang", "go"]).assert(0, &["the stock plugin sla"]);
}

#[test]
fn build_says_what_is_wrong_with_a_folder() {
    let desk = Desk::new();
    let build = |words| desk.scoria(&["plugin", "build"]).assert(2, words);
    build(&["plugin.py", "scoria plugin new"]);
    desk.write("plugin.c", "#include <scoria.h>\n");
    build(&["has no hook"]);
    desk.write("plugin.c", "#include <scoria.h>\ndouble scoria_scroe(void) { return 0; }\n");
    build(&["plugin.c:2", "scoria_scroe", "did not build"]);
    desk.write("go.mod", "");
    build(&["unclear", "go.mod, plugin.c"]);
}

for_each_language!(build_names_a_missing_tool);

fn build_names_a_missing_tool(language: &str) {
    let desk = Desk::new();
    desk.scoria(&["plugin", "new", "p", "--lang", language]).assert(0, &[]);
    let mut build = desk.command(&["plugin", "build", "p"]);
    build.env("PATH", desk.path("nothing")).env("XDG_CACHE_HOME", desk.path("cache"));
    Outcome::of(&mut build).assert(1, &["this needs", "brew install"]);
}

#[test]
fn check_lists_the_hooks_of_a_plugin_that_passes() {
    let outcome = desk_with(&Built::scaffold("c")).scoria(&["plugin", "check", "p.wasm"]);
    outcome.assert(0, &["  filter ", "  score ", "The plugin passes."]);
    assert!(!outcome.printed.contains("admit"));
}

#[test]
fn check_takes_arguments_from_a_flag_or_a_conf() {
    let desk = desk_with(&Built::fixture("probe", "c"));
    let check = |flags: &[&str]| desk.scoria(&[&["plugin", "check", "p.wasm"], flags].concat());
    check(&[]).assert(2, &["missing argument `closedLabel`", "--arguments"]);
    check(&["--arguments", "[1]"]).assert(2, &["--arguments", "expected a YAML or JSON map"]);
    check(&["--arguments", "{closedLabel: a}"]).assert(0, &["note: closes by a"]);
    desk.write(
        "conf.yaml",
        "actions: allocate\ntiers: [{plugins: [{name: gang}, {name: mine, arguments: {closedLabel: a, x: 1}}]}]",
    );
    check(&["--conf", "conf.yaml"]).assert(2, &["\"mine\"", "unknown argument `x`"]);
    check(&["--conf", "conf.yaml", "--name", "other"]).assert(2, &["no plugin \"other\""]);
}

#[test]
fn check_shows_a_fault_on_the_users_own_cluster() {
    let desk = desk_with(&Built::fixture("probe", "c"));
    desk.write(
        "own.yaml",
        "{apiVersion: v1, kind: Node, metadata: {name: n}, status: {allocatable: {cpu: '1', pods: '1'}}}\n---\n\
         {apiVersion: v1, kind: Pod, metadata: {name: p, labels: {crash: 'true'}}, \
          spec: {schedulerName: volcano, containers: [{name: main}]}}",
    );
    desk.scoria(&["plugin", "check", "p.wasm", "own.yaml", "--arguments", "closedLabel: a"])
        .assert(2, &["filter: boom, at plugin.c:", "p.wasm fails: it has 1 fault"]);
}

#[test]
fn check_catches_a_false_claim() {
    let desk = desk_with(&Built::fixture("liar", "c"));
    desk.scoria(&["plugin", "check", "p.wasm"])
        .assert(2, &["when answers are reused", "false claim"]);
    desk.scoria(&["plugin", "check", "p.wasm", "--arguments", "honest: true"])
        .assert(0, &["passes"]);
}

#[test]
fn check_refuses_what_is_no_component() {
    let desk = Desk::new();
    desk.write("plugin.wasm", "text");
    for path in [&["plugin.wasm"][..], &["."], &[]] {
        desk.scoria(&[&["plugin", "check"], path].concat()).assert(2, &["not WebAssembly"]);
    }
}

#[test]
fn bench_compares_rates_and_times_each_hook() {
    desk_with(&Built::scaffold("c"))
        .scoria(&["plugin", "bench", "p.wasm", "--gangs", "2", "--runs", "1"])
        .assert(0, &["with it             200 pods placed", "% of the rate", "  score   2"]);
}

#[test]
fn bench_says_when_the_plugin_keeps_pods_waiting() {
    desk_with(&Built::example("gpu-nodes", "c"))
        .scoria(&["plugin", "bench", "p.wasm", "--gangs", "2", "--runs", "1"])
        .assert(0, &["100 pods placed", "different numbers of pods"]);
}
