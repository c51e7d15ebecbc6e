//! Regular languages that GBNF and Lark can name, and that regexes cannot.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::limits::Fuel;
use crate::regex::Pattern;

/// The strings of `pattern` that do not go on past a string of `end`.
pub(crate) fn not_past(pattern: Pattern, end: Pattern) -> Pattern {
    let past = Pattern::concat([end, Pattern::any_char(), Pattern::any_text()]);
    Pattern::and([pattern, past.complement()])
}

/// What a lazy rule matches: `pattern`, ended as soon as it can be.
pub(crate) fn shortest(pattern: Pattern) -> Pattern {
    not_past(pattern.clone(), pattern)
}

/// Any run of consecutive `chunks`, the empty one included.
pub(crate) fn substrings<'a>(
    chunks: impl Iterator<Item = &'a str>,
    fuel: &mut Fuel,
) -> Result<Pattern> {
    let states = suffix_automaton(chunks, fuel)?;
    let moves = states.iter().flat_map(|state| state.moves.keys());
    fuel.charge(moves.map(|chunk| 4 + chunk.len() * Pattern::TEXT_WORK).sum())?;
    let mut order: Vec<_> = (0..states.len()).collect();
    order.sort_unstable_by_key(|&state| states[state].depth);
    let mut patterns = vec![Pattern::empty(); states.len()];
    for &state in order.iter().rev() {
        let moves = states[state].moves.iter();
        let runs =
            moves.map(|(chunk, &to)| Pattern::concat([Pattern::text(chunk), patterns[to].clone()]));
        patterns[state] = Pattern::or(runs).optional();
    }
    Ok(patterns.swap_remove(0))
}

/// The runs that end at the same places.
#[derive(Clone, Default)]
struct State<'a> {
    /// How many chunks the longest run has. Every move leads deeper.
    depth: usize,
    /// The state of the longest ending of these runs that ends at more places.
    link: Option<usize>,
    moves: BTreeMap<&'a str, usize>,
}

/// The deterministic automaton of all runs, which is linear in size (Blumer et al., 1985).
fn suffix_automaton<'a>(
    chunks: impl Iterator<Item = &'a str>,
    fuel: &mut Fuel,
) -> Result<Vec<State<'a>>> {
    const WORK_PER_CHUNK: usize = 16;
    let mut states = vec![State::default()];
    let mut whole = 0;
    for chunk in chunks {
        fuel.charge(WORK_PER_CHUNK)?;
        let mut ending = Some(whole);
        states.push(State { depth: states[whole].depth + 1, link: Some(0), ..State::default() });
        whole = states.len() - 1;
        while let Some(state) = ending.filter(|&state| !states[state].moves.contains_key(chunk)) {
            states[state].moves.insert(chunk, whole);
            ending = states[state].link;
        }
        let Some(repeated) = ending else { continue };
        let (target, depth) = (states[repeated].moves[chunk], states[repeated].depth + 1);
        if states[target].depth == depth {
            states[whole].link = Some(target);
            continue;
        }
        let split = states.len();
        states.push(State { depth, ..states[target].clone() });
        states[target].link = Some(split);
        states[whole].link = Some(split);
        while let Some(state) = ending.filter(|&state| states[state].moves[chunk] == target) {
            states[state].moves.insert(chunk, split);
            ending = states[state].link;
        }
    }
    Ok(states)
}
