//! Places pods on Ascend chips by ring and mesh, and jobs by super pod and switch.

mod blocks;
mod chips;
mod rule;
mod switches;

use std::collections::BTreeSet;

use rule::Rule;
use scoria_sdk::devices::{Ask, Choice, Offer};
use scoria_sdk::domains::Plan;
use scoria_sdk::{
    Admit, Devices, Domains, Job, Plugin, Pod, Reason, Refusal, Resource, Setup, Vote, hardware,
};

const RESOURCES: [&str; 4] =
    ["huawei.com/Ascend910", "huawei.com/npu", "huawei.com/Ascend310", "huawei.com/Ascend310P"];
const POLICY: &str = "huawei.com/schedule_policy";

#[derive(serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Ascend {
    /// The most nodes in one block.
    super_pod_size: u32,
    /// How many nodes of each super pod are used last, so that a failed one can be replaced.
    reserve_nodes: u32,
    nslb_version: switches::Version,
    /// Over how many shared switches a job's remainder may lie.
    shared_tor_num: u32,
    resource_level_config: blocks::Levels,
    #[serde(skip)]
    resources: Vec<Resource>,
}

impl Default for Ascend {
    fn default() -> Self {
        let (nslb_version, resource_level_config, resources) = Default::default();
        Self {
            super_pod_size: 48,
            reserve_nodes: 2,
            nslb_version,
            shared_tor_num: 2,
            resource_level_config,
            resources,
        }
    }
}

impl Plugin for Ascend {
    fn configure(&mut self, _: &mut Setup) -> Result<(), String> {
        self.resources = RESOURCES.map(Resource::named).into();
        match self.shared_tor_num {
            1 | 2 => Ok(()),
            _ => Err("argument `shared-tor-num`: it must be 1 or 2".into()),
        }
    }
}

/// A job's setting, which its PodGroup or else its pod may carry.
fn annotation<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.job().annotation(key).or_else(|| pod.annotation(key))
}

fn label<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.job().label(key).or_else(|| pod.label(key))
}

fn invalid(message: String, advice: &str) -> Refusal {
    Refusal::new("InvalidResourceRequest", message).advice(advice).until_eased(true)
}

/// The rule by which the job narrows each node's own. An error is a name that means nothing.
fn policy(pod: &Pod) -> Result<Option<Rule>, &str> {
    match annotation(pod, POLICY) {
        None | Some("multilevel" | "chip1-softShareDev") => Ok(None),
        Some(name) => Rule::named(name).map(Some).ok_or(name),
    }
}

fn is_in_super_pods(pod: &Pod) -> bool {
    let selects = |(key, value): &(String, String)| {
        key == "accelerator-type" && (value.ends_with("super-pod") || value.contains("SuperPod"))
    };
    annotation(pod, "sp-block").is_some()
        || annotation(pod, POLICY).is_some_and(|name| name.ends_with("-sp"))
        || pod.required_nodes().selector.iter().any(selects)
}

/// The counts that a pod may ask for on nodes of this rule.
fn legal_counts(pod: &Pod, rule: Rule, distributed: bool) -> impl Iterator<Item = u32> {
    let narrower = policy(pod).ok().flatten();
    let whole_nodes = distributed && rule.is_paired() && is_in_super_pods(pod);
    (1..=rule.chips).filter(move |count| {
        [rule].iter().chain(&narrower).all(|rule| rule.allows(*count, distributed))
            && (!whole_nodes || *count == rule.chips)
    })
}

/// Such as `1 to 8, 10, 12`.
fn in_words(counts: impl IntoIterator<Item = u32>) -> String {
    let counts: Vec<u32> = counts.into_iter().collect();
    let runs = counts.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{first} to {last}")],
        _ => run.iter().map(u32::to_string).collect(),
    });
    runs.reduce(|all, run| all + ", " + &run).unwrap_or_else(|| "none".into())
}

impl Ascend {
    /// The resource of which the job's pending pods ask for chips.
    fn chips_of(&self, job: &Job) -> Option<Resource> {
        self.resources.iter().copied().find(|resource| job.pending().get(*resource) > 0.0)
    }
}

impl Admit for Ascend {
    fn valid(&self, job: &Job) -> Vote {
        let Some(resource) = self.chips_of(job) else { return Vote::Abstain };
        let (members, mut seen) = (job.ranks(resource), BTreeSet::new());
        let rules: Option<Vec<Rule>> =
            hardware::profiles(resource).iter().map(|name| Rule::named(name)).collect();
        for pod in members.iter().filter(|member| member.pending).map(|member| member.pod()) {
            let count = pod.request(resource) as u32;
            if !seen.insert(count) {
                continue;
            }
            if let Err(name) = policy(&pod) {
                let message = format!("its {POLICY}, {name:?}, is not known");
                return Vote::Reject(invalid(
                    message,
                    "Name one such as chip8-node16, or leave it out.",
                ));
            }
            // A node that describes no layout may take any count.
            let Some(rules) = rules.as_ref().filter(|rules| !rules.is_empty()) else { continue };
            let legal = rules.iter().flat_map(|rule| legal_counts(&pod, *rule, members.len() > 1));
            let legal: BTreeSet<u32> = legal.collect();
            if !legal.contains(&count) {
                let (name, resource, legal) = (pod.name(), resource.name(), in_words(legal));
                let message = format!(
                    "pod {name} asks for {count} {resource}, which no node allows; the legal counts are {legal}"
                );
                return Vote::Reject(invalid(
                    message,
                    &format!("Ask for one of these numbers of chips: {legal}."),
                ));
            }
        }
        Vote::Abstain
    }
}

impl Devices for Ascend {
    fn handles(&self, _: &Pod, resource: Resource, _: &Ask) -> bool {
        self.resources.contains(&resource)
    }

    fn choose(&self, pod: &Pod, offer: &Offer) -> Result<Choice, Reason> {
        let Some(rule) = Rule::named(&offer.shape.profile) else {
            return offer.first_of(offer.pool.offered).map(|devices| Choice::new(devices, 0.0));
        };
        let Ask { count, distributed, .. } = *offer.ask;
        if legal_counts(pod, rule, distributed).all(|legal| legal != count) {
            let legal = in_words(legal_counts(pod, rule, distributed));
            return Err(format!("node(s) allowed only these numbers of chips: {legal}").into());
        }
        let on_one_card = || label(pod, "npu-310-strategy") == Some("card");
        let (devices, score) = chips::choose(rule, offer, on_one_card)?;
        Ok(Choice::new(devices, 100.0 * f64::from(score)))
    }
}

impl Domains for Ascend {
    fn arrange(&self, job: &Job, pods: &[Pod]) -> Plan {
        let Some(resource) = self.chips_of(job) else { return Plan::Anywhere };
        let Some(pod) = pods.iter().find(|pod| pod.request(resource) > 0.0) else {
            return Plan::Anywhere;
        };
        let ranks = || blocks::Ranks::new(job, resource, pod, pods);
        let plan = if is_in_super_pods(pod) {
            self.in_super_pods(&ranks())
        } else if let Some(sizes) = annotation(pod, "huawei.com/affinity-config") {
            self.in_levels(&ranks(), sizes)
        } else if let Some(schema) = label(pod, "tor-affinity").filter(|schema| *schema != "null") {
            self.under_switches(&ranks(), schema)
        } else {
            return Plan::Anywhere;
        };
        plan.map_or_else(Plan::Refuse, Plan::Arranged)
    }
}

scoria_sdk::export!(Ascend: Admit, Devices, Domains);
