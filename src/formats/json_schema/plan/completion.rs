//! Finds the members that an object still needs: those it must have, one for each clause that is
//! not passed yet, and as many more as `minProperties` asks for.

use smallvec::SmallVec;

use super::objects::Rooms;
use super::{Bits, Finish, Key, Object, ObjectCursor, Plan, Size};
use crate::error::Result;
use crate::formats::json_schema::algebra::Presence;
use crate::limits::{Fuel, recurse};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Open,
    Absent,
    Present(Way),
}

/// One way to write a key.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Way {
    key: Key,
    size: Size,
    passes: Bits,
}

/// A named key that is not written yet.
struct Pending {
    presence: Presence,
    /// Smallest first.
    ways: SmallVec<[Way; 1]>,
    passes_if_absent: Bits,
    decision: Decision,
}

/// A step that passes some clauses.
#[derive(Clone, Copy)]
enum Step {
    Decide(usize, Decision),
    Add(Way, usize),
}

/// A search that tries the cheapest step first, and takes the first finish that it finds.
pub(super) struct Completion<'a> {
    object: &'a Object,
    pending: Vec<Pending>,
    /// Each with its region.
    extras: Vec<(Way, usize)>,
    rooms: Rooms,
    added: Vec<Way>,
    /// The keys so far, with all that are needed or decided on.
    count: u32,
}

impl<'a> Completion<'a> {
    /// A search among the members that are smaller than `ceiling`.
    pub(super) fn new(
        plan: &'a Plan,
        cursor: &ObjectCursor,
        rooms: Rooms,
        ceiling: Option<Size>,
    ) -> Self {
        let object = plan.object(cursor);
        let way = |key| {
            let size = plan
                .key_size(object, key)
                .filter(|&size| ceiling.is_none_or(|ceiling| size < ceiling))?;
            let way = Way { key, size, passes: object.passes(key) };
            (!object.is_redundant(key, cursor.wanted)).then_some(way)
        };
        let mut pending = Vec::new();
        for variants in object.variants().filter(|variants| !cursor.has_used(variants.start)) {
            let mut ways: SmallVec<[_; 1]> =
                variants.clone().map(Key::Member).filter_map(way).collect();
            ways.sort_by_key(|way| way.size);
            let presence = object.members[variants.start as usize].presence;
            let passes_if_absent = object.passes_if_absent(variants.start);
            pending.push(Pending { presence, ways, passes_if_absent, decision: Decision::Open });
        }
        let needed = pending.iter().filter(|key| key.presence != Presence::Optional).count();
        let extras = (0..)
            .zip(&object.extras)
            .filter_map(|(index, extra)| Some((way(Key::Extra(index))?, extra.region)));
        let count = cursor.count.saturating_add(needed as u32);
        Self { object, pending, extras: extras.collect(), rooms, added: Vec::new(), count }
    }

    /// A finish that passes the `wanted` clauses.
    pub(super) fn search(&mut self, wanted: Bits, fuel: &mut Fuel) -> Result<Option<Finish<Key>>> {
        fuel.charge(2 + (self.pending.len() + self.extras.len()) / 2)?;
        if self.count.max(self.object.min) > self.object.max {
            return Ok(None);
        } else if wanted == 0 {
            return Ok(self.finish());
        }
        let mut steps = self.steps(wanted);
        fuel.charge(steps.len() / 2)?;
        // A clause with no choice goes first, so that a conflict shows before anything is guessed.
        let (mut once, mut twice) = (0, 0);
        for &(_, passes, _) in &steps {
            twice |= once & passes;
            once |= passes;
        }
        let urgent =
            [wanted & !once, wanted & !twice].into_iter().find(|&bits| bits != 0).unwrap_or(wanted);
        steps.retain(|step| step.1 >> urgent.trailing_zeros() & 1 != 0);
        steps.sort_by_key(|&(size, passes, _)| {
            (size / Size::from(passes.count_ones()), passes.count_zeros())
        });
        for (_, passes, step) in steps {
            let count = self.count;
            self.take(step);
            let finish = recurse(|| self.search(wanted & !passes, fuel))?;
            if finish.is_some() {
                return Ok(finish);
            }
            self.undo(step);
            self.count = count;
        }
        Ok(None)
    }

    /// Each step that passes some of `wanted`, with what it adds to the size and what it passes.
    fn steps(&self, wanted: Bits) -> Vec<(Size, Bits, Step)> {
        let mut steps = Vec::new();
        let mut offer = |size, passes: Bits, step| {
            if passes & wanted != 0 {
                steps.push((size, passes & wanted, step));
            }
        };
        for (index, key) in
            self.pending.iter().enumerate().filter(|(_, key)| key.decision == Decision::Open)
        {
            let is_optional = key.presence == Presence::Optional;
            if is_optional {
                offer(0, key.passes_if_absent, Step::Decide(index, Decision::Absent));
            }
            for &way in &key.ways {
                let anyway = if is_optional { 0 } else { key.ways[0].size };
                offer(way.size - anyway, way.passes, Step::Decide(index, Decision::Present(way)));
            }
        }
        for &(way, region) in self.extras.iter().filter(|extra| self.rooms[extra.1] > 0) {
            offer(way.size, way.passes, Step::Add(way, region));
        }
        steps
    }

    fn take(&mut self, step: Step) {
        let is_new_key = match step {
            Step::Decide(index, decision) => {
                self.pending[index].decision = decision;
                decision != Decision::Absent && self.pending[index].presence == Presence::Optional
            }
            Step::Add(way, region) => {
                self.rooms[region] -= 1;
                self.added.push(way);
                true
            }
        };
        self.count = self.count.saturating_add(is_new_key.into());
    }

    fn undo(&mut self, step: Step) {
        match step {
            Step::Decide(index, _) => self.pending[index].decision = Decision::Open,
            Step::Add(_, region) => {
                self.rooms[region] += 1;
                self.added.pop();
            }
        }
    }

    /// What was decided, with the needed keys and the smallest others that make up the count.
    fn finish(&self) -> Option<Finish<Key>> {
        let mut chosen = Vec::new();
        let mut fillers: Vec<_> =
            self.extras.iter().map(|&(way, region)| (way, Some(region))).collect();
        for key in &self.pending {
            match (key.decision, key.presence) {
                (Decision::Present(way), presence) => chosen.push((way, presence, 1)),
                (Decision::Absent, _) => {}
                (Decision::Open, Presence::Optional) => {
                    fillers.extend(key.ways.first().map(|&way| (way, None)))
                }
                (Decision::Open, presence) => chosen.push((*key.ways.first()?, presence, 1)),
            }
        }
        chosen.extend(self.added.iter().map(|&way| (way, Presence::Optional, 1)));
        fillers.sort_by_key(|filler| filler.0.size);
        let (mut rooms, mut missing) =
            (self.rooms.clone(), self.object.min.saturating_sub(self.count) as usize);
        for (way, region) in fillers {
            let taken = missing.min(region.map_or(1, |region| rooms[region]));
            if let Some(region) = region {
                rooms[region] -= taken;
            }
            missing -= taken;
            chosen.extend((taken > 0).then_some((way, Presence::Optional, taken as Size)));
        }
        let sizes = chosen.iter().map(|(way, _, times)| way.size.saturating_mul(*times));
        // The declared order always lets the first required key come next.
        let first = chosen
            .iter()
            .min_by_key(|entry| entry.1 != Presence::Required)
            .map(|entry| entry.0.key);
        (missing == 0).then(|| Finish { size: sizes.fold(0, Size::saturating_add), first })
    }
}
