//! What all the grammars of one compiler share. It only grows; when it is too large, the compiler
//! starts a new one, and this one goes when its last matcher has moved over.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;
use hashbrown::HashMap;
use parking_lot::RwLock;

use super::frontier::{Difference, Frontier, NodeSet};
use super::prices::Grades;
use super::summary::Summary;
use super::token_set::{SetId, TokenSet, Union};
use crate::grammar::TokenRanges;
use crate::interner::Interner;
use crate::limits::Limits;
use crate::regex::{Expr, Lexer};
use crate::vocabulary::trie::Trie;
use crate::vocabulary::{Chars, Vocabulary};

pub(crate) struct Index {
    pub(crate) vocabulary: Vocabulary,
    pub(crate) lexer: Lexer,
    pub(crate) limits: Limits,
    /// Where every token starts.
    pub(crate) root: Frontier,
    /// The same for a first token whose leading space is dropped.
    pub(crate) first_root: Frontier,
    pub(super) token_sets: Interner<TokenSet>,
    pub(super) node_sets: Interner<NodeSet>,
    pub(super) summaries: Interner<Summary>,
    pub(super) unions: Interner<Union>,
    pub(super) grades: RwLock<HashMap<(Frontier, Expr), Arc<Grades>>>,
    pub(super) differences: Interner<Difference>,
    pub(super) range_sets: RwLock<HashMap<TokenRanges, SetId>>,
    /// The masks of the short tokens that are made of some characters. Few sets of those are in use.
    pub(super) made_of: Interner<(Chars, OnceLock<Vec<u32>>)>,
    /// The mask of every token in the trie.
    pub(super) text_tokens: OnceLock<Vec<u32>>,
    bytes: CachePadded<AtomicUsize>,
    /// Set once the compiler has a newer index.
    pub(crate) is_retired: AtomicBool,
}

impl Index {
    pub(crate) fn new(vocabulary: &Vocabulary, limits: &Limits) -> Self {
        let slots = (limits.cache_bytes as usize >> 12).min(1 << 13);
        let mut index = Self {
            vocabulary: vocabulary.clone(),
            lexer: Lexer::new(vocabulary.alphabet(), limits),
            limits: *limits,
            root: Frontier::node(0),
            first_root: Frontier::node(0),
            token_sets: Interner::default(),
            node_sets: Interner::default(),
            summaries: Interner::with_recent(slots),
            unions: Interner::with_recent(slots / 4),
            grades: RwLock::default(),
            differences: Interner::with_recent(slots / 32),
            range_sets: RwLock::default(),
            made_of: Interner::default(),
            text_tokens: OnceLock::new(),
            bytes: Default::default(),
            is_retired: AtomicBool::new(false),
        };
        let spaces = Trie::ROOTS.into_iter().filter_map(|root| vocabulary.trie().child(root, b' '));
        index.root = index.frontier(Trie::ROOTS.to_vec());
        index.first_root = index.frontier(spaces.chain(Trie::SPACELESS_ROOTS).collect());
        index
    }

    #[inline]
    pub(super) fn trie(&self) -> &Trie {
        self.vocabulary.trie()
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.bytes.load(Ordering::Relaxed) + self.lexer.memory_usage()
    }

    pub(super) fn count_bytes(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }
}
