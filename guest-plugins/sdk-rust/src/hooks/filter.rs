//! Which nodes may take a pod.

use std::borrow::Cow;
use std::hash::Hash;

use crate::bindings::filter::wit;
use crate::export::{Exported, Exports};
use crate::plugin::Instance;
use crate::{Node, Nodes, Plugin, Pod, Taint};

/// Which nodes may take a pod. The host itself checks that the pod's requests fit.
///
/// Implement [`filter`](Self::filter) or, for several checks or for work that is done once per
/// batch, [`checks`](Self::checks).
pub trait Filter: Plugin {
    /// Judges one node.
    fn filter(&self, _pod: &Pod, _node: Node) -> Verdict {
        Ok(())
    }

    /// The plugin's checks, at most 32. Each one's answers are kept apart, so one that reads little
    /// is seldom asked again.
    fn checks(&self) -> Vec<Check<Self>> {
        vec![Check::new("filter", |plugin, pod, nodes| {
            Verdicts::each(nodes, |node| plugin.filter(pod, node))
        })]
    }
}

/// `Ok` passes a node. A string converts into a [`Reason`] that is not resolvable.
pub type Verdict = Result<(), Reason>;

/// Why a node is refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// It follows a count, as in "3 node(s) had no licence".
    pub text: Cow<'static, str>,
    /// Evicting pods, or their ending, could change the verdict.
    pub resolvable: bool,
}

impl Reason {
    /// A refusal that no eviction lifts.
    pub fn unresolvable(text: impl Into<Cow<'static, str>>) -> Self {
        Self { text: text.into(), resolvable: false }
    }

    /// A refusal that may lift when pods end or are evicted.
    pub fn resolvable(text: impl Into<Cow<'static, str>>) -> Self {
        Self { text: text.into(), resolvable: true }
    }
}

impl From<&'static str> for Reason {
    fn from(text: &'static str) -> Self {
        Self::unresolvable(text)
    }
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self::unresolvable(text)
    }
}

/// A named part of a filter.
pub struct Check<P> {
    name: &'static str,
    run: fn(&P, &Pod, &Nodes) -> Verdicts,
}

impl<P> Check<P> {
    /// A check that judges a batch of nodes at once.
    pub fn new(name: &'static str, run: fn(&P, &Pod, &Nodes) -> Verdicts) -> Self {
        Self { name, run }
    }
}

/// A check's verdicts on a batch of nodes.
pub struct Verdicts {
    /// For each node of the batch: 0 to pass it, else 1 + an index into `reasons`. With `None`, every
    /// node of the cluster has the first reason, or passes if there is none.
    codes: Option<Vec<u8>>,
    reasons: Reasons,
    basis: Option<u64>,
}

impl Verdicts {
    /// Passes every node, asked about or not. It is the answer where a check does not apply, and the
    /// start for [`refuse_if`](Self::refuse_if).
    pub fn pass() -> Self {
        Self { codes: None, reasons: Reasons::default(), basis: None }
    }

    /// Refuses every node, asked about or not, for a cause that lies with the pod.
    pub fn refuse_all(reason: impl Into<Reason>) -> Self {
        Self { reasons: Reasons(vec![reason.into()]), ..Self::pass() }
    }

    /// Judges each node of the batch.
    pub fn each(nodes: &Nodes, mut judge: impl FnMut(Node) -> Verdict) -> Self {
        let mut verdicts = Self::pass();
        verdicts.codes = Some(nodes.asked().map(|node| verdicts.code(judge(node))).collect());
        verdicts
    }

    /// Judges each node of the batch by its taints, once per distinct list of them. Sees other nodes.
    pub fn by_taints(nodes: &Nodes, judge: impl Fn(&[Taint]) -> Verdict) -> Self {
        let mut verdicts = Self::pass();
        let by_set: Vec<_> =
            nodes.taint_sets().iter().map(|taints| verdicts.code(judge(taints))).collect();
        if !verdicts.reasons.0.is_empty() {
            verdicts.codes = Some(nodes.asked().map(|node| by_set[node.taint_set()]).collect());
        }
        verdicts
    }

