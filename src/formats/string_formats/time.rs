//! Dates, times and durations, as RFC 3339 defines them.

use super::pattern;
use crate::formats::regex::Approximation;
use crate::regex::Pattern;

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

pub(super) fn time() -> Approximation {
    let with_second =
        |second| format!("{HOUR_AND_MINUTE} : {second} {FRACTION} ([Zz] | [+-] {HOUR_AND_MINUTE})");
    // A branch for every minute of the day would make a thousand states that no grammar needs.
    let leap_seconds: Vec<_> = (0..MINUTES_IN_A_DAY).step_by(30).map(leap_second).collect();
    Approximation {
        sure: pattern(&format!("{} | {}", with_second(r"[0-5]\d"), leap_seconds.join("|"))),
        possible: pattern(&with_second(r"([0-5]\d | 60)")),
    }
}

/// The second after 23:59:59 UTC, on a clock that is so many minutes ahead, or a day less.
fn leap_second(ahead: u32) -> String {
    let clock = |minutes: u32| format!("{:02}:{:02}", minutes / 60 % 24, minutes % 60);
    let (local, behind) = (clock(ahead + MINUTES_IN_A_DAY - 1), clock(MINUTES_IN_A_DAY - ahead));
    let utc = if ahead == 0 { "| [Zz]" } else { "" };
    format!(r"{local}:60 {FRACTION} (\+{} | -{behind} {utc})", clock(ahead))
}

pub(super) fn date_time() -> Approximation {
    let (day, Approximation { sure, possible }) = ([date(), pattern("[Tt]")], time());
    let [sure, possible] =
        [sure, possible].map(|time| Pattern::concat(day.iter().cloned().chain([time])));
    Approximation { sure, possible }
}

pub(super) fn duration() -> Pattern {
    let date = r"\d+ (D | M (\d+ D)? | Y (\d+ M (\d+ D)?)?)";
    let time = r"T \d+ (S | M (\d+ S)? | H (\d+ M (\d+ S)?)?)";
    pattern(&format!(r"P ({date} ({time})? | {time} | \d+ W)"))
}
