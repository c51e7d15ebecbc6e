//! `mw_limits`.

use maskwright::Limits;

use crate::error::Outcome;
use crate::pointers::read_options;

/// Options: what one grammar or one sequence may cost.
#[repr(C)]
pub struct mw_limits {
    /// sizeof(mw_limits)
    pub struct_size: usize,
    /// The size of a grammar's text, in bytes.
    pub grammar_bytes: u64,
    /// How deeply a grammar's text may nest.
    pub nesting: u64,
    /// Units of work to check and normalise one grammar.
    pub compile_work: u64,
    /// Units of work to accept one token or to compute one mask.
    pub step_work: u64,
    /// Bytes of parser states and masks that are kept for one grammar.
    pub grammar_memory: u64,
    /// Bytes that one compiler keeps for all its grammars together.
    pub cache_bytes: u64,
}

/// # Safety
/// `limits` follows the header's rules.
pub(crate) unsafe fn read_limits(limits: *const mw_limits) -> Outcome<Limits> {
    // SAFETY: it is an option struct.
    let given = unsafe { read_options(limits, "limits") }?;
    let default = Limits::default();
    let or = |value, default| if value == 0 { default } else { value };
    Ok(Limits {
        grammar_bytes: or(given.grammar_bytes, default.grammar_bytes),
        nesting: or(given.nesting, default.nesting),
        compile_work: or(given.compile_work, default.compile_work),
        step_work: or(given.step_work, default.step_work),
        grammar_memory: or(given.grammar_memory, default.grammar_memory),
        cache_bytes: or(given.cache_bytes, default.cache_bytes),
    })
}
