//! Divisibility of a number that is written digit by digit. Exponents are those of
//! [`window`](super::window).

use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigUint;
use num_integer::Integer;

use super::class::{Class, Step};
use super::window::{Edge, Window};

/// The exponent at which a number becomes a multiple, if it never does.
const NEVER: i64 = i64::MAX / 2;
/// How many multiples in a row are tried against the avoided steps. It takes over a dozen of those
/// to rule out so many. A longer prefix tries a part of the same row, so this leaves no dead end.
const MAX_TRIES: usize = 128;

fn power(base: u8, exponent: i64) -> BigUint {
    BigUint::from(base).pow(exponent.max(0) as u32)
}

/// A step's digits as an integer: `coprime × prime^count`, where `prime` is 2 or 5.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Modulus {
    value: BigUint,
    coprime: BigUint,
    prime: u8,
    count: i64,
}

impl Modulus {
    /// What must divide a number for it to be a multiple once `zeros` zeros are appended.
    fn before_zeros(&self, zeros: i64) -> BigUint {
        &self.coprime * power(self.prime, self.count - zeros)
    }

    /// How many zeros make a multiple of a number with this remainder.
    fn zeros_needed(&self, remainder: &BigUint) -> i64 {
        if *remainder == BigUint::ZERO {
            return 0;
        }
        if self.count == 0 || !remainder.is_multiple_of(&self.coprime) {
            return NEVER;
        }
        let quotients = successors(Some(remainder.clone()), |number| Some(number / self.prime));
        let has_factor = |number: &BigUint| number % self.prime == BigUint::ZERO;
        self.count - quotients.take(self.count as usize).take_while(has_factor).count() as i64
    }
}

/// The digits so far, read as an integer, against one step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Residue {
    modulus: Arc<Modulus>,
    remainder: BigUint,
    /// The exponent that puts the last digit in the place of the step's last digit.
    aligned: i64,
    /// The least exponent at which the digits are a multiple.
    multiple_from: i64,
    /// The same for the digits plus one, where [`Residues::clear_below`] will ask.
    next_multiple_from: Option<i64>,
}

impl Residue {
    fn new(step: &Step, watches_next: bool) -> Self {
        let (prime, count) =
            (if step.twos > step.fives { 2 } else { 5 }, (step.twos - step.fives).abs());
        let coprime = step.coprime.clone();
        let modulus = Modulus { value: &coprime * power(prime, count), coprime, prime, count };
        let mut residue = Self {
            modulus: Arc::new(modulus),
            remainder: BigUint::ZERO,
            aligned: step.tens(),
            multiple_from: NEVER,
            next_multiple_from: None,
        };
        residue.next_multiple_from = watches_next.then(|| residue.next_threshold());
        residue
    }

    /// The least exponent that makes a multiple of digits that do not end in 0.
    fn threshold(&self, remainder: &BigUint) -> i64 {
        shifted(self.modulus.zeros_needed(remainder), self.aligned)
    }

    fn next_threshold(&self) -> i64 {
        self.threshold(&((&self.remainder + 1u8) % &self.modulus.value))
    }

    fn push(&mut self, digit: u8) {
        self.remainder = (&self.remainder * 10u8 + digit) % &self.modulus.value;
        self.multiple_from = match digit {
            0 => shifted(self.multiple_from, -1),
            _ => self.threshold(&self.remainder),
        };
        self.next_multiple_from = self
            .next_multiple_from
            .map(|from| if digit == 9 { shifted(from, -1) } else { self.next_threshold() });
    }

    /// Whether the digits so far and then `suffix`, of `width` digits, make a multiple.
    fn divides(&self, suffix: &BigUint, width: i64, exponent: i64) -> bool {
        if *suffix == BigUint::ZERO {
            return exponent >= self.multiple_from;
        }
        let number = &self.remainder * power(10, width) + suffix;
        let zeros = exponent - width - self.aligned;
        if zeros >= 0 {
            number.is_multiple_of(&self.modulus.before_zeros(zeros))
        } else {
            -zeros < width && number.is_multiple_of(&(&self.modulus.value * power(10, -zeros)))
        }
    }
}

fn shifted(exponent: i64, places: i64) -> i64 {
    if exponent == NEVER { NEVER } else { exponent + places }
}

/// The digits so far against every step of a class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Residues {
    step: Option<Residue>,
    avoided: Vec<Residue>,
    /// Whether the point has come. From then on the digits must make a multiple without the help of
    /// a positive exponent, or else `multipleOf: 0.01` would let a model write 3.14159 and then
    /// force `e3` on it.
    is_past_point: bool,
}

impl Residues {
    pub(super) fn new(class: &Class, is_float: bool) -> Self {
        let watches_next = is_float && class.step.is_none();
        Self {
            step: class.step.as_ref().map(|step| Residue::new(step, false)),
            avoided: class.avoided.iter().map(|step| Residue::new(step, watches_next)).collect(),
            is_past_point: false,
        }
    }

    pub(super) fn is_unconstrained(&self) -> bool {
        self.step.is_none() && self.avoided.is_empty()
    }

    /// A number of digits that the least positive multiple does not exceed.
    pub(super) fn step_digits(&self) -> i64 {
        self.step.as_ref().map_or(0, |step| step.modulus.value.bits() as i64 / 3 + 1 + step.aligned)
    }

    fn each(&mut self) -> impl Iterator<Item = &mut Residue> {
        self.step.iter_mut().chain(&mut self.avoided)
    }

