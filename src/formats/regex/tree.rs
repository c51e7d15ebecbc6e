//! A parsed regex. Nodes refer to each other by index, so a deep tree drops without recursion.

use std::ops::Index;

use crate::regex::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

/// A direction in the text, or the end of the text that lies in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Behind,
    Ahead,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// A text, a class, or nothing.
    Leaf(Pattern),
    Concat(Vec<NodeId>),
    Or(Vec<NodeId>),
    Repeat {
        body: NodeId,
        min: u32,
        max: u32,
    },
    /// The start or the end of the whole text.
    Anchor(Side),
    /// Word boundaries and line anchors are written with these too.
    Look {
        side: Side,
        body: NodeId,
        is_negated: bool,
    },
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// Its language, if it holds no assertion.
    pub(super) plain: Option<Pattern>,
}

#[derive(Debug, Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
}

impl Tree {
    /// The work of making one node and its pattern.
    pub(super) const NODE_WORK: usize = 8;

    pub(super) fn add(&mut self, kind: Kind) -> NodeId {
        let plain = match kind {
            Kind::Concat(ref parts) | Kind::Or(ref parts) if parts.len() == 1 => return parts[0],
            Kind::Repeat { body, min: 1, max: 1 } => return body,
            Kind::Leaf(ref pattern) => Some(pattern.clone()),
            Kind::Concat(ref parts) => self.plain_parts(parts).map(Pattern::concat),
            Kind::Or(ref parts) => self.plain_parts(parts).map(Pattern::or),
            Kind::Repeat { body, min, max } => {
                self[body].plain.clone().map(|body| body.repeat(min, max))
            }
            Kind::Anchor(_) | Kind::Look { .. } => None,
        };
        self.nodes.push(Node { kind, plain });
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// The languages of `parts`, if none of them holds an assertion.
    pub(super) fn plain_parts(&self, parts: &[NodeId]) -> Option<impl Iterator<Item = Pattern>> {
        let patterns = parts.iter().map(|&part| &self[part].plain);
        patterns.clone().all(Option::is_some).then(|| patterns.flatten().cloned())
    }
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}
