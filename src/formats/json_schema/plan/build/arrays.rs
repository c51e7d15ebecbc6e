//! Plans an array: the classes of item at each position, and which tallies count each.

use std::rc::Rc;

use smallvec::smallvec;

use super::{CONTAINER_WORK, Measured, Planner, Splits};
use crate::formats::OnUnsupported;
use crate::formats::json_schema::algebra::{ArrayShape, Fault, Repeats};
use crate::formats::json_schema::plan::arrays::{Bounds, Class, Classes};
use crate::formats::json_schema::plan::{Array, Container};
use crate::regex::UNBOUNDED;

impl Planner<'_, '_> {
    /// `None` for one that must repeat an item, since no such array is written.
    pub(super) fn array(&mut self, shape: &Rc<ArrayShape>) -> Result<Option<Container>, Fault> {
        if let Some(known) = self.arrays.get(&Rc::as_ptr(shape)) {
            return Ok(Some(known.0));
        } else if shape.repeats == Repeats::Demanded {
            self.plan.demands_repeats = true;
            if self.options.on_unsupported == OnUnsupported::Refuse {
                return Ok(None);
            }
        }
        self.algebra.builder.fuel.charge(CONTAINER_WORK)?;
        let starts = shape.tallies.iter().map(|tally| tally.from as usize);
        let positions = starts.fold(shape.prefix.len(), usize::max);
        let max = if self.can_write(",") { shape.max } else { shape.max.min(1) };
        let (min, max) = if self.can_write("[]") { (shape.min, max) } else { (1, 0) };
        let tallies = shape.tallies.iter().map(|tally| Bounds { min: tally.min, max: tally.max });
        let array = Array {
            prefix: (0..positions).map(|at| self.classes(shape, at)).collect::<Result<_, _>>()?,
            rest: self.classes(shape, positions)?,
            tallies: tallies.collect(),
            len: Bounds { min, max },
            is_unique: shape.repeats == Repeats::Forbidden,
            size: None,
        };
        let container = Container::Array(self.plan.arrays.len() as u32);
        self.plan.arrays.push(array);
        self.arrays.insert(Rc::as_ptr(shape), (container, Rc::clone(shape)));
        self.add(Measured::Container(container))?;
        Ok(Some(container))
    }

    fn classes(&mut self, shape: &ArrayShape, position: usize) -> Result<Classes, Fault> {
        let mut splits: Splits = smallvec![(shape.item(position), 0)];
        for (index, tally) in shape.tallies.iter().enumerate() {
            let bit = self.bit(index)?;
            if tally.from as usize <= position {
                splits = self.split(splits, tally.value, bit, tally.max != UNBOUNDED)?;
            }
        }
        splits
            .into_iter()
            .map(|(term, counted_by)| Ok(Class { value: self.value(term)?, counted_by }))
            .collect()
    }
}
