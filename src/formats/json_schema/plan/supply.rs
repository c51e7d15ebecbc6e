//! Shows that a set has more values than were written, without listing them again for each item.

use std::sync::OnceLock;

use crate::error::Result;
use crate::grammar::Seen;
use crate::limits::{Fuel, Limit, Limits};

/// The work that may be spent on finding one value.
const WORK_PER_VALUE: u64 = 4096;
/// How many times the count may double.
const LEVELS: usize = 20;

/// How many values a set has at least, counted up to each power of two when an output gets that far.
/// That is done once for all matchers, so none of them is charged for it.
#[derive(Default)]
pub(crate) struct Supply(OnceLock<Box<[OnceLock<usize>; LEVELS]>>);

impl Supply {
    /// Whether there are known to be more than `used` values. `count` counts up to a number.
    pub(super) fn exceeds(
        &self,
        used: usize,
        limits: &Limits,
        count: impl FnOnce(usize, &mut Fuel) -> Result<usize>,
    ) -> bool {
        if used <= Seen::FEW {
            return false;
        }
        let level = used.ilog2() as usize + 1;
        let count = || {
            let compile_work = limits.compile_work.min(WORK_PER_VALUE << level);
            let fuel = &mut Fuel::new(&Limits { compile_work, ..*limits }, Limit::CompileWork);
            count(1 << level, fuel).unwrap_or(0)
        };
        let known = self.0.get_or_init(Box::default).get(level);
        known.is_some_and(|known| *known.get_or_init(count) > used)
    }
}
