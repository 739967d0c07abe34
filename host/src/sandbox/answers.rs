//! Plugins' answers in the host's own types. Each is checked on the way in.

use wasmtime::{Result, bail, ensure};

use super::bindings::{admit, filter, gang, order, score, types};
use super::limits;
use crate::snapshot::ResourceId;

const LARGEST_WEIGHT: f64 = 1e9;
pub(super) const LARGEST_VALUE: f64 = 1e18;

/// A plugin's text, cut to `most` bytes, and safe to print on one line.
pub(super) fn tidy(mut text: String, most: usize) -> String {
    text.truncate(text.floor_char_boundary(most));
    if text.contains(char::is_control) { text.replace(char::is_control, " ") } else { text }
}

/// Named values that a plugin hands to the writers.
pub type Attributes = Vec<(String, String)>;

pub(super) fn attributes(given: Attributes) -> Result<Attributes> {
    ensure!(given.len() <= 16, "it gave more than 16 attributes");
    Ok(given.into_iter().map(|(name, value)| (tidy(name, 64), tidy(value, 256))).collect())
}

/// One sort key per item asked about.
#[derive(Debug)]
pub struct Keys(order::Keys);

impl Keys {
    pub(super) fn checked(keys: order::Keys, items: usize) -> Result<Self> {
        let order::Keys { lengths, numbers } = &keys;
        ensure!(lengths.len() == items, "it gave {} keys for {items} items", lengths.len());
        let lengths = lengths.iter().map(|length| usize::from(*length));
        ensure!(
            lengths.clone().all(|length| length <= limits::KEY_NUMBERS),
            "a key has more than {} numbers",
            limits::KEY_NUMBERS
        );
        ensure!(lengths.sum::<usize>() == numbers.len(), "the keys' lengths do not add up");
        ensure!(!numbers.iter().any(|number| number.is_nan()), "a key holds NaN");
        Ok(Self(keys))
    }

    /// The keys, in the order asked.
    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        let mut rest = self.0.numbers.as_slice();
        self.0.lengths.iter().filter_map(move |length| rest.split_off(..usize::from(*length)))
    }
}

/// Why a job may not go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// One CamelCase word.
    pub reason: String,
    /// The cause, with its amounts.
    pub message: String,
    /// What would let the job go on, or empty.
    pub advice: String,
    /// A larger cluster would lift it.
    pub more_nodes_help: bool,
    /// Neither a new job nor a placement can lift it.
    pub until_eased: bool,
    /// How much of which resource must be eased first.
    pub lacks: Option<(ResourceId, i128)>,
}

impl Refusal {
    /// One that only a change of the job or of the cluster's objects can lift.
    pub fn lasting(reason: &str, message: String, advice: &str) -> Self {
        let (reason, advice) = (reason.into(), advice.into());
        Self { reason, message, advice, more_nodes_help: false, until_eased: true, lacks: None }
    }
}

impl From<types::Refusal> for Refusal {
    fn from(refusal: types::Refusal) -> Self {
        let mut reason = tidy(refusal.reason, 128);
        reason.retain(|character| character.is_ascii_alphanumeric());
        Self {
            reason,
            message: tidy(refusal.message, 1024),
            advice: tidy(refusal.advice, 1024),
            more_nodes_help: refusal.more_nodes_help,
            until_eased: refusal.until_eased,
            // Rounded down, and a little more for the plugin's own rounding, so that no job oversleeps.
            lacks: refusal.lacks.map(|lacks| {
                (ResourceId(lacks.resource), (lacks.value * 0.999_999) as i64 as i128)
            }),
        }
    }
}

/// A plugin's view on whether a job may go on.
#[derive(Debug)]
pub enum Vote {
    /// It has none this time.
    Abstain,
    /// Yes.
    Permit,
    /// No.
    Reject(Refusal),
    /// Only when nothing else can be placed.
    LastResort,
}

impl Vote {
    pub(super) fn checked(vote: admit::Vote, may_defer: bool) -> Result<Self> {
        Ok(match vote {
            admit::Vote::Abstain => Self::Abstain,
            admit::Vote::Permit => Self::Permit,
            admit::Vote::Reject(refusal) => Self::Reject(refusal.into()),
            admit::Vote::LastResort if may_defer => Self::LastResort,
            admit::Vote::LastResort => {
                bail!("this question cannot be answered with last-resort")
            }
        })
    }
}

/// How many more pods a job needs before any is bound.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Need {
    /// In all.
    pub members: u32,
    /// For each of the job's roles, or empty.
    pub roles: Vec<u32>,
}

impl Need {
    pub(super) fn checked(need: gang::Need, roles: usize) -> Result<Self> {
        let given = need.roles.len();
        ensure!(given == 0 || given == roles, "it gave needs for {given} of {roles} roles");
        Ok(Self { members: need.members, roles: need.roles })
    }
}

