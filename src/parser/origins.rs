//! The stack graph: for each rule that a row predicts, the points that it returns to.

use std::ops::Range;

use smallvec::SmallVec;

use super::slices::Slices;
use super::thread::{NodeId, Origin, Point, Target, normalize};

/// A callee of one row, by its place among them, and a point that it returns to.
pub(super) type Returns = SmallVec<[(usize, Point); 8]>;

/// A caller with more returns than this is not searched for those of its callee.
const MOST_SEARCHED: usize = 64;

/// The callees of one row may return into each other, so they are interned as a group.
pub(super) struct Origins {
    groups: Slices<(NodeId, Point)>,
    /// The first origin of each group.
    firsts: Vec<Origin>,
    /// For each origin but the root: its group, and its part of that group's returns.
    members: Vec<(u32, Range<u32>)>,
}

impl Origins {
    pub(super) fn new() -> Self {
        Self {
            groups: Slices::with_capacity(32),
            firsts: Vec::with_capacity(32),
            members: Vec::with_capacity(32),
        }
    }

    pub(super) fn memory_usage(&self) -> usize {
        self.groups.memory_usage()
            + self.members.capacity() * (size_of::<(u32, Range<u32>)>() + size_of::<Origin>())
    }

    /// Nothing, for the root.
    pub(super) fn returns(&self, origin: Origin) -> impl ExactSizeIterator<Item = Point> {
        let (returns, first) = origin.0.checked_sub(1).map_or((&[][..], origin), |place| {
            let (group, part) = &self.members[place as usize];
            (
                &self.groups.get(*group)[part.start as usize..part.end as usize],
                self.firsts[*group as usize],
            )
        });
        returns
            .iter()
            .map(move |(_, point)| Point { origin: point.origin.based_on(first), ..*point })
    }

    pub(super) fn share_group(&self, a: Origin, b: Origin) -> bool {
        let group =
            |origin: Origin| origin.0.checked_sub(1).map(|place| self.members[place as usize].0);
        group(a) == group(b)
    }

    /// The origin of each of `callees`, given where they return to.
    pub(super) fn intern(
        &mut self,
        callees: &[NodeId],
        mut returns: Returns,
    ) -> SmallVec<[Origin; 8]> {
        normalize(&mut returns);
        // A callee is first called by an earlier one, so one pass follows a chain of tail calls.
        let mut origins: SmallVec<[Origin; 8]> = (0..callees.len()).map(Origin::relative).collect();
        let mut members: SmallVec<[(NodeId, usize); 8]> = SmallVec::new();
        for (callee, own) in returns.chunk_by(|a, b| a.0 == b.0).enumerate() {
            match self.tail_caller(callee, own) {
                Some(caller) => {
                    origins[callee] = caller.member().map_or(caller, |member| origins[member])
                }
                None => members.push((callees[callee], callee)),
            }
        }
        if members.is_empty() {
            return origins;
        }
        // Numbering by node, and not by discovery, gives equal groups one spelling.
        members.sort_unstable();
        let mut places: SmallVec<[Option<usize>; 8]> = SmallVec::from_elem(None, callees.len());
        members.iter().enumerate().for_each(|(place, &(_, callee))| places[callee] = Some(place));
        for origin in &mut origins {
            *origin =
                origin.member().and_then(|callee| places[callee]).map_or(*origin, Origin::relative);
        }
        let renumbered = |(callee, point): (usize, Point)| {
            let origin = point.origin.member().map_or(point.origin, |caller| origins[caller]);
            places[callee].map(|_| (callees[callee], Point { origin, ..point }))
        };
        let mut group: SmallVec<[_; 8]> = returns.into_iter().filter_map(renumbered).collect();
        normalize(&mut group);
        let first = self.intern_group(&group);
        origins.into_iter().map(|origin| origin.based_on(first)).collect()
    }

    /// The origin that a callee can share: it ends its caller, which already has its other returns.
    /// That keeps right recursion flat, and with it `sum ::= sum "+" sum`.
    fn tail_caller(&self, callee: usize, returns: &[(usize, Point)]) -> Option<Origin> {
        let [(_, Point { target: Target::End, origin: caller }), ref others @ ..] = *returns else {
            return None;
        };
        let is_known = |&(_, Point { target, origin }): &(usize, Point)| {
            let origin = if origin.member() == Some(callee) { caller } else { origin };
            target != Target::End
                && caller.member().is_none()
                && self.returns(caller).len() <= MOST_SEARCHED
                && self.returns(caller).any(|known| known == Point { target, origin })
        };
        others.iter().all(is_known).then_some(caller)
    }

    fn intern_group(&mut self, returns: &[(NodeId, Point)]) -> Origin {
        let group = self.groups.find(returns).unwrap_or_else(|hash| {
            let group = self.groups.insert(returns, hash);
            self.firsts.push(Origin(self.members.len() as u32 + 1));
            let mut start = 0;
            for own in returns.chunk_by(|a, b| a.0 == b.0) {
                self.members.push((group, start..start + own.len() as u32));
                start += own.len() as u32;
            }
            group
        });
        self.firsts[group as usize]
    }
}
