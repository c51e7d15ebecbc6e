//! Lists the strings of a pattern that has only a few, with no automaton.

use super::Pattern;
use super::pattern::Operator;
use crate::limits::recurse;

/// How many parts of a pattern are looked at, and how long its strings may be.
const MOST_STEPS: usize = 256;

impl Pattern {
    /// All the strings, if it is plain to see that there are `most` at most. One may repeat.
    pub(crate) fn few_strings(&self, most: usize) -> Option<Vec<String>> {
        self.list(most, &mut { MOST_STEPS })
    }

    fn list(&self, most: usize, steps: &mut usize) -> Option<Vec<String>> {
        *steps = steps.checked_sub(1)?;
        let mut parts = self.parts().iter().map(|part| recurse(|| part.list(most, steps)));
        let joined = |heads: Vec<String>, tails: &[String]| {
            let pairs = heads
                .iter()
                .flat_map(|head| tails.iter().map(move |tail| [head.as_str(), tail.as_str()]));
            let fits =
                |pair: [&str; 2]| Some(pair.concat()).filter(|text| text.len() <= MOST_STEPS);
            (heads.len() * tails.len() <= most)
                .then(|| pairs.map(fits).collect::<Option<Vec<_>>>())?
        };
        let strings = match *self.operator() {
            Operator::Text(ref text) if text.len() <= MOST_STEPS => vec![text.to_string()],
            Operator::Class(ref set) => {
                let chars = set.iter().flat_map(|range| range.start()..=range.end());
                chars.take(most + 1).map(String::from).collect()
            }
            Operator::Concat => {
                parts.try_fold(vec![String::new()], |heads, part| joined(heads, &part?))?
            }
            Operator::Or => parts.collect::<Option<Vec<_>>>()?.concat(),
            Operator::Repeat { min, max } if max as usize <= most => {
                let (part, mut repeated, mut all) =
                    (parts.next()??, vec![String::new()], Vec::new());
                for count in 0..max {
                    all.extend(repeated.iter().filter(|_| count >= min).cloned());
                    repeated = joined(repeated, &part)?;
                }
                [all, repeated].concat()
            }
            _ => return None,
        };
        (strings.len() <= most).then_some(strings)
    }
}
