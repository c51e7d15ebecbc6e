//! A frontier is a set of trie nodes that a walk has reached together: what is left of each token
//! after a lexeme has ended part-way. Its children are made on first use, so it is a trie too.

use std::sync::OnceLock;

use super::Index;
use super::token_set::{Ranks, SetId};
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
    has_children: bool,
    has_quote_below: bool,
    children: OnceLock<Children>,
}

struct Children {
    /// The bytes below 128 that have a child, a bit each.
    ascii: u128,
    by_byte: Box<[(u8, Frontier)]>,
}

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

    fn new_set(&self, nodes: Vec<NodeId>) -> NodeSet {
        self.count_bytes(size_of::<NodeSet>() + 32 + size_of_val(&*nodes));
        let each = || nodes.iter().map(|&node| self.trie().node(node));
        let mut ending = Ranks::default();
        each().for_each(|node| ending.add(node.own_ranks()));
        NodeSet {
            tokens: self.set_of_ranks(ending),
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
            Err(set) => self.node_sets[set].tokens.map_or(Ending::Listed(&[]), Ending::Set),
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
        let Children { ascii, by_byte } = match frontier.kind() {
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
        Children { ascii, by_byte }
    }

    /// The nodes of `frontier` that are not in `removed`, if there are any.
    pub(super) fn without(&self, frontier: Frontier, removed: Frontier) -> Option<Frontier> {
        if let Some(&known) = self.differences.read().get(&(frontier, removed)) {
            return Some(known);
        }
        let is_kept = |node: &NodeId| self.nodes(&removed).binary_search(node).is_err();
        let kept: Vec<_> = self.nodes(&frontier).iter().copied().filter(is_kept).collect();
        let rest = (!kept.is_empty()).then(|| self.frontier(kept))?;
        self.count_bytes(32);
        self.differences.write().insert((frontier, removed), rest);
        Some(rest)
    }
}
