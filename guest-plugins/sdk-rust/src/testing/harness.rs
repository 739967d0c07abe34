//! A plugin together with a cluster to run it on.

use std::cell::RefCell;
use std::rc::Rc;

use super::world::{self, TestObject, World, id_of};
use crate::bindings::filter::wit::Verdicts;
use crate::bindings::score::wit::Values;
use crate::plugin::Instance;
use crate::{
    Evict, Eviction, Filter, Job, Plugin, Pod, Purpose, Queue, Reach, Reason, Score, Stance,
    Verdict,
};

/// A configured plugin, and the cluster that it sees. The plugin lives on between calls, as in the host.
pub struct Harness<P> {
    instance: Instance<P>,
    notes: Vec<String>,
    world: Rc<RefCell<World>>,
}

/// What one check or term tells the host.
#[derive(Debug)]
pub struct Answer<T> {
    /// One for each node asked about.
    pub values: Vec<T>,
    /// The plugin gave one value for every node of the cluster.
    pub same: bool,
    /// How far a change reaches into the answer.
    pub reach: Reach,
}

impl<P: Plugin> Harness<P> {
    /// Configures the plugin from `arguments`, a JSON object, and panics if it refuses them.
    pub fn new(arguments: &str) -> Self {
        Self::configure(arguments, false)
            .unwrap_or_else(|error| panic!("the plugin refused its arguments: {error}"))
    }

    /// Configures the plugin from `arguments` and the flag `enableHierarchy`.
    pub fn configure(arguments: &str, hierarchy: bool) -> Result<Self, String> {
        let (instance, notes) = Instance::configure(arguments, hierarchy)?;
        Ok(Self { instance, notes, world: Rc::new(RefCell::new(World::new())) })
    }

    /// The message with which the plugin refuses `arguments`. It panics if they are accepted.
    pub fn refusal_of(arguments: &str) -> String {
        Self::configure(arguments, false).err().expect("the plugin accepted its arguments")
    }

    /// The plugin's notes on its arguments.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Adds an object to the cluster, or replaces the one of the same kind and name.
    pub fn add(&self, object: impl TestObject) -> &Self {
        object.add_to(&mut self.world.borrow_mut());
        self
    }

    /// Sets the cycle's time, in seconds since the Unix epoch. It starts at 0.
    pub fn set_time(&self, now: f64) {
        self.world.borrow_mut().now = now;
    }

    /// The imports that the last call used, in order, such as `pods.requests`. The host reuses an
    /// answer until one of them would give something else.
    pub fn reads(&self) -> Vec<&'static str> {
        self.world.borrow().reads.clone()
    }

    /// Calls a hook about a job, as in `harness.with_job("a", Mine::job_key)`.
    pub fn with_job<T>(&self, job: &str, hook: impl FnOnce(&P, &Job) -> T) -> T {
        self.with_jobs([job], |plugin, [job]| hook(plugin, job))
    }

    /// Calls a hook about several jobs.
    pub fn with_jobs<T, const N: usize>(
        &self,
        jobs: [&str; N],
        hook: impl FnOnce(&P, &[Job; N]) -> T,
    ) -> T {
        let jobs = jobs.map(|job| Job::new(self.job_id(job)));
        hook(self.begin_call(), &jobs)
    }

    /// Calls a hook about a queue.
    pub fn with_queue<T>(&self, queue: &str, hook: impl FnOnce(&P, &Queue) -> T) -> T {
        let queue = Queue::new(id_of(&self.world.borrow().queues, queue));
        hook(self.begin_call(), &queue)
    }

    /// Calls a hook about a pod.
    pub fn with_pod<T>(&self, pod: &str, hook: impl FnOnce(&P, &Pod) -> T) -> T {
        self.with_pods(&[pod], |plugin, pods| hook(plugin, &pods[0]))
    }

    /// Calls a hook about several pods.
    pub fn with_pods<T>(&self, pods: &[&str], hook: impl FnOnce(&P, &[Pod]) -> T) -> T {
        let pods: Vec<Pod> = pods.iter().map(|pod| Pod::new(self.pod_id(pod))).collect();
        hook(self.begin_call(), &pods)
    }

    fn begin_call(&self) -> &P {
        world::enter(&self.world);
        self.instance.begin_call()
    }

    fn job_id(&self, job: &str) -> u32 {
        id_of(&self.world.borrow().jobs, job)
    }

    fn pod_id(&self, pod: &str) -> u32 {
        id_of(&self.world.borrow().pods, pod)
    }

    fn every_node(&self) -> Vec<u32> {
        (0..self.world.borrow().nodes.len() as u32).collect()
    }
}

