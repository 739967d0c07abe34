//! A cluster and a timed workload, in terms that owe nothing to the scheduler's types.

use crate::manifests::{self, HOSTNAME, group, plugins, submit_at, term};
use crate::support::{object, priority_class};

/// Cpus, GPUs and pods.
pub type Amounts = [u32; 3];

/// A node label that has domains. Racks do not nest in zones.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    Zone,
    Rack,
    Host,
}

/// One version of a node.
#[derive(Clone, Debug)]
pub struct Shape {
    pub at: u32,
    /// When the node is removed, if that comes before its next version.
    pub until: Option<u32>,
    pub allocatable: Amounts,
    pub zone: Option<usize>,
    pub rack: usize,
    pub ssd: bool,
    pub tainted: bool,
    pub cordoned: bool,
}

/// Names the pods whose label `app` has this value, in the domains of a key.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub app: usize,
    pub key: Key,
}

#[derive(Clone, Debug, Default)]
pub struct Template {
    pub request: Amounts,
    pub app: usize,
    pub needs_ssd: bool,
    pub tolerant: bool,
    pub host_port: bool,
    pub affinity: Vec<Rule>,
    pub anti_affinity: Vec<Rule>,
    /// With the greatest skew. No key comes twice.
    pub spread: Vec<(Rule, u32)>,
    /// These three only score.
    pub likes: Vec<Rule>,
    pub dislikes: Vec<Rule>,
    pub soft_spread: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Member {
        job: usize,
        role: usize,
    },
    /// Another scheduler has put it on this node.
    Resident {
        node: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub name: String,
    pub origin: Origin,
    pub template: Template,
    pub at: u32,
    pub until: Option<u32>,
    pub run_for: Option<u32>,
    pub fails: bool,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub at: u32,
    pub queue: usize,
    pub priority: usize,
    pub min_member: u32,
    /// By role. Their sum is at most `min_member`.
    pub min_of_role: Vec<u32>,
    pub min_cpu: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Queue {
    pub weight: u32,
    pub priority: u32,
    /// Of cpus and of GPUs.
    pub capability: [Option<u32>; 2],
    pub guaranteed_cpu: u32,
}

#[derive(Clone, Debug)]
pub struct Case {
    /// Each node's versions, in order of time.
    pub nodes: Vec<Vec<Shape>>,
    pub queues: Vec<Queue>,
    pub jobs: Vec<Job>,
    pub pods: Vec<Pod>,
    /// With `proportion` and `overcommit`.
    pub has_quotas: bool,
    pub scorers: &'static str,
}

pub const PRIORITIES: usize = 3;

fn cues(at: u32, until: Option<u32>) -> String {
    submit_at(at) + &until.map(|time| format!(", scoria.sh/remove-at: {time}s")).unwrap_or_default()
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Entries for the cpus and GPUs that are given.
fn resources(amounts: [Option<u32>; 2]) -> String {
    let named = ["cpu", "nvidia.com/gpu"].into_iter().zip(amounts);
    list(named.filter_map(|(name, amount)| Some(format!("{name}: {}", amount?))))
}

impl Rule {
    fn yaml(self, fields: &str) -> String {
        let key = ["zone", "rack", HOSTNAME][self.key as usize];
        term(&format!("a{}", self.app), key, fields)
    }
}

fn affinity(kind: &str, required: &[Rule], preferred: &[Rule]) -> String {
    let required = list(required.iter().map(|rule| rule.yaml("")));
    let weighted = |rule: &Rule| format!("{{weight: 7, podAffinityTerm: {}}}", rule.yaml(""));
    let preferred = list(preferred.iter().map(weighted));
    let suffix = "DuringSchedulingIgnoredDuringExecution";
    format!("{kind}: {{required{suffix}: [{required}], preferred{suffix}: [{preferred}]}}")
}

impl Shape {
    fn yaml(&self, node: usize) -> String {
        let [cpu, gpu, pods] = self.allocatable;
        let offer = format!("cpu: {cpu}, nvidia.com/gpu: {gpu}, pods: {pods}, memory: 64Gi");
        manifests::Node::offering(&format!("n{node}"), &offer)
            .annotations(&cues(self.at, self.until))
            .labels(&format!("rack: r{}", self.rack))
            .labels(&list(self.zone.map(|zone| format!("zone: z{zone}"))))
            .labels(when(self.ssd, "disk: ssd"))
            .spec(when(self.tainted, "taints: [{key: reserved, effect: NoSchedule}]"))
            .spec(when(self.cordoned, "unschedulable: true"))
            .yaml()
    }
}

impl Pod {
    fn yaml(&self) -> String {
        let pod = match self.origin {
            Origin::Resident { node } => {
                manifests::Pod::resident(&self.name, 0, &format!("n{node}"))
            }
            Origin::Member { job, role } => manifests::Pod::new(&self.name, 0)
                .group(&format!("j{job}"))
                .role(&format!("r{role}")),
        };
        let own = &self.template;
        let hard = own.spread.iter().map(|&(rule, skew)| (rule, skew, "DoNotSchedule"));
        let soft = own.soft_spread.iter().map(|&rule| (rule, 1, "ScheduleAnyway"));
        let spread = hard.chain(soft).map(|(rule, skew, otherwise)| {
            rule.yaml(&format!("maxSkew: {skew}, whenUnsatisfiable: {otherwise}"))
        });
        let towards = affinity("podAffinity", &own.affinity, &own.likes);
        let away = affinity("podAntiAffinity", &own.anti_affinity, &own.dislikes);
        self.run_for
            .into_iter()
            .fold(pod, manifests::Pod::run_for)
            .annotations(&cues(self.at, self.until))
            .annotations(when(self.fails, "scoria.sh/exit-code: '1'"))
            .labels(&format!("app: a{}", own.app))
            .requests(&resources(
                [0, 1].map(|at| Some(own.request[at]).filter(|amount| *amount > 0)),
            ))
            .container(when(own.host_port, "ports: [{containerPort: 80, hostPort: 80}]"))
            .spec(when(own.needs_ssd, "nodeSelector: {disk: ssd}"))
            .spec(when(own.tolerant, "tolerations: [{key: reserved, operator: Exists}]"))
            .spec(&format!("affinity: {{{towards}, {away}}}"))
            .spec(&format!("topologySpreadConstraints: [{}]", list(spread)))
            .yaml()
    }
}

impl Job {
    fn yaml(&self, index: usize) -> String {
        let Self { at, queue, priority, min_member, min_of_role, min_cpu } = self;
        let roles =
            list(min_of_role.iter().enumerate().map(|(role, least)| format!("r{role}: {least}")));
        let spec = format!(
            "queue: q{queue}, priorityClassName: p{priority}, minMember: {min_member}, minTaskMember: {{{roles}}}, {}",
            list(min_cpu.map(|cpu| format!("minResources: {{cpu: {cpu}}}")))
        );
        group(&format!("j{index}"), &submit_at(*at), &spec)
    }
}

impl Queue {
    fn yaml(&self, index: usize) -> String {
        let Self { weight, priority, capability, guaranteed_cpu } = self;
        let spec = format!(
            "spec: {{weight: {weight}, priority: {priority}, capability: {{{}}}, \
             guarantee: {{resource: {{cpu: {guaranteed_cpu}}}}}}}",
            resources(*capability)
        );
        object("scheduling.volcano.sh/v1beta1", "Queue", &format!("q{index}"), "", &spec)
    }
}

impl Case {
    pub fn documents(&self) -> Vec<String> {
        let quotas = when(self.has_quotas, "{name: overcommit}, {name: proportion},");
        let always = "{name: priority}, {name: gang}, {name: drf}, {name: predicates},";
        let mut documents = vec![plugins(&format!("{always} {quotas} {}", self.scorers))];
        documents.extend((0..PRIORITIES).map(|at| priority_class(&format!("p{at}"), at as i32)));
        documents.extend(self.queues.iter().enumerate().map(|(at, queue)| queue.yaml(at)));
        for (node, versions) in self.nodes.iter().enumerate() {
            documents.extend(versions.iter().map(|shape| shape.yaml(node)));
        }
        documents.extend(self.jobs.iter().enumerate().map(|(at, job)| job.yaml(at)));
        documents.extend(self.pods.iter().map(Pod::yaml));
        documents
    }
}
