//! A regular language over Unicode scalar values, as an immutable tree with shared parts.
//! A pattern knows no vocabulary, so it can be built once and kept in a `static`.

use std::any::Any;
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use hashbrown::HashSet;
use regex_syntax::hir::ClassUnicodeRange;

use crate::limits::recurse;

/// A set of characters.
pub(crate) type CharSet = regex_syntax::hir::ClassUnicode;

/// The upper bound of a repeat or a length that has none.
pub(crate) const UNBOUNDED: u32 = u32::MAX;

/// One state of an automaton that is too large to write as a regex, such as the numbers
/// that are a multiple of 0.123456789. Its language is finite or regular, and never empty.
pub(crate) trait Machine: Any + Debug + Send + Sync {
    /// Whether the text may end here.
    fn accepts(&self) -> bool;

    /// Disjoint sets of ASCII bytes, a bit each, with what may follow any byte of the set.
    fn moves(&self) -> Vec<(u128, Pattern)> {
        Vec::new()
    }

    /// For a machine that reads more than printable ASCII, in place of `moves`: classes, which may
    /// overlap, with what may follow a character of the class.
    fn class_moves(&self) -> Vec<(Pattern, Pattern)> {
        Vec::new()
    }

    /// A short text that it accepts, if it can tell one more quickly than a search of its moves would.
    fn ending(&self) -> Option<String> {
        None
    }

    /// The bytes of a table that it keeps alive.
    fn table_bytes(&self) -> usize {
        0
    }
}

/// A machine that can be hashed and compared without its type.
#[derive(Clone, Debug)]
pub(crate) struct AnyMachine {
    pub(super) machine: Arc<dyn Machine>,
    hash: u64,
    equals: fn(&dyn Any, &dyn Any) -> bool,
}

impl PartialEq for AnyMachine {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (self.equals)(&*self.machine, &*other.machine)
    }
}

impl Eq for AnyMachine {}

impl Hash for AnyMachine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Text(Box<str>),
    Class(CharSet),
    Concat,
    Or,
    And,
    Not,
    Repeat { min: u32, max: u32 },
    Sized { min: u32, max: u32 },
    JsonContent,
    Machine(AnyMachine),
}

/// A set of strings. Equality and hashing go by structure, not by language.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(Arc<Node>);

#[derive(Debug)]
struct Node {
    operator: Operator,
    parts: Vec<Pattern>,
    hash: u64,
    nullable: bool,
    plain: bool,
    depth: u32,
    /// The lexer that imported it last, in the high half, and its expression there.
    import: AtomicU64,
}

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

impl Pattern {
    /// What a format charges for each byte of its users' text that it makes a pattern of. The lexer
    /// keeps a node of about 200 bytes for each.
    pub(crate) const TEXT_WORK: usize = 5;

    fn new(operator: Operator, parts: Vec<Self>) -> Self {
        let mut hasher = HASHER.build_hasher();
        std::mem::discriminant(&operator).hash(&mut hasher);
        parts.hash(&mut hasher);
        let all_nullable = parts.iter().all(Self::is_nullable);
        let nullable = match &operator {
            Operator::Text(text) => {
                text.hash(&mut hasher);
                text.is_empty()
            }
            Operator::Class(set) => {
                set.iter().for_each(|range| (range.start(), range.end()).hash(&mut hasher));
                false
            }
            Operator::Concat | Operator::And | Operator::JsonContent => all_nullable,
            Operator::Or => parts.iter().any(Self::is_nullable),
            Operator::Not => !all_nullable,
            Operator::Repeat { min, max } => {
                (min, max).hash(&mut hasher);
                *min == 0 || all_nullable
            }
            Operator::Sized { min, max } => {
                (min, max).hash(&mut hasher);
                *min == 0 && all_nullable
            }
            Operator::Machine(any) => {
                any.hash(&mut hasher);
                any.machine.accepts()
            }
        };
        let plain = !matches!(operator, Operator::And | Operator::Not | Operator::Sized { .. })
            && parts.iter().all(|part| part.0.plain);
        let depth = parts.iter().map(|part| part.0.depth + 1).max().unwrap_or(0);
        Self(Arc::new(Node {
            operator,
            parts,
            hash: hasher.finish(),
            nullable,
            plain,
            depth,
            import: AtomicU64::new(0),
        }))
    }

