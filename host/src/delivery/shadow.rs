//! Runs a candidate beside the live plugin, and notes where they differ.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::opinion::{Case, Opinion, keeps_faulting};
use crate::sandbox::{Fault, Plugin};
use crate::snapshot::{Snapshot, Stamp};

/// A shadow may take one part in this many of the scheduler's time.
const SHARE: u32 = 20;
/// It begins no further job after working for this long at a stretch.
const STRETCH: Duration = Duration::from_millis(2);
const EXAMPLES: usize = 3;

/// What a shadow has shown so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    compared: u32,
    differing: u32,
    faults: u32,
    /// In the candidate, and in the live version.
    times: [Duration; 2],
    /// The latest differences, newest first.
    examples: VecDeque<String>,
    /// Why the candidate is no longer asked.
    pub ended: Option<String>,
}

/// A candidate, and a second instance of the live version to compare it with. The instance that
/// decides is never called from here, so its state, its costs and its faults stay its own.
pub struct Shadow {
    candidate: Plugin,
    live: Plugin,
    /// The serials of the jobs that have been compared.
    seen: HashSet<Stamp>,
    /// The state of the snapshot in which no job was left to compare.
    finished: Option<Stamp>,
    /// When it will have made up for the time that it has taken.
    even_at: Instant,
    /// What it has shown.
    pub findings: Findings,
}

impl Shadow {
    /// Both have been started with the same entry of the conf.
    pub fn new(candidate: Plugin, live: Plugin) -> Self {
        let (seen, findings) = Default::default();
        Self { candidate, live, seen, finished: None, even_at: Instant::now(), findings }
    }

    /// When [`Self::work`] may next be called, if there is any.
    pub fn due(&self, snapshot: &Snapshot) -> Option<Instant> {
        let has_work = self.findings.ended.is_none() && self.finished != Some(snapshot.stamps.any);
        has_work.then(|| self.even_at.checked_sub(STRETCH * SHARE).unwrap_or(self.even_at))
    }

    /// Compares the two on some of the jobs that they have not seen.
    pub fn work(&mut self, snapshot: &Arc<Snapshot>) {
        let began = Instant::now();
        let is_finished = Case::all(snapshot).all(|case| {
            let is_new = self.seen.insert(snapshot.jobs[case.job].serial);
            if is_new {
                self.compare(snapshot, &case);
            }
            !is_new || (began.elapsed() < STRETCH && self.findings.ended.is_none())
        });
        if is_finished {
            self.finished = Some(snapshot.stamps.any);
            self.seen = Case::all(snapshot).map(|case| snapshot.jobs[case.job].serial).collect();
        }
        self.even_at = self.even_at.max(began) + began.elapsed() * SHARE;
    }

    fn compare(&mut self, snapshot: &Arc<Snapshot>, case: &Case) {
        let Findings { compared, differing, faults, times, examples, ended } = &mut self.findings;
        let ask = |plugin: &mut Plugin, time: &mut Duration| {
            let began = Instant::now();
            let opinion = Opinion::ask(plugin, snapshot, case, &snapshot.nodes.present);
            *time += began.elapsed();
            opinion
        };
        let describe =
            |fault: Fault| format!("faults in {}: {}", fault.family.name(), fault.message);
        let own = ask(&mut self.candidate, &mut times[0]);
        let difference = match (own, ask(&mut self.live, &mut times[1])) {
            (Ok(own), Ok(live)) => own.difference(&live, snapshot),
            (Ok(_), Err(fault)) => Some(format!("the live version {}", describe(fault))),
            (Err(fault), _) => {
                *faults += 1;
                let what = describe(fault);
                *ended = keeps_faulting(&self.candidate).then(|| format!("it {what}"));
                Some(format!("the shadow {what}"))
            }
        };
        *compared += 1;
        if let Some(difference) = difference {
            let job = &snapshot.jobs[case.job];
            *differing += 1;
            examples.push_front(format!("job {}/{}: {difference}", job.namespace, job.name));
            examples.truncate(EXAMPLES);
        }
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { compared, differing, faults, .. } = self;
        if *compared == 0 {
            return write!(f, "no job has been compared yet");
        }
        let [own, live] = self.times.map(|time| time / *compared);
        write!(f, "differs on {differing} of {compared} jobs, with {faults} faults; ")?;
        write!(f, "takes {own:.1?} a job, and the live version {live:.1?}")?;
        self.examples.iter().try_for_each(|example| write!(f, "; {example}"))
    }
}
