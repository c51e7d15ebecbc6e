//! A regular subset of the valid ECMA-262 regexes. Python's `re` takes them too.

use super::pattern as parse;
use crate::regex::Pattern;

/// How deeply groups may nest.
const DEPTH: usize = 6;

const ESCAPE: &str = r"\\ ([dDsSwWfnrtv!-/:-@\[-`{-~] | x[0-9A-Fa-f]{2} | u[0-9A-Fa-f]{4})";

pub(super) fn pattern() -> Pattern {
    let ranges =
        [('0', '9'), ('A', 'Z'), ('a', 'z')].map(|(first, last)| in_order(first, last, "-"));
    let member = |plain: &str| format!("({plain} | {ESCAPE} | {})", ranges.join("|"));
    let (first, other) = (member(r"[^\[\]\\^-]"), member(r"[^\[\]\\-]"));
    let class = format!(r"\[ \^? (- | {first}) {other}* -? \]");
    let atom = parse(&format!(r"[^$()*+?\[\\\]^{{|}}] | {ESCAPE} | {class}"));

    let two_digits = format!(r"[1-9]\d , [1-9]\d{{2,3}} | {}", two_digits_in_order());
    let counts =
        format!(r"\d{{1,4}} ,? | {} | \d , [1-9]\d{{1,3}} | {two_digits}", in_order('0', '9', ","));
    let quantifier = parse(&format!(r"(([*+?] | \{{ ({counts}) \}}) \??)?"));

    let unrepeated = parse(r"[$^|] | \\[bB]");
    let (group, lookahead) = (parse(r"\( (\?:)?"), parse(r"\( \? [=!]"));
    let sequence = |inner: Pattern| {
        let closed = |opening: &Pattern| {
            Pattern::concat([opening.clone(), inner.clone(), Pattern::text(")")])
        };
        let repeated = [Pattern::or([atom.clone(), closed(&group)]), quantifier.clone()];
        Pattern::or([Pattern::concat(repeated), unrepeated.clone(), closed(&lookahead)]).star()
    };
    (0..=DEPTH).fold(Pattern::nothing(), |inner, _| sequence(inner))
}

/// Two characters from `first` to `last` with `between` between them, the smaller one first.
fn in_order(first: char, last: char, between: &str) -> String {
    let pairs: Vec<_> =
        (first..=last).map(|low| format!("{low} {between} [{low}-{last}]")).collect();
    pairs.join("|")
}

/// Two numbers of two digits with a comma between them, the first with fewer tens.
fn two_digits_in_order() -> String {
    let pairs: Vec<_> = (1..9).map(|tens| format!(r"{tens}\d , [{}-9]\d", tens + 1)).collect();
    pairs.join("|")
}