    /// Also refuses the nodes of the batch for which `refused` holds. A node keeps its first reason.
    #[inline]
    pub fn refuse_if(
        mut self,
        nodes: &Nodes,
        reason: Reason,
        refused: impl Fn(Node) -> bool,
    ) -> Self {
        let mut codes =
            self.codes.take().unwrap_or_else(|| vec![self.reasons.first_code(); nodes.asked.len()]);
        let (known_reasons, code) = (self.reasons.0.len(), self.code(Err(reason)));
        if !mark(&mut codes, code, nodes, refused) {
            self.reasons.0.truncate(known_reasons);
        }
        self.codes = Some(codes);
        self
    }

    /// States that, though the check saw other nodes, a node's verdict depends on them only through
    /// `basis` (a minimum over all domains, say) and the peer counts of its own domains.
    pub fn local(self, basis: impl Hash) -> Self {
        Self { basis: Some(super::digest(basis)), ..self }
    }

    fn code(&mut self, verdict: Verdict) -> u8 {
        verdict.map_or_else(|reason| self.reasons.index(reason) + 1, |()| 0)
    }
}

/// The distinct reasons of one answer.
#[derive(Default)]
pub(super) struct Reasons(Vec<Reason>);

impl Reasons {
    fn first_code(&self) -> u8 {
        u8::from(!self.0.is_empty())
    }

    pub(super) fn index(&mut self, reason: Reason) -> u8 {
        // A code is one byte. The last two are kept for the reasons that do not fit.
        const MAX_DISTINCT: usize = 253;
        match self.0.iter().position(|known| *known == reason) {
            Some(index) => index as u8,
            None if self.0.len() >= MAX_DISTINCT && reason.text != OTHER_REASONS => {
                self.index(Reason { text: OTHER_REASONS.into(), ..reason })
            }
            None => {
                self.0.push(reason);
                (self.0.len() - 1) as u8
            }
        }
    }

    /// Each family's bindings have their own type for a reason.
    pub(super) fn lower<T>(self, make: impl Fn(String, bool) -> T) -> Vec<T> {
        self.0.into_iter().map(|reason| make(reason.text.into_owned(), reason.resolvable)).collect()
    }
}

const OTHER_REASONS: &str = "node(s) were refused for other reasons";

/// Gives `code` to each refused node that has none yet, and says whether there was any.
#[inline(never)]
fn mark(codes: &mut [u8], code: u8, nodes: &Nodes, refused: impl Fn(Node) -> bool) -> bool {
    let mut marked = 0;
    let mut mark_one = |verdict: &mut u8, row: u32| {
        let new = code * u8::from((*verdict == 0) & refused(nodes.node(row)));
        *verdict |= new;
        marked |= new;
    };
    // Four to a turn, because the host checks its deadline on every turn of a loop.
    let ((blocks, rest), (row_blocks, rest_rows)) =
        (codes.as_chunks_mut::<4>(), nodes.asked.as_chunks::<4>());
    for (block, rows) in blocks.iter_mut().zip(row_blocks) {
        block.iter_mut().zip(rows).for_each(|(verdict, &row)| mark_one(verdict, row));
    }
    rest.iter_mut().zip(rest_rows).for_each(|(verdict, &row)| mark_one(verdict, row));
    marked != 0
}

impl<P: Filter> Instance<P> {
    pub(crate) fn check_names(&self) -> Vec<String> {
        self.checks
            .get_or_init(|| self.begin_call().checks())
            .iter()
            .map(|check| check.name.into())
            .collect()
    }

    pub(crate) fn run_check(&self, check: u32, pod: u32, asked: Vec<u32>) -> wit::Answer {
        let plugin = self.begin_call();
        let check = &self.checks.get_or_init(|| plugin.checks())[check as usize];
        let nodes = Nodes::new(asked);
        let Verdicts { codes, reasons, basis } = (check.run)(plugin, &Pod::new(pod), &nodes);
        let verdicts =
            codes.map_or(wit::Verdicts::Same(reasons.first_code()), wit::Verdicts::Listed);
        wit::Answer {
            verdicts,
            reasons: reasons.lower(|text, resolvable| wit::Reason { text, resolvable }),
            reach: nodes.reach(basis),
        }
    }
}

impl<P: Exported + Filter> wit::Guest for Exports<P> {
    fn checks() -> Vec<String> {
        Self::with(Instance::check_names)
    }

    fn run_check(check: u32, pod: u32, nodes: Vec<u32>) -> wit::Answer {
        Self::with(|instance| instance.run_check(check, pod, nodes))
    }
}
