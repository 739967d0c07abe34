//! Which roles attract and repel each other.

use std::collections::BTreeMap;

use scoria_sdk::Job;

/// A job's annotations, with roles given by their places in its list of roles.
pub struct Relations<'a> {
    names: &'a [String],
    /// For both orders of a pair: 1 if it attracts, and −1 if it repels.
    pulls: BTreeMap<(usize, usize), i64>,
    /// The roles that have a relation, in the order in which they fill buckets.
    pub ranked: Vec<usize>,
}

impl<'a> Relations<'a> {
    /// `None` if the job states none, or if a list has a role twice or one that the job lacks.
    pub fn read(job: &'a Job) -> Option<Self> {
        let [affinity, anti_affinity, order] = ["affinity", "anti-affinity", "task-order"]
            .map(|name| job.annotation(&format!("volcano.sh/task-topology-{name}")).unwrap_or(""));
        if affinity.is_empty() && anti_affinity.is_empty() {
            return None;
        }
        let mut relations =
            Self { names: job.role_names(), pulls: BTreeMap::new(), ranked: Vec::new() };
        // Lower goes first: apart from itself, with another, with itself, apart from another.
        let mut classes = BTreeMap::new();
        for (lists, pull, [alone, among]) in [(affinity, 1, [2, 1]), (anti_affinity, -1, [0, 3])] {
            for list in lists.split(';') {
                let roles = relations.list(list)?;
                let class = if roles.len() == 1 { alone } else { among };
                for &role in &roles {
                    classes.entry(role).and_modify(|own| *own = class.min(*own)).or_insert(class);
                    let others = roles.iter().filter(|&&other| other != role || roles.len() == 1);
                    relations.pulls.extend(others.map(|&other| ((role, other), pull)));
                }
            }
        }
        let order = relations.list(order)?;
        relations.ranked = classes.keys().copied().collect();
        let place = |role: &usize| order.iter().position(|own| own == role).unwrap_or(order.len());
        relations.ranked.sort_by_key(|role| (place(role), classes[role]));
        Some(relations)
    }

    fn list(&self, text: &str) -> Option<Vec<usize>> {
        let mut roles = Vec::new();
        for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            roles.push(self.role(name).filter(|role| !roles.contains(role))?);
        }
        Some(roles)
    }

    pub fn role(&self, name: &str) -> Option<usize> {
        self.names.binary_search_by(|own| own.as_str().cmp(name)).ok()
    }

    pub fn pull(&self, role: usize, other: usize) -> i64 {
        self.pulls.get(&(role, other)).copied().unwrap_or(0)
    }
}
