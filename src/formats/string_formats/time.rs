//! Dates, times and durations, as RFC 3339 defines them.

use std::sync::LazyLock;

use super::pattern;
use crate::regex::{Machine, Pattern};

const FRACTION: &str = r"(\.\d+)?";
const HOUR_AND_MINUTE: &str = r"([01]\d | 2[0-3]) : [0-5]\d";
const MINUTES_IN_A_DAY: u32 = 24 * 60;

pub(super) fn date() -> Pattern {
    let multiple_of_four = r"(0[48] | [2468][048] | [13579][26])";
    pattern(&format!(
        r"\d{{4}} - ( (0[13578] | 1[02]) - (0[1-9] | [12]\d | 3[01])
                    | (0[469] | 11)      - (0[1-9] | [12]\d | 30)
                    | 02                 - (0[1-9] | 1\d | 2[0-8]) )
        | (\d\d {multiple_of_four} | ({multiple_of_four} | 00) 00) -02-29"
    ))
}

pub(super) fn time() -> Pattern {
    let usual = format!(r"{HOUR_AND_MINUTE} : [0-5]\d {FRACTION} ([Zz] | [+-] {HOUR_AND_MINUTE})");
    Pattern::or([pattern(&usual), Pattern::machine(LeapSecond::default())])
}

pub(super) fn date_time() -> Pattern {
    Pattern::concat([date(), pattern("[Tt]"), time()])
}

pub(super) fn duration() -> Pattern {
    let date = r"\d+ (D | M (\d+ D)? | Y (\d+ M (\d+ D)?)?)";
    let time = r"T \d+ (S | M (\d+ S)? | H (\d+ M (\d+ S)?)?)";
    pattern(&format!(r"P ({date} ({time})? | {time} | \d+ W)"))
}

/// The rest of a time whose second is 60. That is 23:59 in UTC, so the hour and minute fix the
/// offset, and a regex would need a branch for each minute of the day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct LeapSecond {
    /// How many digits of the hour and minute were read, and those as one number.
    count: u32,
    digits: u32,
}

impl LeapSecond {
    fn after(self, digit: u32) -> Pattern {
        let next = Self { count: self.count + 1, digits: self.digits * 10 + digit };
        match next.count {
            2 => Pattern::concat([Pattern::text(":"), Pattern::machine(next)]),
            4 => Self::ending(next.digits / 100 * 60 + next.digits % 100),
            _ => Pattern::machine(next),
        }
    }

    fn ending(minute_of_day: u32) -> Pattern {
        static SECOND: LazyLock<Pattern> = LazyLock::new(|| pattern(&format!(":60 {FRACTION}")));
        let east = (minute_of_day + 1) % MINUTES_IN_A_DAY;
        let west = MINUTES_IN_A_DAY - 1 - minute_of_day;
        let offsets = [('+', east), ('-', west)].map(|(sign, minutes)| {
            Pattern::text(&format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60))
        });
        let utc = (east == 0).then(|| Pattern::ranges([('Z', 'Z'), ('z', 'z')]));
        Pattern::concat([SECOND.clone(), Pattern::or(offsets.into_iter().chain(utc))])
    }
}

impl Machine for LeapSecond {
    fn accepts(&self) -> bool {
        false
    }

    fn moves(&self) -> Vec<(u128, Pattern)> {
        let highest = match (self.count, self.digits) {
            (0, _) => 2,
            (1, 2) => 3,
            (2, _) => 5,
            _ => 9,
        };
        (0..=highest).map(|digit| (1 << (u32::from(b'0') + digit), self.after(digit))).collect()
    }
}
