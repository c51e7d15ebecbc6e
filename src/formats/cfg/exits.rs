//! The shortest finish from each state, by Knuth's generalisation of Dijkstra's algorithm.
//! Each finish is built from finishes that were found before it, so following them comes to an end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::automaton::{State, StateId, Symbol};
use crate::error::Result;
use crate::limits::Fuel;

/// What another rule is taken to need, unless it is nullable.
const CALLED_RULE_LENGTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exit {
    /// About how many bytes it takes. It is 0 exactly if the rule may end here.
    pub(super) length: u32,
    /// Which branch of a fork, or which word, it starts with.
    pub(super) branch: u32,
}

/// One way to finish from `state`: `length` bytes, and a finish from each of the states it needs.
#[derive(Clone, Copy)]
struct Way {
    state: StateId,
    branch: u32,
    length: u32,
    /// How many times each needed finish is written.
    times: u32,
    /// How many needed finishes are yet to be found.
    missing: u32,
}

/// The shortest finish from each state, or `None` where there is no finish.
pub(super) fn find(states: &[State], fuel: &mut Fuel) -> Result<Vec<Option<Exit>>> {
    let (mut ways, needs) = list_ways(states);
    fuel.charge(ways.len())?;
    let offer = |way: &Way| Reverse((Exit { length: way.length, branch: way.branch }, way.state));
    let mut offers: BinaryHeap<_> = ways.iter().filter(|way| way.missing == 0).map(offer).collect();
    let mut exits = vec![None; states.len()];
    while let Some(Reverse((exit, state))) = offers.pop() {
        if exits[state as usize].is_some() {
            continue;
        }
        exits[state as usize] = Some(exit);
        let first = needs.partition_point(|&(needed, _)| needed < state);
        for &(_, way) in needs[first..].iter().take_while(|&&(needed, _)| needed == state) {
            let way = &mut ways[way as usize];
            way.length = way.length.saturating_add(exit.length.saturating_mul(way.times));
            way.missing -= 1;
            if way.missing == 0 {
                offers.push(offer(way));
            }
        }
    }
    Ok(exits)
}

/// Every way, and the pairs of a state and the index of a way that needs it, in order.
fn list_ways(states: &[State]) -> (Vec<Way>, Vec<(StateId, u32)>) {
    let mut ways = Vec::with_capacity(2 * states.len());
    let mut needs = Vec::with_capacity(2 * states.len());
    for (id, state) in (0..).zip(states) {
        let mut add = |branch, length, times, needed: &[StateId]| {
            needs.extend(needed.iter().map(|&state| (state, ways.len() as u32)));
            ways.push(Way { state: id, branch, length, times, missing: needed.len() as u32 });
        };
        match state {
            State::Accept | State::Repeat { min: 0, .. } => add(0, 0, 1, &[]),
            State::Repeat { item, min, .. } => add(0, 0, *min, &[*item]),
            State::Fork(branches) => {
                (0..).zip(branches).for_each(|(branch, &next)| add(branch, 0, 1, &[next]));
            }
            State::Words(words, nexts) => {
                for (word, &next) in (0..).zip(nexts) {
                    add(word, words.get(word).len() as u32, 1, &[next]);
                }
            }
            State::Match(Symbol::Call(callee), next) => add(0, 0, 1, &[*callee, *next]),
            State::Match(Symbol::Tokens(_), next) => add(0, 1, 1, &[*next]),
            State::Match(Symbol::CallRule { is_nullable, .. }, next) => {
                add(0, if *is_nullable { 0 } else { CALLED_RULE_LENGTH }, 1, &[*next]);
            }
            State::Match(Symbol::Pattern(_, shortest), next) => add(0, *shortest, 1, &[*next]),
        }
    }
    needs.sort_unstable();
    (ways, needs)
}
