//! Joins grammars to a vocabulary, and keeps what they have learnt within a byte limit.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::error::Result;
use crate::formats::{Grammar, Source};
use crate::grammar::Form;
use crate::limits::Limits;
use crate::mask::Index;
use crate::matcher::{Matcher, MatcherOptions};
use crate::runtime::{Runtime, Tables};
use crate::vocabulary::Vocabulary;

/// Compiles grammars for one vocabulary. Keep one for as long as the model is served: most of the
/// work on a mask is shared by all its grammars. Clones share their caches, and threads may too.
#[derive(Clone)]
pub struct Compiler(Arc<Shared>);

struct Shared {
    vocabulary: Vocabulary,
    limits: Limits,
    index: RwLock<Arc<Index>>,
    runtimes: Cache<Key, Entry, ByBytes>,
}

/// A grammar that passed laxer limits must not answer for one that would not.
type Key = (Arc<Source>, Limits);

#[derive(Clone)]
struct Entry {
    runtime: Arc<Runtime>,
    bytes: usize,
}

impl Entry {
    fn new(runtime: Arc<Runtime>, allowance: usize) -> Self {
        let bytes = runtime.grammar.source().size() + runtime.form.memory_usage() + allowance;
        Self { runtime, bytes }
    }
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Entry> for ByBytes {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        entry.bytes as u64
    }
}

impl Compiler {
    /// A compiler with the default limits.
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Self::with_limits(vocabulary, Limits::default())
    }

    /// A compiler with other limits. Half of `cache_bytes` goes to grammars, and half to what they share.
    pub fn with_limits(vocabulary: &Vocabulary, limits: Limits) -> Self {
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(1024).weight_capacity(limits.cache_bytes / 2);
        let options = options.build().expect("both capacities are set");
        Self(Arc::new(Shared {
            vocabulary: vocabulary.clone(),
            limits,
            index: RwLock::new(Arc::new(Index::new(vocabulary, &limits))),
            runtimes: Cache::with_options(
                options,
                ByBytes,
                DefaultHashBuilder::default(),
                DefaultLifecycle::default(),
            ),
        }))
    }

    /// The vocabulary that it compiles for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.vocabulary
    }

    /// The limits on its caches and its matchers.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Compiles a grammar, or finds it in the cache. Equal compiles in flight run once.
    ///
    /// # Errors
    /// If the grammar needs a byte or a token that the vocabulary lacks, or goes past a limit.
    pub fn compile(&self, grammar: &Grammar) -> Result<CompiledGrammar> {
        self.compile_with(&key(grammar), || Ok(grammar.clone()))
    }

    /// Checks a grammar under this compiler's limits and compiles it. A cache hit skips both.
    ///
    /// # Errors
    /// As [`Grammar::new`] and [`compile`](Self::compile).
    pub fn compile_source(&self, source: Source) -> Result<CompiledGrammar> {
        let key = (Arc::new(source), self.0.limits);
        self.compile_with(&key, || Grammar::checked(Arc::clone(&key.0), &key.1))
    }

    fn compile_with(
        &self,
        key: &Key,
        check: impl FnOnce() -> Result<Grammar>,
    ) -> Result<CompiledGrammar> {
        let runtime = self.runtime(key, || {
            let grammar = check()?;
            let form = grammar.form_for(self.vocabulary().alphabet())?;
            form.check(self.vocabulary())?;
            Ok((grammar, form))
        })?;
        let (grammar, form) = (runtime.grammar.clone(), Arc::clone(&runtime.form));
        Ok(CompiledGrammar {
            compiler: self.clone(),
            grammar,
            form,
            runtime: Arc::downgrade(&runtime),
        })
    }

    fn runtime(
        &self,
        key: &Key,
        lower: impl FnOnce() -> Result<(Grammar, Arc<Form>)>,
    ) -> Result<Arc<Runtime>> {
        let entry = self.0.runtimes.get_or_insert_with(key, || {
            let (grammar, form) = lower()?;
            let index = Arc::clone(&self.0.index.read());
            Runtime::new(grammar, form, index)
                .map(|runtime| Entry::new(Arc::new(runtime), Tables::FIRST_ALLOWANCE))
        })?;
        self.bound_index(&entry.runtime.index);
        Ok(entry.runtime)
    }

    /// A runtime for a grammar whose last one was dropped or retired.
    pub(crate) fn renewed(&self, grammar: &Grammar, form: &Arc<Form>) -> Result<Arc<Runtime>> {
        let key = key(grammar);
        self.0.runtimes.remove_if(&key, |entry| entry.runtime.is_retired());
        self.runtime(&key, || Ok((grammar.clone(), Arc::clone(form))))
    }

    /// Keeps the caches within their limits after a runtime may have grown.
    #[inline]
    pub(crate) fn account_for(&self, runtime: &Arc<Runtime>, tables: &mut Tables) {
        let bytes = tables.memory_usage();
        if bytes > tables.allowance {
            tables.allowance = bytes + bytes / 2;
            self.reweigh(runtime, bytes, tables.allowance);
        }
        self.bound_index(&runtime.index);
    }

    #[cold]
    fn reweigh(&self, runtime: &Arc<Runtime>, bytes: usize, allowance: usize) {
        let key = key(&runtime.grammar);
        let is_cached =
            self.0.runtimes.peek(&key).is_some_and(|entry| Arc::ptr_eq(&entry.runtime, runtime));
        if bytes as u64 > self.0.limits.grammar_memory {
            runtime.retire();
            self.0.runtimes.remove_if(&key, |entry| entry.runtime.is_retired());
        } else if is_cached {
            // It may have been evicted since, which needs no repair.
            _ = self.0.runtimes.replace(key, Entry::new(Arc::clone(runtime), allowance), true);
        }
    }

    #[inline]
    fn bound_index(&self, index: &Index) {
        if index.memory_usage() as u64 > self.0.limits.cache_bytes / 2
            && !index.is_retired.swap(true, Ordering::Relaxed)
        {
            self.clear_cache();
        }
    }

    /// About how many bytes its caches hold.
    pub fn memory_usage(&self) -> usize {
        self.0.index.read().memory_usage() + self.0.runtimes.weight() as usize
    }

    /// Empties the caches. Compiled grammars and matchers keep working.
    pub fn clear_cache(&self) {
        let fresh = Arc::new(Index::new(&self.0.vocabulary, &self.0.limits));
        let old = std::mem::replace(&mut *self.0.index.write(), fresh);
        old.is_retired.store(true, Ordering::Relaxed);
        self.0.runtimes.clear();
    }
}

