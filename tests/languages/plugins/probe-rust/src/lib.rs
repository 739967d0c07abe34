//! Uses every family that the host calls. Each language's probe behaves exactly as this one.

use scoria_sdk::*;

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Probe {
    closed_label: String,
    weight: Option<f64>,
}

fn number(text: Option<&str>) -> f64 {
    text.and_then(|text| text.parse().ok()).unwrap_or(0.0)
}

impl Plugin for Probe {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        setup.note(format!("closes by {}", self.closed_label));
        if self.weight() < 0.0 { Err("argument `weight` is negative".into()) } else { Ok(()) }
    }
}

impl Order for Probe {
    fn job_key(&self, job: &Job) -> Key {
        vec![0.0, number(job.annotation("rank"))]
    }
}

impl Admit for Probe {
    fn valid(&self, job: &Job) -> Vote {
        if job.label("banned") != Some("true") {
            return Vote::Abstain;
        }
        let (namespace, name, queue) = (job.namespace(), job.name(), job.queue());
        let counts = format!("{} {}", job.min_member(), job.members().pending);
        let (cpu, team) = (job.pending().get("cpu"), queue.label("team").unwrap_or_default());
        let (queue, weight) = (queue.name(), queue.weight());
        let message = format!("{namespace} {name} {counts} {cpu} {queue} {weight} {team}");
        Vote::Reject(Refusal::new("Banned", message))
    }

    fn allocatable(&self, _job: &Job, ask: &Resources) -> Vote {
        let too_large = ask.get("example.com/licence") > 2.0;
        if too_large { Vote::Reject(Refusal::new("TooLarge", "too large")) } else { Vote::Abstain }
    }
}

impl Gang for Probe {
    fn shortfall(&self, job: &Job) -> Need {
        let least = number(job.annotation("at-least")) as u32;
        Need { members: least.saturating_sub(job.members().ready), roles: Vec::new() }
    }
}

impl Filter for Probe {
    fn filter(&self, pod: &Pod, node: Node) -> Verdict {
        assert!(pod.label("crash") != Some("true"), "boom");
        if node.label(&self.closed_label) != Some("true") {
            return Ok(());
        }
        let (name, why) = (node.name(), node.annotation("why").unwrap_or_default());
        let (free, taint, cordoned) = (node.free("cpu"), &node.taints()[0].key, node.is_cordoned());
        let of_pod = format!("{} {} {}", pod.namespace(), pod.request("cpu"), pod.queue().name());
        let (cordoned, ports) = (u8::from(cordoned), pod.host_ports().len());
        Err(format!("{name} {why} {free} {taint} {cordoned} {of_pod} {ports}").into())
    }
}

impl Score for Probe {
    fn score(&self, _pod: &Pod, node: Node) -> f64 {
        let nodes: Vec<_> = node.all_nodes().collect();
        let at = nodes.iter().position(|other| other.row() == node.row()).unwrap_or_default();
        nodes[(at + 1) % nodes.len()].requested("cpu")
    }

    fn weight(&self) -> f64 {
        self.weight.unwrap_or(1.0)
    }
}

impl Evict for Probe {
    fn stance(&self, _eviction: &Eviction, pod: &Pod) -> Stance {
        let kept = pod.label("keep") == Some("true");
        if kept { Stance::Protect("it is kept".into()) } else { Stance::Offer }
    }
}

impl Hold for Probe {
    fn wants_hold(&self, _job: &Job, _history: History) -> Claim {
        Claim::Urgent
    }

    fn may_borrow(&self, _holder: &Job, _expected: Option<f64>, borrower: &Job) -> bool {
        borrower.label("borrows") == Some("true")
    }
}

export!(Probe: Order, Admit, Gang, Filter, Score, Evict, Hold);
