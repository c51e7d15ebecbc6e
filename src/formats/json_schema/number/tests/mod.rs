//! Chosen cases, and the means to run a set's lexeme.

mod oracle;
mod random;

use fastrand::Rng;
use hashbrown::HashSet;
use oracle::Formula::{self, *};

use super::{Decimal, NumberSet};
use crate::error::Error;
use crate::limits::{Fuel, Limit, Limits};
use crate::regex::{Expr, Lexer};
use crate::vocabulary::{Alphabet, bytes_in};

fn fuel() -> Fuel {
    Fuel::new(&Limits::default(), Limit::CompileWork)
}

fn not(formula: Formula) -> Formula {
    Not(formula.into())
}

struct Lexeme {
    lexer: Lexer,
    start: Expr,
}

impl Lexeme {
    fn new(set: &NumberSet) -> Self {
        let lexer = Lexer::new(Alphabet::FULL, &Limits::default());
        Self { start: lexer.import(&set.pattern(&mut fuel()).unwrap()), lexer }
    }

    fn is_empty(&self) -> bool {
        self.start == Expr::NOTHING
    }

    fn after(&self, text: &str) -> Expr {
        text.bytes().fold(self.start, |state, byte| self.lexer.moves(state, byte).next(byte))
    }

    fn matches(&self, text: &str) -> bool {
        self.lexer.accepts(self.after(text))
    }

    /// A random text of the language, or a prefix that is a dead end. Each walk favours the least
    /// digit, the greatest or neither, since faults lie along the edges.
    fn walk(&self, rng: &mut Rng) -> Result<String, String> {
        let (mut text, mut state) = (String::new(), self.start);
        let (leaning, patience) = (rng.u8(..3), rng.u8(2..40));
        loop {
            let table = self.lexer.moves(state, 0);
            let moves: Vec<_> = bytes_in(table.live).map(|byte| (byte, table.next(byte))).collect();
            if self.lexer.accepts(state) && (moves.is_empty() || rng.u8(..patience) == 0) {
                return Ok(text);
            }
            let mut digits = moves.iter().filter(|(byte, _)| byte.is_ascii_digit());
            let favourite = [digits.clone().next(), digits.next_back(), None][usize::from(leaning)];
            let chosen =
                favourite.filter(|_| rng.u8(..patience) > 1).or_else(|| rng.choice(&moves));
            let Some(&(byte, next)) = chosen else { return Err(text) };
            text.push(byte.into());
            state = next;
        }
    }
}

/// The texts are separated by spaces.
#[track_caller]
fn check(parts: &[Formula], accepted: &str, rejected: &str) {
    let lexeme = Lexeme::new(&All(parts.to_vec()).set());
    for text in accepted.split_whitespace() {
        assert!(lexeme.matches(text), "{text} is rejected");
    }
    for text in rejected.split_whitespace() {
        assert!(!lexeme.matches(text), "{text} is accepted");
    }
}

#[test]
fn any_number_is_finite_json() {
    check(
        &[],
        "0 -0 -0.0 1.0 1e+20 1E5 12.5e-03 0.5e1 0e0 1e-400 5e-324 1e308 -1.7976931348623157e+308",
        "- +1 01 -01 1. .5 1.e1 1e 1e+ 00.5 1e309 2e308 1.8e308 1000e306 1e1.5",
    );
    check(&[Integer], "0 -0 7 -12", "1.0 1e2 01 -");
}

#[test]
fn digits_are_bounded_unless_a_bound_needs_more() {
    let nines = |count| "9".repeat(count);
    check(&[Integer], &nines(40), &nines(41));
    check(&[], &format!("9.{}", nines(39)), &format!("9.{} 0.{}", nines(40), "0".repeat(41)));
    check(&[Integer, Max("1e50")], &nines(50), &nines(51));
    check(&[Integer, Min("1e50")], &nines(51), &nines(50));
    let long = "0.1234567890123456789012345678901234567890123456789";
    check(&[Min(long), Max("0.1234567890123456789012345678901234567890123456799")], long, "0.12");
}

#[test]
fn bounds_hold_with_exponents() {
    check(&[Min("0"), Max("1")], "0 -0.0 1 1.000 0.5 1e-05 10e-1 0.01e2", "2e0 1e1 1.0001 -1e-400");
    check(&[Min("100"), Below("200")], "100 199.9 1.5e2 15e1 0.15e3 1500e-1", "99.9 200 2e2 1.5e1");
    check(&[Integer, Min("-40.5"), Max("12.5")], "-40 0 12", "-41 13 -07");
    check(&[Integer, Below("9223372036854775808")], "9223372036854775807", "9223372036854775808");
}

#[test]
fn bounds_hold_after_parsing() {
    check(&[Above("0")], "5e-324 3e-324", "0 0.0 1e-400 2e-324");
    check(&[Below("1")], "0.9999999999999999 0.99999999999999994", "0.99999999999999995 1.0");
    check(&[Max("9223372036854775807")], "9223372036854775807", "9223372036854775807.0");
    check(&[Max("1e23")], "1e23 99999999999999991611392", "99999999999999991611393");
    check(&[not(Const("1"))], "1.0000000000000002 2", "1 1.0 10e-1 1.00000000000000000001");
}

