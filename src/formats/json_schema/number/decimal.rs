//! Exact decimal numbers, and what `json.loads` makes of them.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

/// Digits from 0 to 9 that follow a point. With no trailing zero, slices compare as their values do.
pub(super) type Digits = SmallVec<[u8; 40]>;

/// The most significant digits that a number in a schema may have.
pub(super) const MAX_DIGITS: usize = 1_000;
/// Keeps sums of a few scales far from overflow.
const MAX_EXPONENT: u64 = 1 << 50;
/// Decimals of this many digits parse to distinct doubles, which print as those decimals again.
pub(super) const DOUBLE_DIGITS: usize = 15;
/// The scales at which [`DOUBLE_DIGITS`] holds and every integer is a double.
pub(super) const DOUBLE_SCALES: std::ops::RangeInclusive<i64> = -306..=15;

/// The number `0.digits × 10^scale`. Comparison goes by value, so `1.0` equals `1`.
#[derive(Debug)]
pub(crate) struct Decimal {
    is_negative: bool,
    /// Empty for zero; otherwise the first and the last are not 0.
    digits: Digits,
    scale: i64,
    /// Whether it was written as a float, and stands for another number once parsed.
    is_rounded: bool,
}

impl Decimal {
    pub(super) const ZERO: Self =
        Self { is_negative: false, digits: Digits::new_const(), scale: 0, is_rounded: false };

    /// The positive number `0.digits × 10^scale`.
    pub(super) fn new(digits: &[u8], scale: i64) -> Self {
        let Some(first) = digits.iter().position(|&digit| digit != 0) else { return Self::ZERO };
        let last = digits.iter().rposition(|&digit| digit != 0).unwrap_or(first);
        let digits = Digits::from_slice(&digits[first..=last]);
        Self { digits, scale: scale - first as i64, ..Self::ZERO }
    }

    /// Reads a JSON number. `None` if `text` is not one, has over 1,000 significant digits, or has
    /// an exponent beyond ±2^50.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let value = Self::parse_exactly(text)?;
        Some(if text.contains(['.', 'e', 'E']) { value.written_as_float() } else { value })
    }

    fn parse_exactly(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i64>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let digits: Digits =
            whole.bytes().chain(fraction.bytes()).map(|byte| byte.wrapping_sub(b'0')).collect();
        let is_json = (whole == "0" || whole.starts_with(|first| first != '0'))
            && !fraction.is_empty()
            && digits.iter().all(|&digit| digit <= 9);
        if !is_json || exponent.unsigned_abs() > MAX_EXPONENT {
            return None;
        }
        let value = Self::new(&digits, whole.len() as i64 + exponent);
        (value.digits.len() <= MAX_DIGITS).then(|| value.with_sign(unsigned.len() < text.len()))
    }

    /// The same number, noted as having a fraction or an exponent in its text.
    pub(super) fn written_as_float(self) -> Self {
        Self { is_rounded: !self.is_double(), ..self }
    }

    pub(super) fn with_sign(self, is_negative: bool) -> Self {
        Self { is_negative: is_negative && !self.is_zero(), ..self }
    }

    pub(super) fn negated(&self) -> Self {
        self.clone().with_sign(!self.is_negative)
    }

    pub(super) fn digits(&self) -> &[u8] {
        &self.digits
    }

    pub(super) fn scale(&self) -> i64 {
        self.scale
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.is_negative
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.digits.len() as i64 <= self.scale
    }

    /// The value, if it is an integer that fits.
    pub(crate) fn to_u64(&self) -> Option<u64> {
        if self.is_negative || !self.is_integer() {
            return None;
        }
        (0..self.scale).try_fold(0u64, |value, place| {
            let digit = self.digits.get(place as usize).copied().unwrap_or(0);
            value.checked_mul(10)?.checked_add(digit.into())
        })
    }

    /// The nearest double, which may be infinite.
    pub(super) fn to_f64(&self) -> f64 {
        let text = format!("{}0.{}e{}", self.sign(), self.digit_text(), self.scale);
        text.parse().expect("a float literal")
    }

    /// The decimal that stands for a double, if that is finite. It is ordered among integers and
    /// among other doubles' decimals as the double is.
    pub(super) fn from_f64(double: f64) -> Option<Self> {
        let is_sparse = double.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64;
        Self::parse_exactly(&if is_sparse { format!("{double:.0}") } else { format!("{double:e}") })
    }

    /// Whether this stands for a double, as in [`Self::from_f64`].
    pub(super) fn is_double(&self) -> bool {
        (self.digits.len() <= DOUBLE_DIGITS && DOUBLE_SCALES.contains(&self.scale))
            || Self::from_f64(self.to_f64()).as_ref() == Some(self)
    }

    /// The value after `json.loads`, where that differs. It keeps integers and rounds floats.
    pub(crate) fn rounded(&self) -> Option<Self> {
        self.is_rounded.then(|| Self::from_f64(self.to_f64())).flatten()
    }

    pub(super) fn sign(&self) -> &'static str {
        if self.is_negative { "-" } else { "" }
    }

    pub(super) fn digit_text(&self) -> String {
        self.digits.iter().map(|digit| char::from(b'0' + digit)).collect()
    }

    /// The magnitude with no exponent: what stands before the point, and what stands after it.
    pub(super) fn positional(&self) -> (String, String) {
        let mut whole = self.digit_text();
        let Ok(places @ 1..) = usize::try_from(self.scale) else {
            return ("0".into(), "0".repeat(-self.scale as usize) + &whole);
        };
        let fraction = whole.split_off(places.min(whole.len()));
        (format!("{whole:0<places$}"), fraction)
    }
}

impl Clone for Decimal {
    /// Copies the digits at once, which `SmallVec::clone` does one by one.
    fn clone(&self) -> Self {
        Self { digits: Digits::from_slice(&self.digits), ..*self }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let ours = (!self.is_zero(), self.scale, self.digits());
        let theirs = (!other.is_zero(), other.scale, other.digits());
        let by_sign = other.is_negative.cmp(&self.is_negative);
        by_sign.then_with(|| if self.is_negative { theirs.cmp(&ours) } else { ours.cmp(&theirs) })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.is_negative, self.scale, self.digits()).hash(state);
    }
}

impl fmt::Display for Decimal {
    /// Writes a JSON number that has the same value, before and after parsing.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_positional = (-5..=i64::from(f64::MAX_10_EXP) + 1).contains(&self.scale)
            && !(self.is_rounded && self.is_integer());
        let (whole, fraction) =
            if is_positional { self.positional() } else { Self::new(&self.digits, 1).positional() };
        let point = if fraction.is_empty() { "" } else { "." };
        write!(f, "{}{whole}{point}{fraction}", self.sign())?;
        if is_positional { Ok(()) } else { write!(f, "e{}", self.scale - 1) }
    }
}
