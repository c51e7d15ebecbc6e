//! Normalises every term that an output can reach, and finds out which are satisfiable.

mod arrays;
mod objects;
mod sizes;

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use sizes::Measured;
use smallvec::SmallVec;

use super::{Bits, Container, Language, Narrowing, Plan, Size, Value, ValueId};
use crate::error::Result;
use crate::formats::JsonOptions;
use crate::formats::json_schema::algebra::{
    Algebra, ArrayShape, Fault, Name, Names, ObjectShape, Scalars, Term,
};
use crate::grammar::{Seen, spelled};
use crate::limits::{Fuel, recurse};
use crate::regex::Pattern;

/// What a container is charged, so that the work limit bounds the stack as well.
const CONTAINER_WORK: usize = 32;

/// Values, each with a bit for every test that it is taken to pass.
type Splits = SmallVec<[(Term, Bits); 1]>;

struct Planner<'a, 'b> {
    algebra: &'a mut Algebra<'b>,
    options: &'a JsonOptions,
    narrowing: &'a Narrowing<'a>,
    plan: Plan,
    /// By term.
    ids: Vec<Option<ValueId>>,
    /// By the address of a shape, which is kept so that no other gets that address.
    arrays: HashMap<*const ArrayShape, (Container, Rc<ArrayShape>)>,
    objects: HashMap<*const ObjectShape, (Container, Rc<ObjectShape>)>,
    /// Parts come before the whole, except around a cycle.
    order: Vec<Measured>,
    /// The values whose containers are being planned, and whether one of them refers back.
    open: HashMap<ValueId, bool>,
    /// Whether some size was used before it was final.
    is_stale: bool,
    /// Whether an array of unique items found too few, so that any new value may matter.
    lacks_items: bool,
    largest: Size,
}

impl Plan {
    pub(in crate::formats::json_schema) fn new(
        algebra: &mut Algebra<'_>,
        root: Term,
        options: &JsonOptions,
        narrowing: &Narrowing<'_>,
    ) -> Result<Self, Fault> {
        let mut values = Vec::with_capacity(algebra.term_count() / 2);
        values.push(Value::default());
        let plan = Self {
            root: ValueId::NONE,
            names: Names::default(),
            values,
            arrays: Vec::new(),
            objects: Vec::new(),
            key_order: options.key_order,
            inspector: Arc::clone(&algebra.builder.inspector),
            limits: algebra.builder.limits,
            demands_repeats: false,
        };
        let mut planner = Planner {
            ids: vec![None; algebra.term_count()],
            order: Vec::with_capacity(algebra.term_count()),
            algebra,
            options,
            narrowing,
            plan,
            arrays: HashMap::new(),
            objects: HashMap::new(),
            open: HashMap::new(),
            is_stale: false,
            lacks_items: false,
            largest: 0,
        };
        planner.plan.root = planner.root(root)?;
        planner.settle_sizes()?;
        planner.plan.names = std::mem::take(&mut planner.algebra.names);
        Ok(planner.plan)
    }
}

impl Planner<'_, '_> {
    /// Asks the plan, which borrows the names from the algebra for that time.
    fn ask<T>(&mut self, question: impl FnOnce(&Plan, &mut Fuel) -> T) -> T {
        std::mem::swap(&mut self.plan.names, &mut self.algebra.names);
        let answer = question(&self.plan, &mut self.algebra.builder.fuel);
        std::mem::swap(&mut self.plan.names, &mut self.algebra.names);
        answer
    }

    fn can_write(&self, text: &str) -> bool {
        self.plan.inspector.can_write(text.as_bytes())
    }

    fn can_spell(&mut self, name: Name) -> Result<bool> {
        let (alphabet, text) = (self.plan.inspector.alphabet(), self.algebra.names.text(name));
        self.algebra.builder.fuel.charge(self.narrowing.work(text))?;
        let is_writable = alphabet.is_full()
            || (alphabet.can_write(&spelled(text))
                && (!self.narrowing.is_raw() || alphabet.can_write(text.as_bytes())));
        Ok(is_writable && self.narrowing.allows(text))
    }

    fn has_no_string(&mut self, pattern: &Pattern) -> Result<bool> {
        let is_raw = self.narrowing.is_raw() && !pattern.is_nullable();
        Ok(self.algebra.has_no_string(pattern)?
            || (is_raw && self.ask(|plan, fuel| plan.inspector.is_empty(pattern, fuel))?))
    }

    /// The value of the whole. Its objects are planned apart if they are narrowed more than others.
    fn root(&mut self, term: Term) -> Result<ValueId, Fault> {
        let mut containers = SmallVec::new();
        if self.narrowing.prefers_object {
            for shape in &self.algebra.normal::<ObjectShape>(term)? {
                containers.push(self.object(shape, true)?);
            }
        }
        if containers.is_empty() {
            return self.value(term);
        }
        let id = ValueId(self.plan.values.len() as u32);
        self.plan.values.push(Value { containers, ..Value::default() });
        self.add(Measured::Value(id, None))?;
        Ok(id)
    }

