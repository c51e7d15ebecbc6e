//! How numbers are spelled. A set falls into pieces, each with one sign, interval, class and kind of
//! text, and each piece decides which of its spellings every validator will agree on.

use std::sync::LazyLock;

use super::Decimal;
use super::class::{Class, Step};
use super::decimal::{DOUBLE_DIGITS, DOUBLE_SCALES};
use super::intervals::{Cut, FINITE, Interval, Intervals};
use super::machine::{EXPONENTS, Exponent, Prefix, Room, USUAL_DIGITS};
use super::residue::Residues;
use super::rounding::{surviving, watershed};
use super::window::{Edge, Window};
use crate::regex::Pattern;

/// A bound of a lower scale is out of an exponent's reach, given how long a mantissa may be.
const LEAST_SCALE: i64 = EXPONENTS.start / 2;
/// The scales at which `json.dumps` writes a float with no exponent.
const POSITIONAL_SCALES: std::ops::RangeInclusive<i64> = -3..=16;

/// A kind of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// Digits alone, which `json.loads` reads exactly.
    Integer,
    /// With a fraction or an exponent, and at most so many significant digits.
    Float(usize),
}

/// Numbers that are spelled by one rule. There may be none.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    form: Form,
    pub(super) is_negative: bool,
    /// Zero alone, or else without zero.
    magnitudes: Interval,
    class: Class,
    /// Whether it is a value that stands alone, as those of an `enum` do.
    is_listed: bool,
}

