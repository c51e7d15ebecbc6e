//! A frontier is a set of trie nodes that a walk has reached together: what is left of each token
//! after a lexeme has ended part-way. Its children are made on first use, so it is a trie too.

use std::sync::OnceLock;

use super::Index;
use super::token_set::{Ranks, SetId};
use crate::vocabulary::TokenId;
use crate::vocabulary::trie::NodeId;

/// One node of the trie, or an interned set of them. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frontier(u32);

impl Frontier {
    const SET: u32 = 1 << 31;

    pub(super) const fn node(node: NodeId) -> Self {
        Self(node)
    }

    /// The node, if it is a single one, and else the number of its set.
    #[inline]
    fn kind(self) -> Result<NodeId, u32> {
        self.0.checked_sub(Self::SET).map_or(Ok(self.0), Err)
    }
}

pub(super) struct NodeSet {
    nodes: Box<[NodeId]>,
    /// The tokens that end at one of the nodes.
    tokens: Option<SetId>,
    /// The same, if it is one token: a mask's own list takes that more cheaply than a set.
    only_token: Option<TokenId>,
    has_children: bool,
    has_quote_below: bool,
    children: OnceLock<Children>,
}

struct Children {
    /// The bytes below 128 that have a child, a bit each.
    ascii: u128,
    /// See [`Index::quoting_bytes`].
    quoting: u128,
    by_byte: Box<[(u8, Frontier)]>,
}

/// A frontier where a lexeme ends, with what a mask asks of it at hand.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    pub(super) frontier: Frontier,
    pub(super) tokens: Option<SetId>,
    pub(super) has_children: bool,
}

/// Two frontiers, and the nodes of the first that are not in the second.
pub(super) type Difference = ((Frontier, Frontier), Option<Exits>);

/// The tokens that end at a frontier.
pub(super) enum Ending<'a> {
    Listed(&'a [u32]),
    Set(SetId),
}

impl Index {
    /// `nodes` must not be empty.
    pub(super) fn frontier(&self, mut nodes: Vec<NodeId>) -> Frontier {
        nodes.sort_unstable();
        nodes.dedup();
        if let [node] = *nodes {
            return Frontier(node);
        }
        Frontier(
            Frontier::SET
                | self.node_sets.intern(
                    nodes,
                    |set, nodes| *set.nodes == **nodes,
                    |nodes| self.new_set(nodes),
                ),
        )
    }

    fn tokens_at(&self, nodes: &[NodeId]) -> Option<SetId> {
        let mut ranks = Ranks::default();
        nodes.iter().for_each(|&node| ranks.add(self.trie().node(node).own_ranks()));
        self.set_of_ranks(ranks)
    }

    pub(super) fn exits(&self, nodes: Vec<NodeId>) -> Option<Exits> {
        let frontier = (!nodes.is_empty()).then(|| self.frontier(nodes))?;
        let tokens = frontier
            .kind()
            .map_or_else(|set| self.node_sets[set].tokens, |node| self.tokens_at(&[node]));
        Some(Exits { frontier, tokens, has_children: self.has_children(frontier) })
    }

    fn new_set(&self, nodes: Vec<NodeId>) -> NodeSet {
        self.count_bytes(size_of::<NodeSet>() + 32 + size_of_val(&*nodes));
        let each = || nodes.iter().map(|&node| self.trie().node(node));
        let mut tokens = each().flat_map(|node| self.trie().tokens(node.own_ranks()));
        NodeSet {
            only_token: tokens.next().copied().filter(|_| tokens.next().is_none()),
            tokens: self.tokens_at(&nodes),
            has_children: each().any(|node| !node.children().is_empty()),
            has_quote_below: each().any(|node| node.has_quote_below),
            children: OnceLock::new(),
            nodes: nodes.into(),
        }
    }

    #[inline]
    pub(super) fn nodes<'a>(&'a self, frontier: &'a Frontier) -> &'a [NodeId] {
        frontier
            .kind()
            .map_or_else(|set| &*self.node_sets[set].nodes, |_| std::slice::from_ref(&frontier.0))
    }