    /// Appends a significant digit.
    pub(super) fn push(&mut self, digit: u8) {
        self.each().for_each(|residue| residue.push(digit));
    }

    pub(super) fn pass_point(&mut self) {
        self.is_past_point = self.step.is_some();
    }

    /// Accounts for one more digit after the point.
    pub(super) fn shift(&mut self) {
        for residue in self.each() {
            residue.aligned += 1;
            residue.multiple_from = shifted(residue.multiple_from, 1);
            residue.next_multiple_from = residue.next_multiple_from.map(|from| shifted(from, 1));
        }
    }

    /// Merges states that differ only at negative exponents, which an integer does not have.
    pub(super) fn forget_fractions(&mut self) {
        self.each().for_each(|residue| residue.multiple_from = residue.multiple_from.max(0));
    }

    /// Those of `exponents` at which the digits so far are in the class.
    pub(super) fn narrow(&self, exponents: Range<i64>) -> Range<i64> {
        let start = match &self.step {
            Some(step) if self.is_past_point && step.multiple_from > 0 => NEVER,
            Some(step) => exponents.start.max(step.multiple_from),
            None => exponents.start,
        };
        start
            ..self.avoided.iter().map(|residue| residue.multiple_from).fold(exponents.end, i64::min)
    }

    /// For a float that only avoids steps: below this exponent no further digits make a multiple,
    /// nor round to one.
    pub(super) fn clear_below(&self) -> Option<i64> {
        let limit = |residue: &Residue| {
            Some(residue.next_multiple_from?.min(residue.multiple_from).min(residue.aligned + 1))
        };
        self.avoided.iter().filter_map(limit).min()
    }

    /// Whether further digits lead to a member of the class in `window`. `width` gives how many may
    /// be written at an exponent.
    pub(super) fn can_reach(&self, window: &Window, width: impl Fn(i64) -> i64) -> bool {
        let mut exponents = window.possible_exponents();
        exponents.start = exponents.start.max(match &self.step {
            // Ten times a multiple is a multiple, so the highest exponent that is whole in the
            // window speaks for all below it.
            Some(_) if self.avoided.is_empty() => exponents.end - 2,
            Some(step) => step.aligned + 1,
            None => exponents.start,
        });
        exponents.find_map(|exponent| self.verdict(window, exponent, width(exponent))) == Some(true)
    }

    /// Up to `width` digits that make a member at `exponent`, once zeros follow them.
    pub(super) fn suffix(&self, window: &Window, exponent: i64, width: i64) -> Option<String> {
        let (width, stride) = self.grid(exponent, width)?;
        let suffix = self.first_suffix(window, exponent, width, &stride)??;
        Some(format!("{suffix:0>0$}", width as usize))
    }

    /// How many of `width` digits may be other than 0 at `exponent`, if any, and how far apart the
    /// multiples of the step lie among them.
    fn grid(&self, exponent: i64, mut width: i64) -> Option<(i64, BigUint)> {
        let mut stride = BigUint::from(1u8);
        if let Some(step) = &self.step {
            let places = if self.is_past_point { exponent.min(0) } else { exponent } - step.aligned;
            width = width.min(places);
            stride = step.modulus.before_zeros(places - width);
        }
        (width > 0).then_some((width, stride))
    }

    /// Whether a member lies at this exponent or above; `None` if that is up to those above.
    fn verdict(&self, window: &Window, exponent: i64, width: i64) -> Option<bool> {
        let (width, stride) = self.grid(exponent, width)?;
        let is_whole = (window.exponents().start..window.high.exponent).contains(&exponent);
        if is_whole && self.avoided.is_empty() && stride.bits() as i64 <= 3 * width {
            return Some(true);
        }
        self.first_suffix(window, exponent, width, &stride).map(|suffix| suffix.is_some())
    }

    /// The least suffix that makes a member, where the [verdict](Self::verdict) is true.
    fn first_suffix(
        &self,
        window: &Window,
        exponent: i64,
        width: i64,
        stride: &BigUint,
    ) -> Option<Option<BigUint>> {
        let [low, high] = [&window.low, &window.high].map(|edge| suffix_at(edge, exponent, width));
        let lead =
            self.step.as_ref().map_or(BigUint::ZERO, |step| &step.remainder * power(10, width));
        let first = (&lead + low).next_multiple_of(stride) - lead;
        let suffixes = successors(Some(first), |suffix| Some(suffix + stride));
        for suffix in suffixes.take_while(|suffix| *suffix < high).take(MAX_TRIES) {
            let divides = |residue: &&Residue| residue.divides(&suffix, width, exponent);
            let Some(culprit) = self.avoided.iter().find(divides) else {
                return Some(Some(suffix));
            };
            if culprit.divides(&(&suffix + stride), width, exponent) {
                // What divides two in a row divides them all, and all that are larger by tens.
                return Some(None);
            }
        }
        None
    }
}

/// The least suffix of `width` digits that is not below `edge` at `exponent`.
fn suffix_at(edge: &Edge, exponent: i64, width: i64) -> BigUint {
    if edge.exponent != exponent {
        return if edge.exponent < exponent { BigUint::ZERO } else { power(10, width) };
    }
    let (kept, dropped) = edge.rest.split_at(edge.rest.len().min(width as usize));
    let number = kept.iter().fold(BigUint::ZERO, |number, &digit| number * 10u8 + digit);
    number * power(10, width - kept.len() as i64) + u8::from(!dropped.is_empty())
}