fn key(grammar: &Grammar) -> Key {
    (Arc::clone(grammar.shared_source()), *grammar.limits())
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler")
            .field("vocabulary", self.vocabulary())
            .field("limits", self.limits())
            .finish()
    }
}

/// A grammar for one vocabulary. It holds no cache, so keeping many costs little.
#[derive(Clone)]
pub struct CompiledGrammar {
    compiler: Compiler,
    grammar: Grammar,
    form: Arc<Form>,
    runtime: Weak<Runtime>,
}

impl CompiledGrammar {
    /// Starts a sequence.
    ///
    /// # Errors
    /// None that [`Compiler::compile`] would not have given already.
    pub fn matcher(&self) -> Result<Matcher> {
        self.matcher_with(&MatcherOptions::default())
    }

    /// Starts a sequence with its own stop tokens or budget.
    ///
    /// # Errors
    /// If a stop token is out of range, or `max_tokens` is too few for any output.
    pub fn matcher_with(&self, options: &MatcherOptions) -> Result<Matcher> {
        let runtime = match self.runtime.upgrade().filter(|runtime| !runtime.is_retired()) {
            Some(runtime) => runtime,
            None => self.compiler.renewed(&self.grammar, &self.form)?,
        };
        Matcher::new(self.compiler.clone(), runtime, options)
    }

    /// The grammar that was compiled.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The vocabulary that it was compiled for.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.compiler.vocabulary()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").field("grammar", &self.grammar).finish_non_exhaustive()
    }
}
