//! Node selectors and node affinity.

use crate::{Labels, Node, NodeRequirements, NodeTerm, Nodes, Operator, Requirement};

/// A node selector or affinity term, prepared so that testing a node compares no label text.
pub struct NodeMatcher<'a> {
    /// All must hold.
    selector: Vec<Test<'a>>,
    /// All of one list must hold, unless there are no lists.
    terms: Vec<Vec<Test<'a>>>,
}

enum Test<'a> {
    Label { labels: Labels<'a>, passing_ids: Vec<bool> },
    Name { names: &'a [String], listed: bool },
    Never,
}

impl<'a> NodeMatcher<'a> {
    /// For a pod's node selector and required node affinity.
    pub fn required(nodes: &'a Nodes, required: &'a NodeRequirements) -> Self {
        let equals = |(key, value): &(String, String)| {
            label_test(nodes, key, Operator::In, std::slice::from_ref(value))
        };
        Self {
            selector: required.selector.iter().map(equals).collect(),
            terms: required.terms.iter().map(|term| term_tests(nodes, term)).collect(),
        }
    }

    /// For one term, such as a preferred one.
    pub fn term(nodes: &'a Nodes, term: &'a NodeTerm) -> Self {
        Self { selector: term_tests(nodes, term), terms: Vec::new() }
    }

    /// Whether the node matches.
    #[inline]
    pub fn matches(&self, node: Node) -> bool {
        let all_hold = |tests: &Vec<Test>| tests.iter().all(|test| test.holds(node));
        all_hold(&self.selector) && (self.terms.is_empty() || self.terms.iter().any(all_hold))
    }
}

impl Test<'_> {
    #[inline]
    fn holds(&self, node: Node) -> bool {
        match self {
            Self::Label { labels, passing_ids } => passing_ids[labels.id(node)],
            Self::Name { names, listed } => names.iter().any(|name| name == node.name()) == *listed,
            Self::Never => false,
        }
    }
}

fn term_tests<'a>(nodes: &'a Nodes, term: &'a NodeTerm) -> Vec<Test<'a>> {
    if term.labels.is_empty() && term.fields.is_empty() {
        return vec![Test::Never];
    }
    let labels = term
        .labels
        .iter()
        .map(|label| label_test(nodes, &label.key, label.operator, &label.values));
    labels.chain(term.fields.iter().map(name_test)).collect()
}

fn name_test(field: &Requirement) -> Test<'_> {
    match field.operator {
        Operator::In => Test::Name { names: &field.values, listed: true },
        Operator::NotIn => Test::Name { names: &field.values, listed: false },
        _ => Test::Never,
    }
}

fn label_test<'a>(
    nodes: &'a Nodes,
    key: &str,
    operator: Operator,
    operands: &[String],
) -> Test<'a> {
    let labels = nodes.label(key);
    let mut passing_ids =
        vec![matches!(operator, Operator::NotIn | Operator::Exists); labels.id_count()];
    passing_ids[0] = matches!(operator, Operator::NotIn | Operator::DoesNotExist);
    let by_value = &mut passing_ids[1..];
    match operator {
        Operator::Exists | Operator::DoesNotExist => {}
        Operator::In | Operator::NotIn => {
            for index in
                operands.iter().filter_map(|operand| labels.values().binary_search(operand).ok())
            {
                by_value[index] = operator == Operator::In;
            }
        }
        Operator::Gt | Operator::Lt => {
            let [operand] = operands else { return Test::Never };
            let Ok(bound) = operand.parse::<i64>() else { return Test::Never };
            for (passes, value) in by_value.iter_mut().zip(labels.values()) {
                let value = value.parse::<i64>();
                *passes = value.is_ok_and(|value| {
                    if operator == Operator::Gt { value > bound } else { value < bound }
                });
            }
        }
    }
    Test::Label { labels, passing_ids }
}
