//! The part of a compiled grammar that grows as it is used: its chart and its masks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashMap;
use parking_lot::{Mutex, MutexGuard};

use crate::cache::Key;
use crate::error::Result;
use crate::formats::Grammar;
use crate::grammar::Form;
use crate::limits::{Fuel, Limit};
use crate::mask::{Collector, Index, Mask, Pause, Prices};
use crate::parser::{Chart, Context, StateId};
use crate::vocabulary::TokenId;

/// A mask's place in its runtime.
#[derive(Clone, Copy)]
pub(crate) struct MaskId(u32);

/// All that a runtime is made from.
pub(crate) struct Recipe {
    pub(crate) key: Key,
    pub(crate) grammar: Grammar,
    /// The grammar's rules for this vocabulary.
    pub(crate) form: Arc<Form>,
}

/// Shared by every sequence of one grammar. It can be dropped and made anew at any time, since a
/// matcher finds its place in the new one by taking its tokens again.
pub(crate) struct Runtime {
    pub(crate) recipe: Arc<Recipe>,
    pub(crate) index: Arc<Index>,
    pub(crate) start: StateId,
    pub(crate) tables: Mutex<Tables>,
    /// Outside the lock, so that writing a known mask waits for nobody.
    masks: boxcar::Vec<Mask>,
    is_retired: AtomicBool,
}

pub(crate) struct Tables {
    pub(crate) chart: Chart,
    /// By the number of a state's threads.
    states: Vec<Known>,
    /// The mask of a first token that drops its leading space.
    first_mask: Option<MaskId>,
    /// By state, and whether a leading space is dropped.
    prices: HashMap<(StateId, bool), Arc<Prices>>,
    mask_bytes: usize,
    /// How large the compiler's cache takes these tables to be.
    pub(crate) allowance: usize,
}

/// What has been worked out for one state.
#[derive(Clone, Copy, Default)]
struct Known {
    mask: Option<MaskId>,
    /// The last token that was taken from it, and where that led.
    last_step: Option<(TokenId, StateId)>,
}

impl AsMut<Chart> for Tables {
    fn as_mut(&mut self) -> &mut Chart {
        &mut self.chart
    }
}

impl Tables {
    pub(crate) const FIRST_ALLOWANCE: usize = 64 << 10;

    pub(crate) fn memory_usage(&self) -> usize {
        self.chart.memory_usage() + self.states.capacity() * size_of::<Known>() + self.mask_bytes
    }

    #[inline]
    fn known_mut(&mut self, state: StateId) -> &mut Known {
        let place = state.threads_number();
        if self.states.len() <= place {
            self.states.resize((place + 1).next_power_of_two().max(128), Known::default());
        }
        &mut self.states[place]
    }

    #[inline]
    pub(crate) fn known_step(&self, state: StateId, token: TokenId) -> Option<StateId> {
        let (last, next) = self.states.get(state.threads_number())?.last_step?;
        (last == token).then_some(next)
    }

    /// The step must not depend on the output.
    #[inline]
    pub(crate) fn note_step(&mut self, state: StateId, token: TokenId, next: StateId) {
        self.known_mut(state).last_step = Some((token, next));
    }

    #[inline]
    pub(crate) fn known_mask(&self, state: StateId, drops_space: bool) -> Option<MaskId> {
        if drops_space { self.first_mask } else { self.states.get(state.threads_number())?.mask }
    }
}

impl Runtime {
    pub(crate) fn new(recipe: Arc<Recipe>, index: Arc<Index>) -> Result<Self> {
        let mut chart = Chart::new(Arc::clone(&recipe.form));
        let start = chart.start(&mut context(&index))?;
        let tables = Tables {
            chart,
            states: Vec::new(),
            first_mask: None,
            prices: HashMap::new(),
            mask_bytes: 0,
            allowance: Tables::FIRST_ALLOWANCE,
        };
        let (tables, masks) = (Mutex::new(tables), boxcar::Vec::new());
        Ok(Self { recipe, index, start, tables, masks, is_retired: AtomicBool::new(false) })
    }

    /// A context with the fuel for one step.
    #[inline]
    pub(crate) fn context(&self) -> Context<'_> {
        context(&self.index)
    }

    #[inline]
    pub(crate) fn mask(&self, id: MaskId) -> &Mask {
        &self.masks[id.0 as usize]
    }

    /// The mask of `state`, which is collected if it is not known.
    pub(crate) fn mask_of(
        &self,
        tables: &mut MutexGuard<'_, Tables>,
        state: StateId,
        drops_space: bool,
        pause: Pause<'_>,
    ) -> Result<MaskId> {
        if let Some(known) = tables.known_mask(state, drops_space) {
            return Ok(known);
        }
        let root = if drops_space { self.index.first_root } else { self.index.root };
        let parse = tables.chart.parse(state);
        let mask = Collector::new(&self.index, tables, &mut self.context())
            .pausing(pause)
            .collect(root, &parse.threads)?;
        tables.mask_bytes += mask.memory_usage();
        let id = MaskId(self.masks.push(mask) as u32);
        if drops_space {
            tables.first_mask = Some(id);
        } else {
            tables.known_mut(state).mask = Some(id);
        }
        Ok(id)
    }

    /// What each token leaves to be written after `state`.
    pub(crate) fn prices_of(
        &self,
        tables: &mut MutexGuard<'_, Tables>,
        state: StateId,
        drops_space: bool,
    ) -> Result<Arc<Prices>> {
        if let Some(known) = tables.prices.get(&(state, drops_space)) {
            return Ok(Arc::clone(known));
        }
        let prices =
            Arc::new(Prices::new(&self.index, tables, &mut self.context(), state, drops_space)?);
        tables.mask_bytes += 48 + prices.memory_usage();
        tables.prices.insert((state, drops_space), Arc::clone(&prices));
        Ok(prices)
    }

    /// Asks its matchers to move to a new runtime.
    pub(crate) fn retire(&self) {
        self.is_retired.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Relaxed) || self.index.is_retired.load(Ordering::Relaxed)
    }
}

#[inline]
fn context(index: &Index) -> Context<'_> {
    Context::new(&index.vocabulary, &index.lexer, Fuel::new(&index.limits, Limit::StepWork))
}
