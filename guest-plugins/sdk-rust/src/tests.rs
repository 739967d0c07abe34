use serde::Deserialize;

use crate::bindings::base::exports::scoria::plugin::lifecycle::{Guest as _, Settings};
use crate::bindings::{admit::wit::Guest as _, gang::wit::Guest as _, order::wit::Guest as _};
use crate::export::Exports;
use crate::testing::{GI, Harness, TestNode, TestPod};
use crate::*;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Probe {
    flag: Flag,
    weight: Option<Weight>,
    tiers: Vec<Tier>,
    #[serde(skip)]
    cache: NodeCache<String, usize>,
}

#[derive(Deserialize)]
struct Tier {
    price: f64,
}

impl Plugin for Probe {}

impl Filter for Probe {
    fn checks(&self) -> Vec<Check<Self>> {
        vec![
            Check::new("zone", |_, pod, nodes| {
                Verdicts::each(nodes, |node| {
                    if node.label("zone") == pod.label("zone") { Ok(()) } else { Err("no".into()) }
                })
            }),
            Check::new("name", |_, _, nodes| {
                Verdicts::each(nodes, |node| Err(node.name().to_owned().into()))
            }),
        ]
    }
}

impl Score for Probe {
    fn terms(&self) -> Vec<Term<Self>> {
        fn term(name: &str, run: fn(&Probe, &Pod, &Nodes) -> Scores) -> Term<Probe> {
            Term::new(name, 1.0, Scale::Raw, run)
        }
        vec![
            term("used", |_, _, nodes| {
                Scores::same(0.0).update(nodes, |_, node| node.requested("cpu"))
            }),
            term("others", |_, _, nodes| {
                Scores::same(0.0).update(nodes, |_, node| node.all_nodes().len() as f64)
            }),
            term("doubled", |_, _, nodes| {
                let doubled =
                    nodes.derived("doubled", [nodes.requested("cpu")], |[used]| used * 2.0);
                let scores =
                    Scores::same(1.0)
                        .update_columns(nodes, [doubled], |sum, [doubled]| sum + doubled);
                scores.update(nodes, |sum, _| sum * 10.0)
            }),
            term("cached", |this, pod, nodes| {
                let key = pod.label("wants").unwrap_or_default().to_owned();
                let count = this.cache.get(nodes, key, |key| {
                    nodes.all().filter(|node| node.label(key).is_some()).count()
                });
                Scores::same(*count as f64)
            }),
        ]
    }
}

impl Order for Probe {
    fn task_key(&self, _pod: &Pod) -> Key {
        self.tiers.iter().map(|tier| tier.price).collect()
    }
}

impl Admit for Probe {
    fn valid(&self, _job: &Job) -> Vote {
        Vote::Abstain
    }
}

impl Gang for Probe {}

export!(Probe: Order, Admit, Gang);

