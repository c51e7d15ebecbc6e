//! Finds about how long the shortest text of each value is, and so which values have any.
//!
//! Sizes start out infinite and only shrink, so a schema that can only be finished by nesting for
//! ever stays empty.

use super::Planner;
use crate::error::Result;
use crate::formats::json_schema::plan::census::Census;
use crate::formats::json_schema::plan::{Container, Size, ValueId};
use crate::grammar::Seen;

const BRACKETS_SIZE: Size = 2;

/// Something whose size follows from the sizes of others.
#[derive(Clone, Copy)]
pub(super) enum Measured {
    /// With the size of its smallest scalar.
    Value(ValueId, Option<Size>),
    Container(Container),
}

impl Planner<'_, '_> {
    /// Measures everything again until no size shrinks.
    pub(super) fn settle_sizes(&mut self) -> Result<()> {
        while std::mem::take(&mut self.is_stale) {
            for index in 0..self.order.len() {
                self.is_stale |= self.measure(self.order[index])?;
            }
        }
        Ok(())
    }

    /// Measures something for the first time, and returns whether its size has shrunk.
    pub(super) fn add(&mut self, measured: Measured) -> Result<bool> {
        self.order.push(measured);
        self.measure(measured)
    }

    /// Works out a size anew, and returns whether it has shrunk.
    fn measure(&mut self, measured: Measured) -> Result<bool> {
        let (size, known) = match measured {
            Measured::Value(id, scalar) => {
                let containers = &self.plan.value(id).containers;
                self.algebra.builder.fuel.charge(1 + containers.len() / 4)?;
                let sizes = containers.iter().filter_map(|&inner| self.plan.container_size(inner));
                (sizes.chain(scalar).min(), &mut self.plan.values[id.index()].size)
            }
            Measured::Container(Container::Object(index)) => {
                (self.object_size(index)?, &mut self.plan.objects[index as usize].size)
            }
            Measured::Container(Container::Array(index)) => {
                let size = self.array_size(index)?;
                let array = &mut self.plan.arrays[index as usize];
                self.lacks_items |= array.is_unique && size.is_none();
                (size, &mut array.size)
            }
        };
        let has_shrunk = size.is_some_and(|size| known.is_none_or(|known| size < known));
        if has_shrunk {
            *known = size;
            self.largest = self.largest.max(size.unwrap_or(0));
        }
        Ok(has_shrunk)
    }

    fn object_size(&mut self, index: u32) -> Result<Option<Size>> {
        self.ask(|plan, fuel| {
            let finish = plan.finish_object(&plan.open_object(index, Seen::default()), fuel)?;
            Ok(finish.map(|finish| finish.size.saturating_add(BRACKETS_SIZE)))
        })
    }

    fn array_size(&mut self, index: u32) -> Result<Option<Size>> {
        let largest = self.largest;
        self.ask(|plan, fuel| {
            let start = plan.open_array(index, Seen::default());
            let array = plan.array(&start);
            let Some(finish) = plan.finish_array(&start, fuel)? else { return Ok(None) };
            let size = finish.size.saturating_add(BRACKETS_SIZE);
            if !array.is_unique || (array.len.min <= 1 && array.tallies.is_empty()) {
                return Ok(Some(size));
            }
            // Items that must differ cannot all be the smallest, but each is among those found so far.
            let can_differ =
                array.size.is_none() && Census::new(plan, fuel).can_stay_unique(&start)?;
            Ok(can_differ.then_some(size.max(largest.saturating_add(1))))
        })
    }
}
