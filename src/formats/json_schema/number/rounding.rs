//! Which decimals land in an interval once they are rounded to a double.

use std::sync::LazyLock;

use num_bigint::BigUint;

use super::Decimal;
use super::intervals::{Cut, FINITE, Interval, Intervals};

/// The members of `written` whose double is in `parsed`.
pub(super) fn surviving(written: &Intervals, parsed: &Intervals) -> Intervals {
    // Rounding keeps order, so nothing inside an interval crosses an end that is in it and a double.
    let is_same = written == parsed;
    let source = |cut: &Cut, is_inclusive: bool| {
        let holds = is_same && is_inclusive && (is_outermost(cut) || cut.value.is_double());
        if holds { cut.clone() } else { watershed(cut) }
    };
    let sources = parsed.as_slice().iter().filter_map(|Interval { low, high }| {
        Interval::between(&source(low, !low.is_after), &source(high, high.is_after))
    });
    written.and(&sources.collect())
}

fn is_outermost(cut: &Cut) -> bool {
    *cut == FINITE.low || *cut == FINITE.high
}

/// Parts the decimals whose double is below `cut` from those whose double is above it.
pub(super) fn watershed(cut: &Cut) -> Cut {
    // The commonest exclusive bound is also the dearest, at 752 digits.
    static AROUND_ZERO: LazyLock<[Cut; 2]> =
        LazyLock::new(|| [halfway(0f64.next_down(), 0.0), halfway(0.0, 0f64.next_up())]);
    if cut.value.is_zero() {
        return AROUND_ZERO[usize::from(cut.is_after)].clone();
    }
    let nearest = cut.value.to_f64().clamp(f64::MIN, f64::MAX);
    if Decimal::from_f64(nearest).is_some_and(|double| cut.is_below(&double)) {
        halfway(nearest.next_down(), nearest)
    } else {
        halfway(nearest, nearest.next_up())
    }
}

/// Where rounding turns from one double to its neighbour above.
fn halfway(below: f64, above: f64) -> Cut {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    const LEAST_POWER: i32 = f64::MIN_EXP - f64::MANTISSA_DIGITS as i32;

    let inner = below.abs().min(above.abs()).to_bits();
    let steps_up = (inner >> FRACTION_BITS).saturating_sub(1);
    let odd = BigUint::from(2 * (inner - (steps_up << FRACTION_BITS)) + 1);
    let power = LEAST_POWER + steps_up as i32 - 1;
    let factor = BigUint::from(if power < 0 { 5u8 } else { 2 }).pow(power.unsigned_abs());
    let digits = (odd * factor).to_radix_be(10);
    let value = Decimal::new(&digits, digits.len() as i64 + i64::from(power.min(0)));
    // A tie goes to the even double.
    Cut { value: value.with_sign(below < 0.0), is_after: below.to_bits().is_multiple_of(2) }
}
