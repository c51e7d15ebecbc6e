//! Joins grammars to a vocabulary, and keeps what they have learnt within a byte limit.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;
use parking_lot::RwLock;

use crate::cache::{Key, RuntimeCache};
use crate::error::Result;
use crate::formats::{Grammar, Source};
use crate::limits::Limits;
use crate::mask::Index;
use crate::matcher::{Matcher, MatcherOptions};
use crate::runtime::{Recipe, Runtime, Tables};
use crate::vocabulary::Vocabulary;

/// Compiles grammars for one vocabulary. Keep one for as long as the model is served: most of the
/// work on a mask is shared by all its grammars. Clones share their caches, and threads may too.
#[derive(Clone)]
pub struct Compiler(Arc<Shared>);

struct Shared {
    vocabulary: Vocabulary,
    limits: Limits,
    index: CachePadded<RwLock<Arc<Index>>>,
    runtimes: RuntimeCache,
}

impl Compiler {
    /// A compiler with the default limits.
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Self::with_limits(vocabulary, Limits::default())
    }

    /// A compiler with other limits. Half of `cache_bytes` goes to grammars, and half to what they share.
    pub fn with_limits(vocabulary: &Vocabulary, limits: Limits) -> Self {
        Self(Arc::new(Shared {
            vocabulary: vocabulary.clone(),
            limits,
            index: RwLock::new(Arc::new(Index::new(vocabulary, &limits))).into(),
            runtimes: RuntimeCache::new((limits.cache_bytes / 2) as usize),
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
        let key = self.0.runtimes.key(Arc::clone(grammar.shared_source()), *grammar.limits());
        self.compile_with(key, |_| Ok(grammar.clone()))
    }

    /// Checks a grammar under this compiler's limits and compiles it. A cache hit skips both.
    ///
    /// # Errors
    /// As [`Grammar::new`] and [`compile`](Self::compile).
    pub fn compile_source(&self, source: Source) -> Result<CompiledGrammar> {
        let key = self.0.runtimes.key(Arc::new(source), self.0.limits);
        self.compile_with(key, |source| Grammar::checked(Arc::clone(source), self.limits()))
    }

    fn compile_with(
        &self,
        key: Key,
        check: impl FnOnce(&Arc<Source>) -> Result<Grammar>,
    ) -> Result<CompiledGrammar> {
        let runtime = self.runtime(
            || {
                let grammar = check(&key.source)?;
                let form = grammar.form_for(self.vocabulary())?;
                form.check(self.vocabulary())?;
                Ok(Arc::new(Recipe { key: key.clone(), grammar, form }))
            },
            &key,
        )?;
        let (compiler, recipe) = (self.clone(), Arc::clone(&runtime.recipe));
        Ok(CompiledGrammar { compiler, recipe, runtime: Arc::downgrade(&runtime) })
    }

    fn runtime(
        &self,
        recipe: impl FnOnce() -> Result<Arc<Recipe>>,
        key: &Key,
    ) -> Result<Arc<Runtime>> {
        let runtime = self.0.runtimes.get_or_make(key, || {
            let recipe = recipe()?;
            let index = Arc::clone(&self.0.index.read());
            Runtime::new(recipe, index)
        })?;
        self.bound_index(&runtime.index);
        Ok(runtime)
    }

    /// A runtime for a grammar whose last one was dropped or retired.
    pub(crate) fn renewed(&self, recipe: &Arc<Recipe>) -> Result<Arc<Runtime>> {
        self.runtime(|| Ok(Arc::clone(recipe)), &recipe.key)
    }

    /// Keeps the caches within their limits after a runtime may have grown.
    #[inline]
    pub(crate) fn account_for(&self, runtime: &Arc<Runtime>, tables: &mut Tables) {
        let bytes = tables.memory_usage();
        if bytes > tables.allowance {
            if bytes as u64 > self.0.limits.grammar_memory {
                runtime.retire();
            }
            tables.allowance = bytes + bytes / 2;
            self.0.runtimes.resize(runtime, tables.allowance);
        }
        self.bound_index(&runtime.index);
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
        self.0.index.read().memory_usage() + self.0.runtimes.memory_usage()
    }

    /// Empties the caches. Compiled grammars and matchers keep working.
    pub fn clear_cache(&self) {
        let fresh = Arc::new(Index::new(&self.0.vocabulary, &self.0.limits));
        let old = std::mem::replace(&mut *self.0.index.write(), fresh);
        old.is_retired.store(true, Ordering::Relaxed);
        self.0.runtimes.clear();
    }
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
    recipe: Arc<Recipe>,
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
            None => self.compiler.renewed(&self.recipe)?,
        };
        Matcher::new(self.compiler.clone(), runtime, options)
    }

    /// About how many bytes it keeps alive.
    pub fn memory_usage(&self) -> usize {
        self.grammar().source().size() + self.recipe.form.memory_usage()
    }

    /// The grammar that was compiled.
    pub fn grammar(&self) -> &Grammar {
        &self.recipe.grammar
    }

    /// The vocabulary that it was compiled for.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.compiler.vocabulary()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").field("grammar", self.grammar()).finish_non_exhaustive()
    }
}
