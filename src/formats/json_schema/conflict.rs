//! Says why nothing satisfies a schema, by leaving out every keyword that can go without changing
//! that.

use hashbrown::HashSet;

use super::plan::Narrowing;
use super::read::{Assertion, Trial};
use super::{Resources, attempt};
use crate::error::Error;
use crate::formats::JsonOptions;
use crate::formats::json::Json;
use crate::grammar::Builder;
use crate::limits::Limits;

/// The search gets this part of the work that a grammar may take, and then reports what it has.
const WORK_SHARE: u64 = 8;

const MOST_NAMED: usize = 8;

struct Search<'a> {
    schema: Json<'a>,
    resources: &'a Resources<'a>,
    options: &'a JsonOptions,
    builder: Builder,
    ignored: HashSet<Json<'a>>,
    /// The assertions that were read in the last trial that came out empty.
    read: Vec<Assertion<'a>>,
}

impl<'a> Search<'a> {
    /// Leaves out `assertions` too, if the schema stays empty without them.
    fn try_without(&mut self, assertions: &[Assertion<'a>]) -> bool {
        let mut ignored = self.ignored.clone();
        ignored.extend(assertions.iter().map(|assertion| assertion.value));
        let mut trial = Some(Trial { ignored, read: Vec::new() });
        let Self { schema, resources, options, builder, .. } = self;
        let outcome =
            attempt(*schema, resources, options, &Narrowing::default(), builder, &mut trial);
        let is_empty = outcome.is_ok_and(|plan| plan.is_empty());
        if let Some(trial) = trial.filter(|_| is_empty) {
            (self.ignored, self.read) = (trial.ignored, trial.read);
        }
        is_empty
    }

    fn shrink(&mut self, assertions: &[Assertion<'a>]) {
        let has_fuel = self.builder.fuel.charge(self.ignored.len() + assertions.len()).is_ok();
        if has_fuel && !self.try_without(assertions) && assertions.len() > 1 {
            let (first, second) = assertions.split_at(assertions.len() / 2);
            self.shrink(first);
            self.shrink(second);
        }
    }

    /// The assertions that are still in, each once.
    fn left(&self) -> Vec<Assertion<'a>> {
        let mut met = self.ignored.clone();
        self.read.iter().copied().filter(|assertion| met.insert(assertion.value)).collect()
    }
}

pub(super) fn explain<'a>(
    schema: Json<'a>,
    resources: &'a Resources<'a>,
    options: &'a JsonOptions,
    builder: &Builder,
) -> Error {
    let limits =
        Limits { compile_work: builder.limits.compile_work / WORK_SHARE, ..builder.limits };
    let builder = Builder::new(builder.inspector.alphabet(), &limits);
    let mut search =
        Search { schema, resources, options, builder, ignored: HashSet::new(), read: Vec::new() };
    search.try_without(&[]);
    search.shrink(&search.left());
    let left = search.left();
    let describe = |assertion: &Assertion<'_>| {
        format!("`{}` at #{}", assertion.name, assertion.value.pointer())
    };
    let mut named: Vec<_> = left.iter().take(MOST_NAMED).map(describe).collect();
    if left.len() > MOST_NAMED {
        named.push(format!("{} more", left.len() - MOST_NAMED));
    }
    schema.error(match &named[..] {
        [] => "no value satisfies the schema".to_owned(),
        [only] => format!("no value satisfies the schema, because of {only}"),
        [others @ .., last] => {
            format!("no value satisfies the schema: {} and {last} collide", others.join(", "))
        }
    })
}
