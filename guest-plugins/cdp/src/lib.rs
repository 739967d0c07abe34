//! Keeps a pod from eviction until it has run for its cooldown time.

use scoria_sdk::{Evict, Eviction, Plugin, Pod, Purpose, Seconds, Stance, cluster};

const COOLDOWN: &str = "volcano.sh/cooldown-time";

#[derive(serde::Deserialize)]
struct Cooldown;

impl Plugin for Cooldown {}

impl Evict for Cooldown {
    fn offers(&self, _purpose: Purpose) -> bool {
        false
    }

    fn stance(&self, _eviction: &Eviction, candidate: &Pod) -> Stance {
        if let Some(written) = candidate.label(COOLDOWN).or_else(|| candidate.annotation(COOLDOWN))
            && let Ok(Seconds(cooldown)) = written.parse()
            && candidate.started().is_some_and(|start| !cluster::has_reached(start + cooldown))
        {
            Stance::Protect(format!("it has not yet run for its cooldown time of {written}"))
        } else {
            Stance::Abstain
        }
    }
}

scoria_sdk::export!(Cooldown: Evict);

#[cfg(test)]
mod tests;