/// How far a change reaches into an answer about nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// To every node.
    Everywhere,
    /// To the nodes that it touches, as long as this number stays the same.
    Local(u64),
}

impl From<types::Reach> for Reach {
    fn from(reach: types::Reach) -> Self {
        match reach {
            types::Reach::Everywhere => Self::Everywhere,
            types::Reach::Local(basis) => Self::Local(basis),
        }
    }
}

/// Why a node is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeReason {
    /// It follows a count of nodes.
    pub text: String,
    /// Pods leaving could change the verdict.
    pub resolvable: bool,
}

/// Each verdict is 0 to pass, else 1 + an index into the reasons.
#[derive(Debug)]
pub enum Verdicts {
    /// For every node.
    Same(u8),
    /// For each node asked about.
    Listed(Vec<u8>),
}

/// The outcome of one check.
#[derive(Debug)]
pub struct CheckAnswer {
    /// The verdicts.
    pub verdicts: Verdicts,
    /// What they refer to.
    pub reasons: Vec<NodeReason>,
    /// How far a change reaches.
    pub reach: Reach,
}

impl CheckAnswer {
    pub(super) fn checked(answer: filter::Answer, asked: usize) -> Result<Self> {
        let (highest, verdicts) = match answer.verdicts {
            filter::Verdicts::Same(verdict) => (verdict, Verdicts::Same(verdict)),
            filter::Verdicts::Listed(listed) => {
                ensure!(
                    listed.len() == asked,
                    "it gave {} verdicts for {asked} nodes",
                    listed.len()
                );
                (listed.iter().copied().fold(0, u8::max), Verdicts::Listed(listed))
            }
        };
        ensure!(usize::from(highest) <= answer.reasons.len(), "verdict {highest} names no reason");
        let reasons = answer.reasons.into_iter().take(highest.into()).map(|reason| NodeReason {
            text: tidy(reason.text, 256),
            resolvable: reason.resolvable,
        });
        Ok(Self { verdicts, reasons: reasons.collect(), reach: answer.reach.into() })
    }
}

/// How a term's raw values are scaled. `wit/hooks.wit` has the formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the contract documents them")]
pub enum Scale {
    Raw,
    ShareOfMax,
    BelowMax,
    MinToMax,
    Mirrored,
}

/// One part of a plugin's score.
#[derive(Clone, Copy, Debug)]
pub struct TermSpec {
    /// What its scaled value is multiplied by.
    pub weight: f64,
    /// How it is scaled.
    pub scale: Scale,
}

impl TermSpec {
    pub(super) fn checked(term: score::Term) -> Result<Self> {
        let score::Term { name, weight, scale } = term;
        ensure!(
            weight.abs() <= LARGEST_WEIGHT,
            "the term {:?} has weight {weight}",
            tidy(name, 64)
        );
        let scale = match scale {
            score::Scale::Raw => Scale::Raw,
            score::Scale::ShareOfMax => Scale::ShareOfMax,
            score::Scale::BelowMax => Scale::BelowMax,
            score::Scale::MinToMax => Scale::MinToMax,
            score::Scale::Mirrored => Scale::Mirrored,
        };
        Ok(Self { weight, scale })
    }
}

/// A term's raw values.
#[derive(Debug)]
pub enum Values {
    /// For every node.
    Same(f64),
    /// For each node asked about.
    Listed(Vec<f64>),
    /// For each row.
    Every(Vec<f64>),
}

/// The outcome of one term.
#[derive(Debug)]
pub struct TermAnswer {
    /// The raw values.
    pub values: Values,
    /// How far a change reaches.
    pub reach: Reach,
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn are_sound(values: &[f64]) -> bool {
    // No early exit, so that the loop is vectorised.
    values.iter().map(|value| usize::from(value.abs() <= LARGEST_VALUE)).sum::<usize>()
        == values.len()
}

impl TermAnswer {
    pub(super) fn checked(answer: score::Answer, asked: usize, rows: usize) -> Result<Self> {
        let check = |values: &[f64], expected: usize| {
            ensure!(
                values.len() == expected,
                "it gave {} values for {expected} nodes",
                values.len()
            );
            ensure!(are_sound(values), "a score is NaN, infinite or beyond ±{LARGEST_VALUE:e}");
            Ok(())
        };
        let values = match answer.values {
            score::Values::Same(value) => check(&[value], 1).map(|()| Values::Same(value)),
            score::Values::Listed(values) => check(&values, asked).map(|()| Values::Listed(values)),
            score::Values::Every(values) => check(&values, rows).map(|()| Values::Every(values)),
        };
        Ok(Self { values: values?, reach: answer.reach.into() })
    }
}
