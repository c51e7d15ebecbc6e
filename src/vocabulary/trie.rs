//! The text tokens as a trie. A node's children lie side by side, and the tokens under it are one
//! range of the sorted tokens, so that a walk can take a whole subtree at once.
//!
//! Short and long tokens have a root each. Most states of a counter look alike to the short ones,
//! which leaves only the few long ones to walk again.

use std::ops::Range;

use super::{Chars, TokenId};
use crate::limits::recurse;

/// A node's place in its trie.
pub(crate) type NodeId = u32;

/// What a walk reads at every node.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Node {
    /// The ASCII bytes that lead to children, a bit each. Those children come first.
    pub(crate) ascii: u128,
    first_child: NodeId,
    /// Where its tokens start among the sorted ones. Those that end here come first.
    first_rank: u32,
    /// How many tokens end here.
    ending: u32,
    /// UTF-8 uses 243 bytes, so a node has no more children.
    child_count: u8,
    /// How many of them are ASCII, since counting bits is slow without an instruction for it.
    ascii_count: u8,
    /// The byte that leads here.
    pub(crate) byte: u8,
    pub(crate) has_quote_below: bool,
}

impl Node {
    #[inline]
    pub(crate) fn children(&self) -> Range<NodeId> {
        self.first_child..self.first_child + u32::from(self.child_count)
    }

    /// The children that a byte from 128 on leads to.
    #[inline]
    pub(crate) fn high_children(&self) -> Range<NodeId> {
        self.first_child + u32::from(self.ascii_count)..self.children().end
    }

    /// The child for an ASCII byte that has one.
    #[inline]
    pub(crate) fn ascii_child(&self, byte: u8) -> NodeId {
        if byte < 64 {
            self.first_child + (self.ascii as u64 & ((1 << byte) - 1)).count_ones()
        } else {
            self.high_children().start - ((self.ascii >> 64) as u64 >> (byte - 64)).count_ones()
        }
    }

    /// The ranks of the tokens that end here.
    #[inline]
    pub(crate) fn own_ranks(&self) -> Range<u32> {
        self.first_rank..self.first_rank + self.ending
    }
}

/// What the tokens hold past a node.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Below {
    /// Their ASCII bytes, a bit each.
    ascii: u128,
    /// Their lead bytes from 0xC0 on, a bit each. Bytes that break UTF-8 count as 0xC0.
    leads: u64,
    /// Where they end among the sorted tokens.
    pub(crate) end_rank: u32,
    /// The most characters that one of them goes on for.
    pub(crate) chars: u16,
    /// How many they have up to the node.
    pub(crate) chars_before: u16,
}

impl Below {
    #[inline]
    pub(crate) fn held(&self) -> Chars {
        Chars { ascii: self.ascii, leads: self.leads }
    }
}

const MALFORMED: u64 = 1;

pub(crate) struct Trie {
    nodes: Vec<Node>,
    below: Vec<Below>,
    /// The short tokens sorted by their bytes, and then the long ones.
    sorted: Vec<TokenId>,
    /// The characters in each of them.
    char_counts: Vec<u16>,
    /// The characters in a short token, at most, and in any token.
    pub(crate) reach: [u32; 2],
}

impl Trie {
    /// The roots of the short tokens and of the long ones.
    pub(crate) const ROOTS: [NodeId; 2] = [0, 1];
    /// The same roots without the tokens that start with a space.
    pub(crate) const SPACELESS_ROOTS: [NodeId; 2] = [2, 3];

    pub(super) fn new(tokens: &[(TokenId, &[u8])]) -> Self {
        let longest = tokens.iter().map(|(_, text)| count_chars(text)).max().unwrap_or(0);
        let short = 16.min(longest.div_ceil(2));
        let mut entries: Vec<Entry<'_>> =
            tokens.iter().map(|&(id, text)| Entry::new(id, text, short)).collect();
        entries.sort_unstable();
        // Growing them would leave the allocator holding as much again.
        let room = most_nodes(&entries);
        let mut trie = Self {
            nodes: Vec::with_capacity(room),
            below: Vec::with_capacity(room),
            sorted: entries.iter().map(|entry| entry.id).collect(),
            char_counts: entries.iter().map(|entry| count_chars(entry.text) as u16).collect(),
            reach: [short, longest],
        };
        trie.nodes.resize(4, Node::default());
        trie.below.resize(4, Below::default());
        let (shorts, longs) = entries.split_at(entries.partition_point(|entry| !entry.is_long));
        trie.fill(Self::ROOTS[0], shorts, 0, 0, 0);
        trie.fill(Self::ROOTS[1], longs, shorts.len() as u32, 0, 0);
        for (root, copy) in Self::ROOTS.into_iter().zip(Self::SPACELESS_ROOTS) {
            trie.copy_without_space(root, copy);
        }
        trie
    }

