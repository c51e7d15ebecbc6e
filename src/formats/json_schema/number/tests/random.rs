//! Random formulas against the oracle.

use fastrand::Rng;

use super::super::Decimal;
use super::oracle::{Formula, is_float};
use super::{Lexeme, fuel};

#[rustfmt::skip]
const BOUNDS: [&str; 36] = [
    "0", "1", "-1", "2", "9", "10", "12", "99", "100", "255", "-40", "0.5", "-0.25", "0.1", "0.001",
    "1.25", "99.99", "1e-7", "4.294967295", "99999999999999.98", "0.30000000000000004", "1e15",
    "9007199254740992", "9007199254740993", "9007199254740993.0", "9223372036854775807",
    "-9223372036854775808", "1e23", "100000000000000000000000", "1.00000000000000000001", "1e50",
    "5e-324", "-1e-400", "1.7976931348623157e308", "-1.79769e308",
    "123456789012345678901234567890123456789012345",
];
#[rustfmt::skip]
const STEPS: [&str; 16] = [
    "1", "2", "3", "7", "10", "15", "256", "1000", "0.01", "0.25", "1.5", "2.125", "1e-8", "0.03",
    "0.123456789", "18446744073709551616",
];

fn random_formula(rng: &mut Rng, depth: u32) -> Formula {
    let bound = rng.choice(BOUNDS).unwrap();
    let parts = |rng: &mut Rng| (0..rng.u8(2..4)).map(|_| random_formula(rng, depth - 1)).collect();
    match if depth == 0 { rng.u8(..8) } else { rng.u8(5..16) } {
        0 => Formula::Min(bound),
        1 => Formula::Above(bound),
        2 => Formula::Max(bound),
        3 => Formula::Below(bound),
        4 => Formula::Const(bound),
        5 => Formula::Integer,
        6 | 7 => Formula::MultipleOf(rng.choice(STEPS).unwrap()),
        8 | 9 => Formula::Not(random_formula(rng, depth - 1).into()),
        10 => Formula::Any(parts(rng)),
        _ => Formula::All(parts(rng)),
    }
}

/// A number that is often on a bound or a step, or close to one.
fn random_text(rng: &mut Rng) -> String {
    let seed = rng.choice([&BOUNDS[..], &STEPS].concat()).unwrap();
    let double: f64 = seed.parse().unwrap();
    let factor = f64::from(rng.i16(-300..300));
    let text = match rng.u8(..9) {
        0 => seed.to_owned(),
        1 => format!("{:?}", double.next_up()),
        2 => format!("{:?}", double.next_down()),
        3 => format!("{:.*e}", rng.usize(..30), double),
        4 => format!("{:.*e}", rng.usize(..4), double * factor),
        5 => format!("{:.*}", rng.usize(..4), factor / 8.0),
        6 => (double as i128).saturating_add(rng.i128(-2..3)).to_string(),
        7 => format!("{}e{}", rng.i16(..), rng.i8(-6..4)),
        _ => format!("{:.*}", rng.usize(..10), (double * factor) % 1e20),
    };
    if Decimal::parse(&text).is_some() { text } else { seed.to_owned() }
}

/// Whether one of the documented narrowings may apply.
fn may_be_narrowed(formula: &Formula, text: &str) -> bool {
    let value = Decimal::parse(text).unwrap();
    let is_plain = !text.contains('e') && value.scale().abs() < 40;
    let is_bound = |bound: &&str| Decimal::parse(bound).unwrap() == value;
    let has_steps = formula.has(&|atom| matches!(atom, Formula::Integer | Formula::MultipleOf(_)));
    let is_short = value.digits().len() <= 15 && (-306..=15).contains(&value.scale());
    let is_raised = text.contains('.') && text.contains('e') && !text.contains("e-");
    let is_whole = value.is_integer() && formula.has(&|atom| matches!(atom, Formula::Integer));
    (value.digits().len() > 40 || (!is_float(text) && text.len() > 40))
        || (BOUNDS.iter().any(is_bound) && !is_plain && formula.set().has_lone(&value))
        || (value.is_zero() && text.starts_with('-'))
        || (is_float(text) && has_steps && (!is_short || is_raised || is_whole))
        || (is_float(text) && text.bytes().filter(u8::is_ascii_digit).count() > 40)
}

impl super::super::NumberSet {
    /// Whether `value` stands alone in either reading.
    fn has_lone(&self, value: &Decimal) -> bool {
        let terms = self.0.written.as_slice().iter().chain(self.parsed().as_slice());
        let mut intervals = terms.flat_map(|term| term.intervals.as_slice());
        intervals.any(|interval| interval.is_point() && interval.contains(value))
    }
}

fn for_random_formulas(seed: u64, mut check: impl FnMut(&mut Rng, &Formula, &Lexeme)) {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..400 {
        let depth = rng.u32(..4);
        let formula = random_formula(&mut rng, depth);
        check(&mut rng, &formula, &Lexeme::new(&formula.set()));
    }
}

#[test]
fn every_walk_ends_in_a_valid_number() {
    for_random_formulas(1, |rng, formula, lexeme| {
        for _ in 0..if lexeme.is_empty() { 0 } else { 12 } {
            let text =
                lexeme.walk(rng).unwrap_or_else(|text| panic!("{formula:?}: stuck at {text}"));
            assert!(Decimal::parse(&text).is_some(), "{formula:?}: {text} is not JSON");
            assert!(formula.allows(&text), "{formula:?}: {text} is invalid");
        }
    });
}

#[test]
fn valid_numbers_match_and_no_others() {
    let mut matched = 0;
    for_random_formulas(2, |rng, formula, lexeme| {
        for _ in 0..60 {
            let text = random_text(rng);
            if lexeme.matches(&text) {
                matched += 1;
                assert!(formula.allows(&text), "{formula:?}: {text} is invalid");
            } else if formula.allows(&text) {
                assert!(may_be_narrowed(formula, &text), "{formula:?}: {text} is lost");
            }
        }
    });
    assert!(matched > 4_000, "only {matched} texts matched");
}

#[test]
fn examples_are_distinct_members() {
    for_random_formulas(3, |_, formula, lexeme| {
        let set = formula.set();
        let examples = set.examples(8, &mut fuel()).unwrap();
        assert_eq!(set.is_empty(&mut fuel()).unwrap(), lexeme.is_empty(), "{formula:?}");
        assert_eq!(examples.is_empty(), lexeme.is_empty(), "{formula:?}");
        for (index, example) in examples.iter().enumerate() {
            assert!(formula.allows(&example.to_string()), "{formula:?}: {example}");
            assert!(!examples[..index].contains(example), "{formula:?}: {example}");
        }
    });
}