impl Piece {
    /// The members of `class` that are in `written` as they stand and in `parsed` after parsing.
    /// Integers come first, and floats are worked out only when they are reached.
    pub(super) fn split<'a>(
        class: &Class,
        written: &'a Intervals,
        parsed: &'a Intervals,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let integers = class.for_integer_text().map(|class| (Form::Integer, class));
        let ends = written.as_slice().iter().flat_map(|interval| [&interval.low, &interval.high]);
        let digits = ends.map(|cut| cut.value.digits().len()).fold(USUAL_DIGITS, usize::max);
        let floats = class.for_float_text().map(|class| (Form::Float(digits), class));
        integers.into_iter().chain(floats).flat_map(|(form, class)| {
            let intervals = match form {
                Form::Integer => written.and(parsed),
                Form::Float(_) => surviving(written, parsed),
            };
            intervals
                .into_iter()
                .flat_map(move |interval| Self::by_sign(form, class.clone(), interval))
        })
    }

    fn by_sign(form: Form, class: Class, interval: Interval) -> impl Iterator<Item = Self> {
        let is_listed = interval.is_point();
        let has_zero = class.avoided.is_empty() && interval.contains(&Decimal::ZERO);
        let kinds = [(false, true), (false, false), (true, false), (true, true)];
        kinds.into_iter().filter_map(move |(is_negative, is_zero)| {
            let magnitudes = if is_zero {
                (has_zero && !(is_negative && is_listed)).then(|| Interval::point(&Decimal::ZERO))
            } else {
                interval.magnitudes(is_negative)
            }?;
            Some(Self { form, is_negative, magnitudes, class: class.clone(), is_listed })
        })
    }

    /// The units of work that any one question about it takes.
    pub(super) fn cost(&self) -> usize {
        let steps = self.class.avoided.len() + usize::from(self.class.step.is_some());
        let digits =
            self.magnitudes.low.value.digits().len() + self.magnitudes.high.value.digits().len();
        4 + digits / 4 + 100 * steps
    }

    fn is_zero(&self) -> bool {
        self.magnitudes.high.value.is_zero()
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.is_zero() && self.start().is_none()
    }

    fn start(&self) -> Option<Prefix> {
        let residues = Residues::new(&self.class, self.form != Form::Integer);
        match self.form {
            Form::Integer => self.start_integer(residues),
            Form::Float(digits) => self.start_float(residues, digits),
        }
    }

    fn start_integer(&self, residues: Residues) -> Option<Prefix> {
        let Interval { low, high } = &self.magnitudes;
        let mut window = Window { low: Edge::integer_above(low), high: Edge::integer_above(high) };
        if *high == FINITE.high {
            let needed = window.low.exponent.max(residues.step_digits()) + 1;
            window.lower_high(Edge::power_of_ten(needed.max(USUAL_DIGITS as i64)));
        }
        Prefix::start(window, residues, None)
    }

    fn start_float(&self, residues: Residues, digits: usize) -> Option<Prefix> {
        let Interval { low, high } = &self.magnitudes;
        if high.value.scale() <= LEAST_SCALE + 1 {
            return None;
        }
        let mut window =
            Window { low: Edge::at(Edge::BOTTOMLESS), high: Edge::above(high, digits) };
        if !low.value.is_zero() {
            window.low = Edge::above(low, digits).max(Edge::power_of_ten(LEAST_SCALE));
        }
        // A validator divides the double. Rounding adds no decimal places, but it spoils any other
        // test unless the double prints as the same number.
        let survives_rounding =
            self.class.avoided.is_empty() && self.class.step.iter().all(Step::is_decimal_place);
        let mut precision = digits;
        if !survives_rounding {
            precision = DOUBLE_DIGITS;
            window.raise_low(Edge::power_of_ten(DOUBLE_SCALES.start() - 1));
            window.lower_high(Edge::power_of_ten(*DOUBLE_SCALES.end()));
        }
        Prefix::start(window, residues, Some(Room { digits, precision }))
    }

    /// The texts, without their sign.
    pub(super) fn pattern(&self) -> Pattern {
        static ZERO: LazyLock<Pattern> = LazyLock::new(|| Pattern::text("0"));
        static FLOAT_ZERO: LazyLock<Pattern> =
            LazyLock::new(|| Pattern::concat([padded("0", "", true), Exponent::suffix(EXPONENTS)]));
        let value = &self.magnitudes.low.value;
        match self.form {
            Form::Integer if self.is_zero() => ZERO.clone(),
            // This takes in `0`, which is a member wherever `0.0` is.
            Form::Float(_) if self.is_zero() && !self.is_listed => FLOAT_ZERO.clone(),
            _ if !self.is_listed => {
                self.start().map_or_else(Pattern::nothing, Prefix::into_pattern)
            }
            _ if self.is_empty() => Pattern::nothing(),
            Form::Integer => Pattern::text(&value.positional().0),
            Form::Float(_) => listed_float(value),
        }
    }

    /// A member, and pieces that hold the members that differ from it even after parsing.
    pub(super) fn take_example(self) -> Option<(Decimal, Vec<Self>)> {
        if self.is_zero() {
            return Some((Decimal::ZERO, Vec::new()));
        }
        let mut value = self.start()?.example()?;
        let mut gap = Interval::point(&value);
        if self.form != Form::Integer {
            value = value.written_as_float();
            let parsed = value.rounded().unwrap_or_else(|| value.clone());
            gap.low = watershed(&Cut::before(parsed.clone()));
            gap.high = watershed(&Cut::after(parsed));
        }
        let Interval { low, high } = &self.magnitudes;
        let sides = [Interval::between(&gap.high, high), Interval::between(low, &gap.low)];
        let rest =
            sides.into_iter().flatten().map(|magnitudes| Self { magnitudes, ..self.clone() });
        Some((value.with_sign(self.is_negative), rest.collect()))
    }
}

/// `whole.fraction` and any zeros. An empty fraction may go with its point, if `may_drop_point`.
fn padded(whole: &str, fraction: &str, may_drop_point: bool) -> Pattern {
    let spare = USUAL_DIGITS.saturating_sub(whole.len() + fraction.len()).max(1);
    let zeros = Pattern::text("0").repeat(fraction.is_empty().into(), spare as u32);
    let tail = Pattern::concat([Pattern::text(&format!(".{fraction}")), zeros]);
    let is_needed = !(may_drop_point && fraction.is_empty());
    Pattern::concat([Pattern::text(whole), tail.repeat(is_needed.into(), 1)])
}

/// The usual spellings alone, so that the digits of a `const` are forced, and a model that starts
/// a value that is not in an `enum` is not led on to `0.001e3`.
fn listed_float(value: &Decimal) -> Pattern {
    let positional = (value.scale().unsigned_abs() <= USUAL_DIGITS as u64).then(|| {
        let (whole, fraction) = value.positional();
        padded(&whole, &fraction, false)
    });
    let scientific = (!POSITIONAL_SCALES.contains(&value.scale())).then(|| {
        let digits = value.digit_text();
        let (first, rest) = digits.split_at(1);
        Pattern::concat([
            padded(first, rest, true),
            Exponent::suffix(value.scale() - 1..value.scale()),
        ])
    });
    Pattern::or(positional.into_iter().chain(scientific))
}
