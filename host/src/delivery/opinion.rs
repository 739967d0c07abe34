//! Asks one plugin about one job, outside any cycle and with no effect on one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::policy::{Bounds, device_questions};
use crate::sandbox::{
    Family, Fault, HoldClaim, Items, Plugin, Purpose, Question, Stance, Values, Verdicts, Vote,
    Waiter,
};
use crate::snapshot::{JobId, NodeId, NodeSet, PodId, QueueId, Snapshot, Standing, bits};

/// How many queues, jobs or pods a case has put in order, or judged as victims.
const FEW: usize = 16;
/// Scheduling waits while a new version is tried, so the trial is small.
const TRIAL_NODES: usize = 64;
const TRIAL_JOBS: usize = 4;
const TRIAL_TIME: Duration = Duration::from_millis(2);
/// This many faults are no accident.
const MANY_FAULTS: u64 = 3;

/// A job, with all that the questions about it need.
#[derive(Clone, Copy)]
pub struct Case {
    pub job: JobId,
    queue: QueueId,
    pod: PodId,
}

/// What a plugin says of a case. A question on which it has no view has no entry.
pub struct Opinion {
    answers: BTreeMap<&'static str, String>,
    passing: NodeSet,
}

impl Case {
    /// Every job that has a queue and a pod. Those with a pod that waits come first.
    pub fn all(snapshot: &Snapshot) -> impl Iterator<Item = Self> {
        let jobs = |waits: bool| {
            snapshot.jobs.iter().filter(move |(_, job)| (job.counts.pending > 0) == waits)
        };
        jobs(true).chain(jobs(false)).filter_map(|(id, job)| {
            let queue = job.queue.filter(|queue| snapshot.queues.table[*queue].object.is_some())?;
            let is_active = |pod: &&PodId| {
                matches!(snapshot.pods[**pod].standing, Standing::Pending | Standing::Placed(_))
            };
            let pod = *job.pending_pods.iter().chain(&job.pods).find(is_active)?;
            Some(Self { job: id, queue, pod })
        })
    }
}

/// Puts every kind of question to a plugin that has just started, about a few jobs and nodes.
pub fn try_out(plugin: &mut Plugin, snapshot: &Arc<Snapshot>) -> Result<(), Fault> {
    let mut nodes = NodeSet::empty(snapshot.nodes.rows());
    snapshot.nodes.present.iter().take(TRIAL_NODES).for_each(|node| nodes.set(node, true));
    let began = Instant::now();
    for case in Case::all(snapshot).take(TRIAL_JOBS) {
        Opinion::ask(plugin, snapshot, &case, &nodes)?;
        if began.elapsed() > TRIAL_TIME {
            break;
        }
    }
    Ok(())
}

/// Whether a family of its hooks has faulted several times, or on half of its calls.
pub fn keeps_faulting(plugin: &Plugin) -> bool {
    let costs = Family::ALL.into_iter().map(|family| plugin.cost(family));
    let mut faulty = costs.filter(|cost| cost.faults > 0);
    faulty.any(|cost| cost.faults >= MANY_FAULTS || 2 * cost.faults >= cost.calls)
}

impl Opinion {
    pub fn ask(
        plugin: &mut Plugin,
        snapshot: &Arc<Snapshot>,
        case: &Case,
        nodes: &NodeSet,
    ) -> Result<Self, Fault> {
        let opinion = Self { answers: BTreeMap::new(), passing: nodes.clone() };
        let mut interview = Interview { plugin, snapshot, case, opinion };
        for family in Family::ALL {
            match family {
                _ if !interview.plugin.has(family) => {}
                Family::Order => interview.order()?,
                Family::Admit => interview.admit()?,
                Family::Gang => interview.gang()?,
                Family::Filter => interview.filter()?,
                Family::Score => interview.score()?,
                Family::Evict => interview.evict()?,
                Family::Hold => interview.hold()?,
                Family::Devices => interview.devices()?,
                Family::Domains => interview.domains()?,
            }
        }
        Ok(interview.opinion)
    }

    /// The first way in which it differs from the live version's.
    pub fn difference(&self, live: &Self, snapshot: &Snapshot) -> Option<String> {
        for (verb, with, without) in [("refuses", live, self), ("passes", self, live)] {
            let mut only = with.passing.clone();
            only.subtract(&without.passing);
            if let Some(node) = only.iter().next() {
                let (name, count) = (&snapshot.nodes.table[node].name, only.len());
                return Some(format!("only the shadow {verb} {count} node(s), such as {name}"));
            }
        }
        self.answers.keys().chain(live.answers.keys()).find_map(|question| {
            let [own, other] = [self, live]
                .map(|opinion| opinion.answers.get(question).map_or("no view", String::as_str));
            (own != other).then(|| format!("{question}: {own} (shadow), {other} (live)"))
        })
    }
}