#[test]
fn a_non_integer_is_one_in_both_readings() {
    check(
        &[not(Integer)],
        "0.5 -1e-7 3.141592653589793 0.30000000000000004 12345.678901234569",
        "1 1.0 0.0 1.5e1 1e-400 1.00000000000000000001 0.99999999999999999 4503599627370496.5",
    );
}

#[test]
fn multiples_are_exact() {
    check(&[MultipleOf("0.01")], "19.99 0.1 7 1.25e2 125e-2 1e+20 99999999999999.98", "0.001 1e-3");
    check(&[MultipleOf("3")], "9007199254740993 -6.0 3e2 0", "9007199254740993.0 3e40 10 0.3");
    check(&[MultipleOf("0.123456789")], "0.246913578 123456789", "0.246913579 1e308");
    check(&[Integer, MultipleOf("2.5"), not(MultipleOf("10"))], "5 -15", "0 10 2.5 7");
    assert_eq!(Lexeme::new(&MultipleOf("0.01").set()).after("3.141"), Expr::NOTHING);
}

#[test]
fn listed_values_have_their_usual_spellings() {
    let values = Any(["0", "42", "-2.5", "1e-7", "1.5e20"].map(Const).into());
    check(&[values], "0 0.0 42 42.00 -2.50 1e-07 0.0000001 1.5e+20", "-0 4.2e1 4 42. 0.42e2 1e-8");
}

#[test]
fn enormous_exponents_cost_nothing() {
    check(&[Max("1e999999999"), Min("-1e999999999")], "0 1e308 -5", "1e309");
    check(&[Above("1e-999999999")], "5e-324", "0 1e-400");
    check(&[MultipleOf("1e999999999")], "0", "1 1e308");
    check(&[MultipleOf("3e-999999999")], "3 0.6", "1 0.5");
    check(&[not(MultipleOf("1e-999999999"))], "", "0 1 1e-300");
    assert!(Min("1e999999999").set().is_empty(&mut fuel()).unwrap());
    assert!(Const("1e-999999999").set().is_empty(&mut fuel()).unwrap());
}

#[test]
fn finite_sets_are_counted() {
    let count =
        |parts: &[Formula]| All(parts.to_vec()).set().examples(1_000, &mut fuel()).unwrap().len();
    assert_eq!(count(&[Integer, Min("-3"), Max("255")]), 259);
    assert_eq!(count(&[MultipleOf("0.25"), Above("-1"), Max("2")]), 12);
    assert_eq!(count(&[MultipleOf("0.5"), not(Integer), Min("0"), Max("10")]), 10);
    assert_eq!(count(&[Min("1"), Max("1.0000000000000004")]), 3);
    assert_eq!(count(&[Integer, Above("1"), Below("2")]), 0);
    assert_eq!(count(&[Above("1"), Below("1.0000000000000002")]), 0);
    assert_eq!(count(&[Min("0"), Max("1")]), 1_000);
}

#[test]
fn prefixes_with_the_same_future_share_a_state() {
    let states = |parts: &[Formula]| {
        let lexeme = Lexeme::new(&All(parts.to_vec()).set());
        (100..1_000).map(|number| lexeme.after(&number.to_string())).collect::<HashSet<_>>().len()
    };
    assert_eq!(states(&[Integer]), 1);
    assert_eq!(states(&[Integer, Min("1"), Max("65535")]), 3);
    assert_eq!(states(&[Integer, MultipleOf("7")]), 7);
    assert_eq!(states(&[]), 3);
}

#[test]
fn too_many_steps_are_refused() {
    let steps = |texts: Vec<String>| {
        let step = |text: String| NumberSet::multiple_of(&Decimal::parse(&text).unwrap());
        texts.into_iter().map(step).collect::<Vec<_>>()
    };
    let many = steps((100..133).map(|step| step.to_string()).collect());
    let avoided = NumberSet::union(&many, &mut fuel()).unwrap().complement(&mut fuel());
    assert!(matches!(avoided, Err(Error::Grammar(_))));
    let long = steps(vec!["1".repeat(599), "1".repeat(600)]);
    assert!(matches!(long[0].and(&long[1], &mut fuel()), Err(Error::Grammar(_))));
}

#[test]
fn decimals_read_and_print() {
    for (text, printed) in [
        ("-0.0", "0"),
        ("1.50E+1", "15"),
        ("-12e-3", "-0.012"),
        ("1e-7", "1e-7"),
        ("1e20", "100000000000000000000"),
        ("1e23", "1e23"),
        ("25e999999999", "2.5e1000000000"),
    ] {
        assert_eq!(Decimal::parse(text).unwrap().to_string(), printed);
    }
    for text in ["", "-", "01", "1.", ".5", "+1", "1e", "1e99999999999999999999", "١", "1 ", "NaN"]
    {
        assert_eq!(Decimal::parse(text), None, "{text}");
    }
    assert_eq!(Decimal::parse(&"1".repeat(1_001)), None);
    for (text, value) in [("2.0e1", Some(20)), ("0", Some(0)), ("2.5", None), ("1e20", None)] {
        assert_eq!(Decimal::parse(text).unwrap().to_u64(), value);
    }
}