    #[inline]
    pub(super) fn ending(&self, frontier: Frontier) -> Ending<'_> {
        match frontier.kind() {
            Ok(node) => Ending::Listed(self.trie().tokens(self.trie().node(node).own_ranks())),
            Err(set) => match &self.node_sets[set] {
                NodeSet { tokens: Some(set), only_token: None, .. } => Ending::Set(*set),
                NodeSet { only_token, .. } => Ending::Listed(only_token.as_slice()),
            },
        }
    }

    #[inline]
    pub(super) fn has_children(&self, frontier: Frontier) -> bool {
        frontier.kind().map_or_else(
            |set| self.node_sets[set].has_children,
            |node| !self.trie().node(node).children().is_empty(),
        )
    }

    #[inline]
    pub(super) fn has_quote_below(&self, frontier: Frontier) -> bool {
        frontier.kind().map_or_else(
            |set| self.node_sets[set].has_quote_below,
            |node| self.trie().node(node).has_quote_below,
        )
    }

    #[inline]
    pub(crate) fn child(&self, frontier: Frontier, byte: u8) -> Option<Frontier> {
        let Children { ascii, by_byte, .. } = match frontier.kind() {
            Ok(node) => return self.trie().child(node, byte).map(Frontier),
            Err(set) => self.children_of(set),
        };
        let place = match byte {
            0..0x80 => {
                (ascii >> byte & 1 == 1).then(|| (ascii & ((1 << byte) - 1)).count_ones() as usize)
            }
            _ => by_byte.binary_search_by_key(&byte, |&(byte, _)| byte).ok(),
        };
        Some(by_byte[place?].1)
    }

    /// The bytes below 128 that are a quote after `frontier`, or lead to one. A backslash counts
    /// only if it does so by way of `\u`, which can stand for any character.
    pub(super) fn quoting_bytes(&self, frontier: Frontier) -> u128 {
        match frontier.kind() {
            Ok(node) => self.quoting_among(
                self.trie()
                    .node(node)
                    .children()
                    .map(|child| (self.trie().node(child).byte, Frontier(child))),
            ),
            Err(set) => self.children_of(set).quoting,
        }
    }

    fn quoting_among(&self, children: impl Iterator<Item = (u8, Frontier)>) -> u128 {
        let quoting = children.filter(|&(byte, child)| match byte {
            b'"' => true,
            b'\\' => self.nodes(&child).iter().any(|&node| {
                self.trie().child(node, b'u').is_some_and(|u| self.trie().node(u).has_quote_below)
            }),
            _ => byte.is_ascii() && self.has_quote_below(child),
        });
        quoting.fold(0, |bytes, (byte, _)| bytes | 1 << byte)
    }

    #[inline]
    fn children_of(&self, set: u32) -> &Children {
        let set = &self.node_sets[set];
        set.children.get_or_init(|| self.merge_children(&set.nodes))
    }

    #[cold]
    fn merge_children(&self, nodes: &[NodeId]) -> Children {
        let trie = self.trie();
        let children = nodes.iter().flat_map(|&node| trie.node(node).children());
        let mut children: Vec<_> = children.map(|child| (trie.node(child).byte, child)).collect();
        children.sort_unstable();
        let merge = |alike: &[(u8, NodeId)]| {
            (alike[0].0, self.frontier(alike.iter().map(|&(_, child)| child).collect()))
        };
        let by_byte: Box<[_]> = children.chunk_by(|a, b| a.0 == b.0).map(merge).collect();
        self.count_bytes(size_of_val(&*by_byte));
        let ascii = by_byte
            .iter()
            .filter(|(byte, _)| byte.is_ascii())
            .fold(0, |set, (byte, _)| set | 1 << byte);
        let quoting = self.quoting_among(by_byte.iter().copied());
        Children { ascii, quoting, by_byte }
    }

    /// The nodes of `frontier` that are not in `removed`, if there are any.
    pub(super) fn without(&self, frontier: Frontier, removed: Frontier) -> Option<Exits> {
        let has_key = |(known, _): &Difference, key: &(Frontier, Frontier)| known == key;
        if let Some((_, rest)) = self.differences.find((frontier, removed), has_key) {
            return *rest;
        }
        let is_kept = |node: &NodeId| self.nodes(&removed).binary_search(node).is_err();
        let rest = self.exits(self.nodes(&frontier).iter().copied().filter(is_kept).collect());
        self.count_bytes(size_of::<Difference>() + 32);
        self.differences.intern((frontier, removed), has_key, |key| (key, rest));
        rest
    }
}