struct Interview<'a> {
    plugin: &'a mut Plugin,
    snapshot: &'a Arc<Snapshot>,
    case: &'a Case,
    opinion: Opinion,
}

impl Interview<'_> {
    fn note(&mut self, question: &'static str, answer: Option<impl ToString>) {
        self.opinion.answers.extend(answer.map(|answer| (question, answer.to_string())));
    }

    fn order(&mut self) -> Result<(), Fault> {
        let (snapshot, Case { job, queue, .. }) = (self.snapshot, *self.case);
        let queues = snapshot.queues.known().map(|id| (id.0, &snapshot.queues.table[id].name));
        let rivals =
            snapshot.jobs.iter().filter(|(id, own)| *id != job && own.queue == Some(queue));
        let jobs = [(job, &snapshot.jobs[job])].into_iter().chain(rivals);
        let pods = snapshot.jobs[job].pending_pods.iter();
        let pods = pods.map(|id| (id.0, &snapshot.pods[*id].object.meta.name));
        let lists: [(_, _, Vec<_>); 3] = [
            ("order of queues", Items::Queues, queues.take(FEW).collect()),
            (
                "order of jobs",
                Items::Jobs,
                jobs.map(|(id, job)| (id.0, &job.name)).take(FEW).collect(),
            ),
            ("order of pods", Items::Tasks, pods.take(FEW).collect()),
        ];
        for (question, items, list) in lists.into_iter().filter(|(.., list)| !list.is_empty()) {
            let (ids, names): (Vec<_>, Vec<_>) = list.into_iter().unzip();
            let Some(keys) = self.plugin.keys(snapshot, items, &ids)? else { continue };
            let mut keyed: Vec<_> = keys.iter().zip(names).collect();
            keyed.sort_by(|a, b| a.partial_cmp(b).expect("the sandbox refuses NaN"));
            let ranks = keyed.chunk_by(|a, b| a.0 == b.0).map(|tied| {
                tied.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(" = ")
            });
            let ranks: Vec<_> = ranks.collect();
            self.note(question, (ranks.len() > 1).then(|| ranks.join(" < ")));
        }
        Ok(())
    }

    fn admit(&mut self) -> Result<(), Fault> {
        let Case { job, queue, pod } = *self.case;
        let ask = self.snapshot.total_request([pod].into_iter());
        for (name, question) in [
            ("validity", Question::Valid(job)),
            ("enqueueing", Question::Enqueueable(job)),
            ("use of the queue", Question::Overused(queue)),
            ("allocating", Question::Allocatable(job, &ask)),
            ("reclaiming", Question::MayReclaim(job, &ask)),
        ] {
            let answer = match self.plugin.vote(self.snapshot, question)? {
                Some(Vote::Reject(_)) => Some("refused"),
                Some(Vote::LastResort) => Some("last resort"),
                // Only there does a permit do more than an abstention.
                Some(Vote::Permit) if matches!(question, Question::Enqueueable(_)) => {
                    Some("permitted")
                }
                _ => None,
            };
            self.note(name, answer);
        }
        Ok(())
    }

    fn gang(&mut self) -> Result<(), Fault> {
        let need = self.plugin.shortfall(self.snapshot, self.case.job)?;
        self.note("pods needed", Some(need.members).filter(|members| *members > 0));
        let by_role = need.roles.iter().any(|count| *count > 0);
        self.note("pods needed by role", by_role.then(|| format!("{:?}", need.roles)));
        let starving = self.plugin.starving(self.snapshot, self.case.job)?;
        self.note("starving", starving);
        Ok(())
    }

    fn rows(&self) -> Vec<u32> {
        self.opinion.passing.iter().map(|node| node.0).collect()
    }

    fn filter(&mut self) -> Result<(), Fault> {
        for check in 0..self.plugin.checks() as u32 {
            let rows = self.rows();
            match self.plugin.run_check(self.snapshot, check, self.case.pod, &rows)?.verdicts {
                Verdicts::Same(0) => {}
                Verdicts::Same(_) => self.opinion.passing.clear(),
                Verdicts::Listed(verdicts) => {
                    for (row, verdict) in rows.into_iter().zip(verdicts) {
                        self.opinion.passing.set(NodeId(row), verdict == 0);
                    }
                }
            }
        }
        Ok(())
    }

    fn score(&mut self) -> Result<(), Fault> {
        let (snapshot, rows) = (self.snapshot, self.rows());
        let mut totals = vec![0.0; rows.len()];
        for (term, spec) in (0..).zip(self.plugin.terms().to_vec()) {
            if rows.is_empty() || spec.weight == 0.0 {
                continue;
            }
            let passing = &mut self.opinion.passing;
            let values =
                match self.plugin.run_term(snapshot, term, self.case.pod, &rows, passing)?.values {
                    Values::Same(_) => continue,
                    Values::Listed(values) => values,
                    Values::Every(values) => rows.iter().map(|row| values[*row as usize]).collect(),
                };
            let each = values.iter().map(|value| Bounds::of(*value, spec.scale));
            each.fold(Bounds::NONE, Bounds::join).add_scores(spec, &values, &mut totals);
        }
        let names = rows.iter().map(|row| &snapshot.nodes.table[NodeId(*row)].name);
        let best = totals.iter().zip(names).min_by(|a, b| b.0.total_cmp(a.0).then(a.1.cmp(b.1)));
        let has_view = totals.iter().any(|total| *total != totals[0]);
        self.note("best node", best.filter(|_| has_view).map(|(_, name)| name));
        Ok(())
    }

    fn evict(&mut self) -> Result<(), Fault> {
        let (snapshot, Case { job, queue, .. }) = (self.snapshot, *self.case);
        for (question, purpose) in
            [("victims to preempt", Purpose::Preempt), ("victims to reclaim", Purpose::Reclaim)]
        {
            let others = Case::all(snapshot).filter(|other| {
                other.job != job
                    && (other.queue == queue) == (purpose == Purpose::Preempt)
                    && snapshot.pods[other.pod].standing != Standing::Pending
            });
            let pods: Vec<u32> = others.map(|other| other.pod.0).take(FEW).collect();
            if pods.is_empty() {
                continue;
            }
            let stances = self.plugin.judge(snapshot, (purpose, false), job, &pods)?;
            let views = stances.iter().zip(pods).filter_map(|(stance, pod)| {
                let name = &snapshot.pods[PodId(pod)].object.meta.name;
                match stance {
                    Stance::Abstain => None,
                    Stance::Offer => Some(format!("offers {name}")),
                    Stance::Protect(_) => Some(format!("protects {name}")),
                }
            });
            self.note(question, views.reduce(|all, one| all + " and " + &one));
        }
        Ok(())
    }

    fn devices(&mut self) -> Result<(), Fault> {
        let (snapshot, pod) = (self.snapshot, self.case.pod);
        let mut views = Vec::new();
        for question in device_questions(snapshot, pod) {
            let nodes = self.opinion.passing.iter().map(|node| &snapshot.nodes.table[node]);
            let pools = nodes.filter_map(|node| {
                let state = &node.pools.iter().find(|own| own.resource == question.resource)?.state;
                Some((&node.name, (state, state.with_room(&question.ask))))
            });
            let (names, offers): (Vec<_>, Vec<_>) = pools.take(FEW).unzip();
            let picks = self.plugin.choose_devices(snapshot, pod, &question, &offers)?;
            views.extend(names.into_iter().zip(picks.into_iter().flatten()).map(|(name, pick)| {
                match pick {
                    Ok(choice) => format!("{:?} of {name}", Vec::from_iter(bits(choice.devices))),
                    Err(_) => format!("none of {name}"),
                }
            }));
        }
        self.note("devices", views.into_iter().reduce(|all, one| all + " and " + &one));
        Ok(())
    }

    fn domains(&mut self) -> Result<(), Fault> {
        let Case { job, pod, .. } = *self.case;
        if self.snapshot.pods[pod].standing != Standing::Pending {
            return Ok(());
        }
        let view = self.plugin.arrange(self.snapshot, job, &[pod.0])?.map(|plan| {
            let Ok(plan) = plan else { return "none".into() };
            let first = plan.whole.all().into_iter().find_map(|block| {
                let choices = block.within.as_ref()?;
                Some(&choices.tree.domains[*choices.areas.first()?.domains.first()? as usize].name)
            });
            first.map_or("any".into(), ToString::to_string)
        });
        self.note("first domain", view);
        Ok(())
    }

    fn hold(&mut self) -> Result<(), Fault> {
        let answer =
            match self.plugin.wants_hold(self.snapshot, self.case.job, Waiter::default())? {
                HoldClaim::No => None,
                HoldClaim::InTurn => Some("in turn"),
                HoldClaim::Urgent => Some("urgent"),
            };
        self.note("holding room", answer);
        Ok(())
    }
}
