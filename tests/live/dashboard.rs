//! The Grafana dashboard in `deploy/`.

use serde_json::Value;

use crate::harness::*;

const DASHBOARD: &str = include_str!("../../deploy/grafana/scoria.json");
/// The words in its queries that are PromQL's or Grafana's, and the labels that a scrape adds.
const OTHERS: &str = "sum max by and on rate histogram_quantile __rate_interval job instance";

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}

#[test]
fn each_query_names_only_metrics_and_labels_that_are_served() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 1).offer("nvidia.com/gpu", "1"));
    cluster.create_all(&[group("a", 1), pod("a-0", "a", 1).request("nvidia.com/gpu", "1")]);
    let scheduler = cluster.scheduler(&[]);
    cluster.assert_settled();
    let samples = wait_for("the bind is counted", || {
        let has = |samples: &[String], word| samples.iter().any(|sample| sample.contains(word));
        Some(scheduler.metrics()).filter(|own| has(own, "\"Bound\"") && has(own, "\"Bind\""))
    });

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets: Vec<_> = panels.iter().flat_map(|p| p["targets"].as_array().unwrap()).collect();
    assert!(!targets.is_empty());
    for target in targets {
        let query = target["expr"].as_str().unwrap();
        let own = words(query).filter(|word| !words(OTHERS).any(|other| other == *word));
        let (metrics, labels): (Vec<_>, Vec<_>) =
            own.partition(|word| query.contains(&format!("{word}{{")));
        let sample_of = |metric: &&str| {
            let found = samples.iter().find(|sample| words(sample).next() == Some(metric));
            found.unwrap_or_else(|| panic!("{metric} is not served: {query}"))
        };
        let found: Vec<_> = metrics.iter().map(sample_of).collect();
        for label in &labels {
            assert!(found[0].contains(&format!("{label}=\"")), "no label {label}: {query}");
        }
        for shown in target["legendFormat"].as_str().unwrap_or_default().split("{{").skip(1) {
            assert!(labels.contains(&words(shown).next().unwrap()), "{query} drops {shown}");
        }
    }
}