impl<P: Filter> Harness<P> {
    /// The names of the plugin's checks.
    pub fn checks(&self) -> Vec<String> {
        self.instance.check_names()
    }

    /// Runs one check on every node, in the order in which they were added.
    pub fn check(&self, check: &str, pod: &str) -> Answer<Verdict> {
        let check = self
            .checks()
            .iter()
            .position(|name| name == check)
            .expect("the plugin has no such check");
        let nodes = self.every_node();
        world::enter(&self.world);
        let answer = self.instance.run_check(check as u32, self.pod_id(pod), nodes.clone());
        let (codes, same) = match answer.verdicts {
            Verdicts::Same(code) => (vec![code; nodes.len()], true),
            Verdicts::Listed(codes) => (codes, false),
        };
        let verdict =
            |code: u8| match code.checked_sub(1).map(|index| &answer.reasons[usize::from(index)]) {
                None => Ok(()),
                Some(reason) => {
                    Err(Reason { text: reason.text.clone().into(), resolvable: reason.resolvable })
                }
            };
        Answer { values: codes.into_iter().map(verdict).collect(), same, reach: answer.reach }
    }

    /// Each node's first refusal over all checks, in the order in which the nodes were added.
    pub fn verdicts(&self, pod: &str) -> Vec<Verdict> {
        self.checks().iter().fold(vec![Ok(()); self.every_node().len()], |so_far, check| {
            so_far
                .into_iter()
                .zip(self.check(check, pod).values)
                .map(|(earlier, later)| earlier.and(later))
                .collect()
        })
    }

    /// The names of the nodes that pass all checks.
    pub fn passing(&self, pod: &str) -> Vec<String> {
        let verdicts = self.verdicts(pod);
        let nodes = &self.world.borrow().nodes;
        nodes
            .iter()
            .zip(verdicts)
            .filter(|(_, verdict)| verdict.is_ok())
            .map(|(node, _)| node.meta.name.clone())
            .collect()
    }
}

impl<P: Score> Harness<P> {
    /// The name and the weight of each of the plugin's terms.
    pub fn terms(&self) -> Vec<(String, f64)> {
        self.instance.describe_terms().into_iter().map(|term| (term.name, term.weight)).collect()
    }

    /// The raw values of [`Score::score`] on every node, in the order in which they were added.
    pub fn scores(&self, pod: &str) -> Vec<f64> {
        self.term("score", pod).values
    }

    /// Works out one term's raw values on every node, in the order in which they were added.
    pub fn term(&self, term: &str, pod: &str) -> Answer<f64> {
        self.run_term(term, pod, self.every_node())
    }

    /// Works out one term's raw values where only these nodes pass.
    pub fn term_among(&self, term: &str, pod: &str, nodes: &[&str]) -> Answer<f64> {
        let nodes = nodes.iter().map(|node| id_of(&self.world.borrow().nodes, node)).collect();
        self.run_term(term, pod, nodes)
    }

    fn run_term(&self, term: &str, pod: &str, nodes: Vec<u32>) -> Answer<f64> {
        let term = self
            .terms()
            .iter()
            .position(|(name, _)| name == term)
            .expect("the plugin has no such term");
        world::enter(&self.world);
        self.world.borrow_mut().candidates = nodes.clone();
        let answer = self.instance.run_term(term as u32, self.pod_id(pod), nodes.clone());
        let (values, same) = match answer.values {
            Values::Same(value) => (vec![value; nodes.len()], true),
            Values::Listed(values) => (values, false),
            Values::Every(values) => {
                (nodes.iter().map(|&node| values[node as usize]).collect(), false)
            }
        };
        assert!(
            values.iter().all(|value| value.abs() <= 1e18),
            "the host accepts only values within ±1e18: {values:?}"
        );
        Answer { values, same, reach: answer.reach }
    }
}

impl<P: Evict> Harness<P> {
    /// The plugin's stance on evicting `candidate` for the job `asker`, once `chosen` have gone.
    pub fn stance(
        &self,
        purpose: Purpose,
        asker: &str,
        chosen: &[&str],
        candidate: &str,
    ) -> Stance {
        let chosen: Vec<u32> = chosen.iter().map(|pod| self.pod_id(pod)).collect();
        let before: Vec<_> =
            chosen.iter().map(|&pod| self.world.borrow().pods[pod as usize].clone()).collect();
        for pod in &before {
            self.add(pod.clone().evicted());
        }
        let eviction =
            Eviction { purpose, whole_gangs: false, asker: Job::new(self.job_id(asker)) };
        let stance =
            self.with_pod(candidate, |plugin, candidate| plugin.stance(&eviction, candidate));
        for pod in before {
            self.add(pod);
        }
        stance
    }
}