    /// Fills in a node for `entries`, which share `depth` bytes, the last `unfinished` of them
    /// part of a character.
    fn fill(
        &mut self,
        id: NodeId,
        entries: &[Entry<'_>],
        first_rank: u32,
        depth: usize,
        unfinished: usize,
    ) {
        let ending = entries.iter().take_while(|entry| entry.text.len() == depth).count();
        let branches = || entries[ending..].chunk_by(|a, b| a.text[depth] == b.text[depth]);
        let first_child = self.nodes.len() as NodeId;
        self.nodes.extend(
            branches().map(|branch| Node { byte: branch[0].text[depth], ..Node::default() }),
        );
        self.below.resize(self.nodes.len(), Below::default());
        let child_count = (self.nodes.len() as NodeId - first_child) as u8;
        let mut node = Node {
            first_child,
            child_count,
            first_rank,
            ending: ending as u32,
            ..self.nodes[id as usize]
        };
        let chars_before = entries
            .first()
            .filter(|_| depth > 0)
            .map_or(0, |entry| count_chars(&entry.text[..depth]) as u16);
        let mut below = Below { chars_before, end_rank: node.own_ranks().end, ..Below::default() };
        for (child, branch) in node.children().zip(branches()) {
            let byte = branch[0].text[depth];
            let still_unfinished = match str::from_utf8(&branch[0].text[depth - unfinished..=depth])
            {
                Ok(_) => 0,
                Err(error) if error.error_len().is_none() => unfinished + 1,
                Err(_) => {
                    below.leads |= MALFORMED;
                    0
                }
            };
            recurse(|| self.fill(child, branch, below.end_rank, depth + 1, still_unfinished));
            let further = self.below[child as usize];
            node.ascii |= if byte < 0x80 { 1 << byte } else { 0 };
            below.ascii |= node.ascii | further.ascii;
            below.leads |= further.leads | if byte >= 0xC0 { 1 << (byte - 0xC0) } else { 0 };
            below.end_rank = further.end_rank;
            below.chars = below.chars.max(further.chars + u16::from(!is_continuation(byte)));
        }
        node.ascii_count = node.ascii.count_ones() as u8;
        node.has_quote_below = below.ascii >> b'"' & 1 == 1;
        (self.nodes[id as usize], self.below[id as usize]) = (node, below);
    }

    fn copy_without_space(&mut self, root: NodeId, copy: NodeId) {
        let (node, first_child) = (*self.node(root), self.nodes.len() as NodeId);
        for child in node.children() {
            if self.node(child).byte != b' ' {
                self.nodes.push(*self.node(child));
                self.below.push(*self.below(child));
            }
        }
        let child_count = (self.nodes.len() as NodeId - first_child) as u8;
        let ascii = node.ascii & !(1 << b' ');
        self.nodes[copy as usize] =
            Node { ascii, ascii_count: ascii.count_ones() as u8, first_child, child_count, ..node };
        // Its range of tokens has a hole, so it must never be taken whole.
        self.below[copy as usize] = Below { leads: MALFORMED, ..*self.below(root) };
    }

    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub(crate) fn below(&self, id: NodeId) -> &Below {
        &self.below[id as usize]
    }

    #[inline]
    pub(crate) fn child(&self, id: NodeId, byte: u8) -> Option<NodeId> {
        let node = self.node(id);
        if byte < 0x80 {
            return (node.ascii >> byte & 1 == 1).then(|| node.ascii_child(byte));
        }
        let high = node.high_children();
        let nodes = &self.nodes[high.start as usize..high.end as usize];
        nodes
            .binary_search_by_key(&byte, |child| child.byte)
            .ok()
            .map(|index| high.start + index as NodeId)
    }

    #[inline]
    pub(crate) fn tokens(&self, ranks: Range<u32>) -> &[TokenId] {
        &self.sorted[ranks.start as usize..ranks.end as usize]
    }

    pub(crate) fn char_counts(&self, ranks: Range<u32>) -> &[u16] {
        &self.char_counts[ranks.start as usize..ranks.end as usize]
    }

    pub(crate) fn token_count(&self) -> u32 {
        self.sorted.len() as u32
    }

    /// Each token that `text` starts with, and its length.
    pub(crate) fn prefixes(&self, text: &[u8]) -> impl Iterator<Item = (TokenId, usize)> {
        Self::ROOTS.into_iter().flat_map(move |root| {
            let path = text.iter().scan(root, |node, &byte| {
                *node = self.child(*node, byte)?;
                Some(*node)
            });
            path.zip(1..).filter_map(|(node, length)| {
                Some((*self.tokens(self.node(node).own_ranks()).last()?, length))
            })
        })
    }
}

/// Ordered as the trie lays tokens out.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    is_long: bool,
    /// Settles most comparisons without reading the text.
    first_bytes: u64,
    text: &'a [u8],
    id: TokenId,
}

impl<'a> Entry<'a> {
    fn new(id: TokenId, text: &'a [u8], short: u32) -> Self {
        let first_bytes =
            u64::from_be_bytes(std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)));
        Self { is_long: count_chars(text) > short, first_bytes, text, id }
    }
}

/// Counts a node for each byte that a token does not share with the one before it, and the roots
/// with the children that they copy.
fn most_nodes(sorted: &[Entry<'_>]) -> usize {
    let shared = sorted.array_windows().filter(|[a, b]| a.is_long == b.is_long);
    let shared = shared.map(|[a, b]| a.text.iter().zip(b.text).take_while(|(a, b)| a == b).count());
    4 + 2 * 256 + sorted.iter().map(|entry| entry.text.len()).sum::<usize>() - shared.sum::<usize>()
}

pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The characters that `text` touches, counting one that began before it.
pub(super) fn count_chars(text: &[u8]) -> u32 {
    1 + text[1..].iter().filter(|&&byte| !is_continuation(byte)).count() as u32
}
