//! A tree of queues.

use std::cell::RefCell;

use scoria_sdk::{Key, Queue, QueueAmount, Resource};

/// Queues, and perhaps branches that are no queues, under one top. A queue's node is its row.
pub struct Tree {
    parents: Vec<usize>,
    children: Vec<Vec<usize>>,
    top_down: Vec<usize>,
}

impl Tree {
    /// A key has room for two numbers for each of this many levels, and one more number.
    const KEYED_LEVELS: usize = 15;

    /// `links` gives nodes and their parents, with siblings in the order that breaks ties. A node
    /// that is not below `top` through them is left out.
    pub fn new(top: usize, links: &[(usize, usize)]) -> Self {
        let nodes = links.iter().map(|(node, _)| *node).fold(top, usize::max) + 1;
        let (mut parents, mut children) = (vec![top; nodes], vec![Vec::new(); nodes]);
        for &(node, parent) in links {
            parents[node] = parent;
            children[parent].push(node);
        }
        let (mut top_down, mut next) = (vec![top], 0);
        while let Some(&node) = top_down.get(next) {
            top_down.extend(&children[node]);
            next += 1;
        }
        Self { parents, children, top_down }
    }

    /// The length of a table by node.
    pub fn size(&self) -> usize {
        self.parents.len()
    }

    /// Every node, each before its children. The first is the top.
    pub fn top_down(&self) -> &[usize] {
        &self.top_down
    }

    /// The node above; for the top, itself.
    pub fn parent(&self, node: usize) -> usize {
        self.parents[node]
    }

    /// The nodes right below.
    pub fn children(&self, node: usize) -> &[usize] {
        &self.children[node]
    }

    /// A node and then its ancestors, without the top.
    pub fn path(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.parents[node]))
            .take_while(|&node| node != self.top_down[0])
    }

    /// Whether `node` is `branch` or lies below it.
    pub fn is_within(&self, node: usize, branch: usize) -> bool {
        self.path(node).any(|own| own == branch)
    }

    /// The part of a node's path that `other` does not share.
    pub fn path_apart(&self, node: usize, other: usize) -> impl Iterator<Item = usize> {
        self.path(node).take_while(move |&branch| !self.is_within(other, branch))
    }

    /// The part of a node's path at which there is a sibling to compare with.
    fn forks(&self, node: usize) -> impl Iterator<Item = usize> {
        self.path(node).filter(|&node| self.children[self.parents[node]].len() > 1)
    }

    /// A key by which two queues compare as their branches just below the common ancestor do.
    /// `standing` must tell siblings apart, unless they are leaves.
    pub fn key(&self, first: f64, node: usize, standing: impl Fn(usize) -> [f64; 2]) -> Key {
        let mut key = Key::with_capacity(8);
        self.forks(node).for_each(|fork| key.extend(standing(fork).into_iter().rev()));
        key.push(first);
        key.reverse();
        key.truncate(1 + 2 * Self::KEYED_LEVELS);
        key
    }

    /// The other leaves whose [`key`](Self::key) shares a branch with that of `node`.
    pub fn leaves_moved_by(&self, node: usize) -> Vec<usize> {
        let (mut open, mut leaves) = (Vec::from_iter(self.forks(node).last()), Vec::new());
        while let Some(next) = open.pop() {
            open.extend(&self.children[next]);
            leaves.extend((self.children[next].is_empty() && next != node).then_some(next));
        }
        leaves
    }
}

/// The amounts of whole branches, each fetched when it is first needed. It holds for one call.
#[derive(Default)]
pub struct Sums(RefCell<Vec<(QueueAmount, Resource, Vec<f64>)>>);

impl Sums {
    /// The sum over a node and all below it.
    pub fn of(&self, tree: &Tree, node: usize, which: QueueAmount, resource: Resource) -> f64 {
        let mut columns = self.0.borrow_mut();
        let known = columns.iter().position(|column| (column.0, column.1) == (which, resource));
        let index = known.unwrap_or_else(|| {
            let mut column = Queue::column(which, resource);
            column.resize(tree.size(), 0.0);
            for &node in tree.top_down[1..].iter().rev() {
                column[tree.parents[node]] += column[node];
            }
            columns.push((which, resource, column));
            columns.len() - 1
        });
        columns[index].2[node]
    }
}
