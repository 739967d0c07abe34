//! Which of the nodes that pass is best.

use std::hash::Hash;

use crate::bindings::score::wit::{self, Values};
use crate::export::{Exported, Exports};
use crate::nodes::{update_every_row, update_rows};
use crate::plugin::Instance;
use crate::{Column, Lanes, Node, Nodes, Plugin, Pod};

pub use wit::Scale;

/// Which of the nodes that pass is best. A node's score is the sum of weight × scaled value over all
/// terms of all plugins, and the highest wins.
///
/// Implement [`score`](Self::score) or, for several terms or for work that is done once per batch,
/// [`terms`](Self::terms).
pub trait Score: Plugin {
    /// How the host scales the values of [`score`](Self::score).
    const SCALE: Scale = Scale::Raw;

    /// One node's raw value. Unscaled, 0 to 100 is customary.
    fn score(&self, _pod: &Pod, _node: Node) -> f64 {
        0.0
    }

    /// What the scaled [`score`](Self::score) is multiplied by.
    fn weight(&self) -> f64 {
        1.0
    }

    /// The plugin's terms, at most 32. Each one's answers are kept apart, and one of weight 0 is left out.
    fn terms(&self) -> Vec<Term<Self>> {
        vec![Term::new("score", self.weight(), Self::SCALE, |plugin, pod, nodes| {
            Scores::same(0.0).update(nodes, |_, node| plugin.score(pod, node))
        })]
    }
}

/// A named part of a score.
pub struct Term<P> {
    about: wit::Term,
    run: fn(&P, &Pod, &Nodes) -> Scores,
}

impl<P> Term<P> {
    /// A term that values a batch of nodes at once.
    pub fn new(name: &str, weight: f64, scale: Scale, run: fn(&P, &Pod, &Nodes) -> Scores) -> Self {
        Self { about: wit::Term { name: name.into(), weight, scale }, run }
    }
}

/// A term's raw values for a batch of nodes.
pub struct Scores {
    values: Values,
    basis: Option<u64>,
}

impl Scores {
    /// One value for every node, asked about or not. It is the answer where a term does not apply,
    /// and the start for the updates below.
    pub fn same(value: f64) -> Self {
        Self { values: Values::Same(value), basis: None }
    }

    /// Replaces the value of each node of the batch with `formula(value, node)`.
    #[inline]
    pub fn update(self, nodes: &Nodes, mut formula: impl FnMut(f64, Node) -> f64) -> Self {
        let mut values = match self.values {
            Values::Same(value) => vec![value; nodes.asked.len()],
            Values::Listed(values) => values,
            Values::Every(values) => nodes.asked().map(|node| values[node.row()]).collect(),
        };
        for (value, node) in values.iter_mut().zip(nodes.asked()) {
            *value = formula(*value, node);
        }
        Self { values: Values::Listed(values), ..self }
    }

    /// Replaces each node's value with `formula(value, its cell of each column)`.
    ///
    /// This is several times faster than [`update`](Self::update). For a large batch it runs over
    /// whole columns. It then also meets rows that hold no node, whose cells are 0, and the value that
    /// is answered must be finite for those too.
    #[inline(always)]
    pub fn update_columns<const N: usize>(
        mut self,
        nodes: &Nodes,
        columns: [Column; N],
        formula: impl Fn(Lanes, [Lanes; N]) -> Lanes,
    ) -> Self {
        // Picking out a node costs about this many times as much as streaming past it.
        const GATHER_COST: usize = 4;
        if let Values::Same(value) = self.values {
            self.values = match columns.first().map(|column| column.0.len()) {
                Some(rows) if nodes.asked.len() * GATHER_COST > rows => {
                    Values::Every(vec![value; rows])
                }
                _ => Values::Listed(vec![value; nodes.asked.len()]),
            };
        }
        match &mut self.values {
            Values::Every(values) => update_every_row(values, columns, formula),
            Values::Listed(values) => update_rows(values, &nodes.asked, columns, formula),
            Values::Same(_) => unreachable!("it was expanded above"),
        }
        self
    }

    /// States that, though the term saw other nodes, a node's value depends on them only through
    /// `basis` and the peer counts of its own domains.
    pub fn local(self, basis: impl Hash) -> Self {
        Self { basis: Some(super::digest(basis)), ..self }
    }
}

impl<P: Score> Instance<P> {
    fn weighted_terms(&self, plugin: &P) -> &[Term<P>] {
        self.terms.get_or_init(|| {
            plugin.terms().into_iter().filter(|term| term.about.weight != 0.0).collect()
        })
    }

    pub(crate) fn describe_terms(&self) -> Vec<wit::Term> {
        self.weighted_terms(self.begin_call()).iter().map(|term| term.about.clone()).collect()
    }

    pub(crate) fn run_term(&self, term: u32, pod: u32, asked: Vec<u32>) -> wit::Answer {
        let plugin = self.begin_call();
        let term = &self.weighted_terms(plugin)[term as usize];
        let nodes = Nodes::new(asked);
        let Scores { values, basis } = (term.run)(plugin, &Pod::new(pod), &nodes);
        wit::Answer { values, reach: nodes.reach(basis) }
    }
}

impl<P: Exported + Score> wit::Guest for Exports<P> {
    fn terms() -> Vec<wit::Term> {
        Self::with(Instance::describe_terms)
    }

    fn run_term(term: u32, pod: u32, nodes: Vec<u32>) -> wit::Answer {
        Self::with(|instance| instance.run_term(term, pod, nodes))
    }
}