    /// No string at all.
    pub(crate) fn nothing() -> Self {
        static NOTHING: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(Operator::Or, vec![]));
        NOTHING.clone()
    }

    /// The empty string alone.
    pub(crate) fn empty() -> Self {
        static EMPTY: LazyLock<Pattern> = LazyLock::new(|| Pattern::text(""));
        EMPTY.clone()
    }

    /// Any one character.
    pub(crate) fn any_char() -> Self {
        static ANY: LazyLock<Pattern> = LazyLock::new(|| Pattern::ranges([('\0', char::MAX)]));
        ANY.clone()
    }

    /// Every string.
    pub(crate) fn any_text() -> Self {
        static ANY: LazyLock<Pattern> = LazyLock::new(|| Pattern::any_char().star());
        ANY.clone()
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::new(Operator::Text(text.into()), vec![])
    }

    /// One character of `set`.
    pub(crate) fn class(set: CharSet) -> Self {
        if set.ranges().is_empty() {
            Self::nothing()
        } else {
            Self::new(Operator::Class(set), vec![])
        }
    }

    /// One character of any of the inclusive ranges.
    pub(crate) fn ranges(ranges: impl IntoIterator<Item = (char, char)>) -> Self {
        Self::class(CharSet::new(ranges.into_iter().map(|(a, z)| ClassUnicodeRange::new(a, z))))
    }

    pub(crate) fn machine<M: Machine + Hash + Eq>(machine: M) -> Self {
        let hash = HASHER.hash_one(&machine);
        let equals = |a: &dyn Any, b: &dyn Any| a.downcast_ref::<M>() == b.downcast_ref::<M>();
        Self::new(
            Operator::Machine(AnyMachine { machine: Arc::new(machine), hash, equals }),
            vec![],
        )
    }

    pub(crate) fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().filter(|part| part.as_text() != Some("")).collect();
        if parts.iter().any(Self::is_nothing) {
            return Self::nothing();
        }
        Self::join(Operator::Concat, parts, Self::empty)
    }

    pub(crate) fn or(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().filter(|part| !part.is_nothing()).collect();
        Self::join(Operator::Or, parts, Self::nothing)
    }

    pub(crate) fn and(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_any_text()).collect();
        if parts.iter().any(Self::is_nothing) {
            return Self::nothing();
        }
        Self::join(Operator::And, parts, Self::any_text)
    }

    fn join(operator: Operator, mut parts: Vec<Self>, identity: fn() -> Self) -> Self {
        if parts.len() > 1 {
            Self::new(operator, parts)
        } else {
            parts.pop().unwrap_or_else(identity)
        }
    }

    /// Every string that this pattern does not match.
    pub(crate) fn complement(self) -> Self {
        match self.0.operator {
            Operator::Not => self.0.parts[0].clone(),
            _ if self.is_nothing() => Self::any_text(),
            _ if self.is_any_text() => Self::nothing(),
            _ => Self::new(Operator::Not, vec![self]),
        }
    }

    /// From `min` to `max` strings of this pattern in a row. The count is never unrolled.
    pub(crate) fn repeat(self, min: u32, max: u32) -> Self {
        match (min, max) {
            _ if min > max || (min > 0 && self.is_nothing()) => Self::nothing(),
            _ if max == 0 || self.is_nothing() => Self::empty(),
            (1, 1) => self,
            _ => Self::new(Operator::Repeat { min, max }, vec![self]),
        }
    }

    pub(crate) fn optional(self) -> Self {
        self.repeat(0, 1)
    }

    pub(crate) fn star(self) -> Self {
        self.repeat(0, UNBOUNDED)
    }

    pub(crate) fn plus(self) -> Self {
        self.repeat(1, UNBOUNDED)
    }

    /// The strings of this pattern that are from `min` to `max` characters long.
    pub(crate) fn sized(self, min: u32, max: u32) -> Self {
        match (min, max) {
            (0, UNBOUNDED) => self,
            _ if min > max || self.is_nothing() => Self::nothing(),
            _ if self.is_any_text() => Self::any_char().repeat(min, max),
            _ => Self::new(Operator::Sized { min, max }, vec![self]),
        }
    }

    /// Every way to spell a string of this pattern between JSON quotes, the quotes left out.
    /// Surrogate escapes come in pairs.
    pub(crate) fn json_content(self) -> Self {
        if self.is_nothing() { self } else { Self::new(Operator::JsonContent, vec![self]) }
    }

    /// Whether the empty string matches.
    pub(crate) fn is_nullable(&self) -> bool {
        self.0.nullable
    }

    /// Whether this is [`Pattern::nothing`]. [`Inspector`](super::Inspector) decides emptiness.
    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self.0.operator, Operator::Or) && self.0.parts.is_empty()
    }

    /// Whether this is [`Pattern::any_text`] by structure.
    pub(crate) fn is_any_text(&self) -> bool {
        matches!(self.0.operator, Operator::Repeat { min: 0, max: UNBOUNDED })
            && matches!(self.0.parts[0].as_class(), Some(set)
                if set.ranges() == [ClassUnicodeRange::new('\0', char::MAX)])
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Operator::Text(text) = &self.0.operator { Some(text) } else { None }
    }

    pub(crate) fn as_class(&self) -> Option<&CharSet> {
        if let Operator::Class(set) = &self.0.operator { Some(set) } else { None }
    }

    /// Whether it is free of intersection, complement and lengths, so that only `nothing` is empty.
    pub(super) fn is_plain(&self) -> bool {
        self.0.plain
    }

    pub(super) fn depth(&self) -> usize {
        self.0.depth as usize
    }

    pub(super) fn is_json_content(&self) -> bool {
        matches!(self.0.operator, Operator::JsonContent)
    }

    pub(crate) fn operator(&self) -> &Operator {
        &self.0.operator
    }

    pub(crate) fn parts(&self) -> &[Self] {
        &self.0.parts
    }

    /// Whether anything else holds this node, so that it may be met again.
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// The number that [`note_import`](Self::note_import) was last given, if that was for `lexer`.
    #[inline]
    pub(super) fn known_import(&self, lexer: NonZeroU32) -> Option<u32> {
        let import = self.0.import.load(Ordering::Acquire);
        (import >> 32 == u64::from(lexer.get())).then_some(import as u32)
    }

    pub(super) fn note_import(&self, lexer: NonZeroU32, number: u32) {
        self.0.import.store(u64::from(lexer.get()) << 32 | u64::from(number), Ordering::Release);
    }

    /// The bytes that this node holds, its parts aside.
    pub(super) fn own_memory_usage(&self) -> usize {
        let held = match &self.0.operator {
            Operator::Text(text) => text.len(),
            Operator::Class(set) => size_of_val(set.ranges()),
            Operator::Machine(any) => any.machine.table_bytes(),
            _ => size_of_val(self.parts()),
        };
        size_of::<Node>() + 48 + held
    }

    /// Identifies this node for as long as a clone of it lives.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    /// `met` keeps the comparison linear where parts are shared.
    fn equals(&self, other: &Self, met: &mut HashSet<(usize, usize)>) -> bool {
        let (ours, theirs) = (&*self.0, &*other.0);
        std::ptr::eq(ours, theirs)
            || (ours.hash == theirs.hash
                && ours.operator == theirs.operator
                && ours.parts.len() == theirs.parts.len()
                && (ours.parts.is_empty()
                    || (self.is_shared()
                        && other.is_shared()
                        && !met.insert((self.address(), other.address())))
                    || recurse(|| {
                        ours.parts.iter().zip(&theirs.parts).all(|(a, b)| a.equals(b, met))
                    })))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other, &mut HashSet::new())
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Drop for Node {
    /// Frees a deep tree without recursion.
    fn drop(&mut self) {
        while let Some(part) = self.parts.pop() {
            if let Some(mut node) = Arc::into_inner(part.0) {
                self.parts.append(&mut node.parts);
            }
        }
    }
}