    fn value(&mut self, term: Term) -> Result<ValueId, Fault> {
        if term == Term::NOTHING {
            return Ok(ValueId::NONE);
        } else if self.ids.len() <= term.index() {
            self.ids.resize(self.algebra.term_count(), None);
        } else if let Some(id) = self.ids[term.index()] {
            if let Some(is_in_cycle) = self.open.get_mut(&id) {
                *is_in_cycle = true;
            }
            return Ok(id);
        }
        self.algebra.builder.fuel.charge(4)?;
        let id = ValueId(self.plan.values.len() as u32);
        self.ids[term.index()] = Some(id);
        let scalars = self.algebra.normal::<Scalars>(term)?;
        let value = scalars.first().map(|scalars| self.scalars(scalars)).transpose()?;
        self.plan.values.push(value.unwrap_or_default());
        let (arrays, objects) = (self.algebra.normal(term)?, self.algebra.normal(term)?);
        if arrays.is_empty() && objects.is_empty() {
            return Ok(id);
        }
        self.open.insert(id, false);
        let containers = recurse(|| -> Result<_, Fault> {
            let mut containers = SmallVec::new();
            for shape in &objects {
                containers.push(self.object(shape, false)?);
            }
            for shape in &arrays {
                containers.extend(self.array(shape)?);
            }
            Ok(containers)
        })?;
        self.plan.values[id.index()].containers = containers;
        let has_shrunk = self.add(Measured::Value(id, self.plan.size(id)))?;
        self.is_stale |= self.open.remove(&id) == Some(true) && (has_shrunk || self.lacks_items);
        Ok(id)
    }

    fn scalars(&mut self, scalars: &Scalars) -> Result<Value> {
        let mut value = Value { literals: scalars.literals, ..Value::default() };
        for literal in scalars.literals {
            value.literals.set(literal, literal.texts().all(|text| self.can_write(text)));
        }
        if let Some(numbers) = &scalars.numbers {
            let is_empty = self.ask(|plan, fuel| -> Result<_> {
                Ok(numbers.is_empty(fuel)?
                    || (!plan.can_write_any_number()
                        && plan.inspector.is_empty(&numbers.pattern(fuel)?, fuel)?))
            })?;
            value.numbers = (!is_empty).then(|| numbers.clone());
        }
        let strings = &scalars.strings;
        self.algebra.builder.fuel.charge((strings.listed.len() + strings.except.len()) / 4)?;
        value.listed.reserve_exact(strings.listed.len());
        for &name in &strings.listed {
            if self.can_spell(name)? {
                value.listed.push(name);
            }
        }
        if let Some(pattern) = strings.pattern.as_ref().map(|all| self.narrowing.strings(all))
            && self.can_write("\"")
            && !self.has_no_string(&pattern)?
        {
            let language = Language::new(pattern, strings.except.clone());
            if language.except.is_empty()
                || self.ask(|plan, fuel| language.room(&Seen::default(), 1, plan, fuel))? > 0
            {
                value.strings = Some(language);
            }
        }
        let listed = value.listed.iter().map(|&name| self.algebra.names.text(name).len() + 2);
        let others =
            value.numbers.iter().map(|_| 1).chain(value.strings.iter().map(Language::size));
        let size = value.literals.texts().map(str::len).chain(listed).chain(others).min();
        value.size = size.map(|size| size as Size);
        self.largest = self.largest.max(value.size.unwrap_or(0));
        Ok(value)
    }

    /// The bit for one of a container's tests. More than there are bits count as too much work.
    fn bit(&self, index: usize) -> Result<Bits> {
        let bit = u32::try_from(index).ok().and_then(|index| Bits::checked_shl(1, index));
        Ok(bit.ok_or_else(|| self.algebra.builder.fuel.exhausted())?)
    }

    /// Splits off the values that pass `test`. They stay among the others too, unless `is_exact`.
    fn split(&mut self, splits: Splits, test: Term, bit: Bits, is_exact: bool) -> Result<Splits> {
        let mut finer = Splits::new();
        for (value, bits) in splits {
            self.algebra.builder.fuel.charge(8)?;
            if self.algebra.implies(value, test)? {
                finer.push((value, bits | bit));
                continue;
            }
            let passing = self.algebra.both(value, test)?;
            if self.algebra.implies(value, !test)? {
                finer.push((value, bits));
                continue;
            }
            finer.push((if is_exact { self.algebra.both(value, !test)? } else { value }, bits));
            if !self.algebra.is_void(passing)? {
                finer.push((passing, bits | bit));
            }
        }
        Ok(finer)
    }
}
