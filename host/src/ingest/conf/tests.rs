use serde_json::json;

use super::*;

fn with_plugin(entry: &str) -> Result<Conf, ConfError> {
    Conf::parse(&format!("actions: allocate\ntiers:\n- plugins:\n  - {entry}\n"))
}

fn refusal(text: &str) -> String {
    Conf::parse(text).unwrap_err().to_string()
}

#[test]
fn the_builtin_conf_extends_the_charts() {
    let conf = Conf::builtin();
    assert_eq!(conf.actions, [Action::Enqueue, Action::Allocate, Action::Backfill]);
    let names = |tier: &[PluginEntry]| tier.iter().map(|p| &*p.name).collect::<Vec<_>>().join(" ");
    assert_eq!(names(&conf.tiers[0]), "priority gang conformance");
    assert_eq!(
        names(&conf.tiers[1]),
        "overcommit drf predicates proportion nodeorder binpack reserve \
         ascend deviceshare numa-aware defrag network-topology-aware"
    );
    assert_eq!(conf.tiers[0][1].disabled, [Flag::Preemptable]);
    assert!(conf.notes.is_empty());
}

#[test]
fn flags_and_arguments_are_yaml_1_1() {
    let conf = with_plugin(
        "{name: drf, enableJobOrder: no, enabledOverused: Off, enableHierarchy: yes, \
         enablePredicate: true, enableNodeOrder: null, enabledVictim: true, \
         arguments: {a: on, b: 5, c: '5', d: 1.5}}",
    );
    let conf = conf.unwrap();
    let plugin = &conf.tiers[0][0];
    assert_eq!(plugin.disabled, [Flag::JobOrder, Flag::Overused]);
    assert!(plugin.hierarchy);
    assert_eq!(json!(plugin.arguments), json!({"a": true, "b": 5, "c": "5", "d": 1.5}));
    assert!(conf.notes.is_empty());
}

#[test]
fn settings_without_effect_are_noted() {
    let conf = Conf::parse(
        "actions: ' allocate,allocate '
tiers: [{plugins: [{name: gang, enableBestNode: false, enabledVictim: false}]}]
configurations:
- {name: enqueue}
- {name: allocate, arguments: {predicateErrorCacheEnable: 'f'}}
- {name: gangreclaim, arguments: {maxDomains: 4}}
metrics: {type: prometheus, interval: 30s}",
    );
    let conf = conf.unwrap();
    assert_eq!(conf.actions, [Action::Allocate; 2]);
    let fields: Vec<_> = conf.notes.iter().filter_map(|note| note.split(' ').next()).collect();
    let expected = [
        "tiers[0].plugins[0].enabledVictim",
        "tiers[0].plugins[0].enableBestNode",
        "configurations[1].arguments.predicateErrorCacheEnable",
        "configurations[2].arguments.maxDomains",
        "metrics",
    ];
    assert_eq!(fields, expected);
}

#[test]
fn bad_actions_are_refused_by_name() {
    let cases = [
        ("", "actions: is required"),
        ("actions: [allocate]", "actions: must be one comma-separated string, not a list"),
        ("actions: allocate,", "actions: has an empty name; is there a comma too many?"),
        ("actions: alocate", "actions: unknown action \"alocate\"; did you mean allocate?"),
        ("action: allocate", "action: unknown key \"action\"; did you mean actions?"),
        (
            "actions: allocate, shuffle",
            "actions: shuffle is a Volcano action that this version does not support",
        ),
        (
            "actions: allocate\nconfigurations: [{name: preempt, arguments: \
             {minCandidateNodesAbsolute: '5'}}]",
            "configurations[0].arguments.minCandidateNodesAbsolute: must be an integer, not \"5\"",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(refusal(text), expected);
    }
}

#[test]
fn bad_plugin_entries_are_refused_by_field() {
    let cases = [
        ("gang", "[0]: must be a map, not \"gang\""),
        ("{enableJobOrder: true}", "[0].name: is required"),
        ("{name: a, arguments: [1]}", "[0].arguments: must be a map, not a list"),
        ("{name: a, enableJobOrder: 1}", "[0].enableJobOrder: must be true or false, not 1"),
        ("{name: a}\n  - {name: a}", "[1].name: \"a\" is listed twice"),
        (
            "{name: a, enableOverused: false}",
            "[0].enableOverused: unknown key \"enableOverused\"; did you mean enabledOverused?",
        ),
    ];
    for (entry, expected) in cases {
        let refusal = with_plugin(entry).unwrap_err().to_string();
        assert_eq!(refusal, format!("tiers[0].plugins{expected}"));
    }
}

#[test]
fn broken_yaml_is_refused_with_its_line() {
    let refusal = refusal("actions: allocate\nactions: enqueue\n");
    assert!(refusal.contains("duplicate") && refusal.contains("line 2"), "{refusal}");
}