fn on_nodes(count: usize) -> Harness<Probe> {
    let harness = Harness::new("{}");
    for index in 0..count {
        harness.add(TestNode::new(&format!("n{index}")).label("zone", ["east", "west"][index % 2]));
    }
    harness.add(TestPod::new("p").label("zone", "west").label("wants", "zone"));
    harness
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let refusal = Harness::<Probe>::refusal_of;
    assert_eq!(refusal(r#"{"wieght": 1}"#), "unknown argument `wieght`");
    assert_eq!(refusal(r#"{"tiers": [{"prise": 1}]}"#), "unknown argument `tiers.0.prise`");
    assert_eq!(refusal(r#"{"tiers": [{}]}"#), "argument `tiers[0]`: missing field `price`");
    assert_eq!(
        refusal(r#"{"flag": "yes"}"#),
        r#"argument `flag`: invalid value: string "yes", expected true or false"#
    );
    for weight in ["\"5\"", "5.5", "1000000001"] {
        let message = refusal(&format!(r#"{{"weight": {weight}}}"#));
        assert!(
            message.starts_with("argument `weight`") && message.contains("a whole number"),
            "{message}"
        );
    }
}

#[test]
fn a_required_argument_and_one_inside_an_option_are_named() {
    let missing = arguments::parse::<Tier>("{}").err();
    assert_eq!(missing.unwrap(), "missing argument `price`");
    let json = r#"{"tier": {"price": 1, "tax": 2}}"#;
    let unknown = arguments::parse::<std::collections::BTreeMap<String, Option<Tier>>>(json).err();
    assert_eq!(unknown.unwrap(), "unknown argument `tier.tax`");
}

#[test]
fn a_flag_may_be_a_string() {
    let probe: Probe = arguments::parse(r#"{"flag": "T", "weight": -3}"#).unwrap();
    assert_eq!((probe.flag, probe.weight), (Flag(true), Some(Weight(-3.0))));
}

#[test]
fn a_unit_struct_takes_no_arguments() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Bare;
    assert_eq!(arguments::parse("{}"), Ok(Bare));
    assert_eq!(arguments::parse::<Bare>(r#"{"x": 1}"#), Err("unknown argument `x`".into()));
}

#[test]
fn only_default_methods_answer_none() {
    type Exported = Exports<Probe>;
    let arguments = r#"{"tiers": [{"price": 4}, {"price": 5}]}"#.into();
    assert_eq!(
        Exported::configure(Settings { arguments, hierarchy: false }).unwrap().name,
        "scoria-sdk"
    );
    assert_eq!(Exported::job_keys(vec![0]), None);
    let keys = Exported::task_keys(vec![0, 1]).unwrap();
    assert_eq!((keys.lengths, keys.numbers), (vec![2, 2], vec![4.0, 5.0, 4.0, 5.0]));
    assert_eq!(Exported::enqueueable(0), None);
    assert_eq!(Exported::valid(0), Some(Vote::Abstain));
    assert_eq!(Exported::starving(0), None);
}

#[test]
fn a_call_reads_each_fact_once_and_only_the_guards_it_needs() {
    let harness = on_nodes(4);
    assert_eq!(
        harness.check("zone", "p").values,
        [Err("no".into()), Ok(()), Err("no".into()), Ok(())]
    );
    assert_eq!(
        harness.reads(),
        ["nodes.revision", "nodes.label", "nodes.label_values", "pods.label"]
    );
    harness.check("zone", "p");
    assert_eq!(harness.reads(), ["nodes.revision", "pods.label"]);
    harness.term("used", "p");
    harness.term("used", "p");
    assert_eq!(harness.reads(), ["nodes.usage_changes"]);
}

#[test]
fn an_edited_node_voids_the_mirror_and_the_caches() {
    let harness = on_nodes(2);
    assert_eq!(harness.term("cached", "p").values, [2.0; 2]);
    assert!(harness.check("zone", "p").values[1].is_ok());
    harness.add(TestNode::new("n1"));
    assert_eq!(harness.term("cached", "p").values, [1.0; 2]);
    assert!(harness.check("zone", "p").values[1].is_err());
}

#[test]
fn looking_at_other_nodes_widens_the_reach() {
    let harness = on_nodes(2);
    assert_eq!(harness.term("others", "p").reach, Reach::Everywhere);
    assert_eq!(harness.term("used", "p").reach, Reach::Local(0));
    // The second call finds the value in the cache, and still depends on every node.
    assert_eq!([(); 2].map(|()| harness.term("cached", "p").reach), [Reach::Everywhere; 2]);
}

#[test]
fn derived_columns_follow_placements_however_far_behind_they_are() {
    let harness = on_nodes(19);
    let mut expected = [10.0; 19];
    for placements in [0, 1, 3, 40] {
        for step in 0..placements {
            let node = (step * 7 + placements) % 19;
            harness.add(
                TestPod::new(&format!("p{placements}-{step}"))
                    .request("cpu", 1.0)
                    .on(&format!("n{node}")),
            );
            expected[node] += 20.0;
            harness.term("used", "p");
        }
        assert_eq!(
            harness.term_among("doubled", "p", &["n1", "n3", "n18"]).values,
            [1, 3, 18].map(|row| expected[row])
        );
        assert_eq!(harness.term("doubled", "p").values, expected);
    }
}

#[test]
fn reasons_that_do_not_fit_in_a_byte_still_refuse() {
    let verdicts = on_nodes(300).check("name", "p").values;
    assert_eq!(verdicts[252], Err("n252".into()));
    assert_eq!(verdicts[253..], vec![Err("node(s) were refused for other reasons".into()); 47]);
}

#[test]
fn amounts_are_written_as_people_write_them() {
    assert_eq!(Resource::CPU.describe(2500.0), "2.5 cpu");
    assert_eq!(Resource::MEMORY.describe(16.0 * GI), "16Gi memory");
    assert_eq!(Resource::MEMORY.quantity(0.0), "0");
    assert_eq!(Resource::named("ephemeral-storage").quantity(0.5 * GI), "512Mi");
    assert_eq!(Resource::named("nvidia.com/gpu").describe(8.0 / 3.0), "2.667 nvidia.com/gpu");
}
