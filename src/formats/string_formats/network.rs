//! IP addresses (RFC 3986), host names (RFC 1123) and email addresses (RFC 5321).

use super::pattern;
use crate::formats::regex::Approximation;
use crate::regex::Pattern;

const LONGEST_HOSTNAME: u32 = 253;
const LONGEST_LOCAL_PART: u32 = 64;

pub(super) fn ipv4() -> String {
    let byte = r"(25[0-5] | 2[0-4]\d | 1\d\d | [1-9]?\d)";
    [byte; 4].join(r"\.")
}

pub(super) fn ipv6() -> String {
    let group = "[0-9A-Fa-f]{1,4}";
    let last_two = format!("({group} : {group} | {})", ipv4());
    // What follows a `::` that has so many groups before it. It stands for one group or more.
    let after_gap = |before: usize| match 7 - before {
        0 => String::new(),
        1 => format!("({group})?"),
        room => format!("({group} | ({group} :){{0,{}}} {last_two})?", room - 2),
    };
    // What follows so many groups and their colons. Nesting keeps the lexer on one branch.
    let after_first = (1..7).rev().fold(format!("({group} | :)"), |longer, count| {
        let ipv4 = if count == 6 { format!("| {}", ipv4()) } else { String::new() };
        format!("({group} : {longer} | : {} {ipv4})", after_gap(count))
    });
    format!("({group} : {after_first} | :: {})", after_gap(0))
}

pub(super) fn hostname() -> Approximation {
    let (edge, inner) = ("[0-9A-Za-z]", "[0-9A-Za-z-]");
    // Hyphens in third and fourth place mark Punycode, which validators decode and check.
    let sure = format!(
        "{edge} ({inner}{{0,2}} {edge} | {inner} ({edge} {inner} | - {edge}) {inner}{{0,58}} {edge})?"
    );
    let possible = format!("{edge} ({inner}{{0,61}} {edge})?");
    let [sure, possible] =
        [sure, possible].map(|label| dotted(pattern(&label)).sized(1, LONGEST_HOSTNAME));
    Approximation { sure, possible }
}

pub(super) fn email() -> Approximation {
    let atoms = dotted(pattern("[0-9A-Za-z!#$%&'*+/=?^_`{|}~-]+"));
    let quoted = pattern(r#"" ([\t !#-\[\]-~] | \\[!-~])* ""#);
    let local_part = Pattern::or([atoms, quoted]).sized(1, LONGEST_LOCAL_PART);
    let literal = pattern(&format!(r"\[ ({} | [Ii][Pp][Vv]6: {}) \]", ipv4(), ipv6()));
    let address = |hostname| {
        let domain = Pattern::or([hostname, literal.clone()]);
        Pattern::concat([local_part.clone(), Pattern::text("@"), domain])
    };
    let Approximation { sure, possible } = hostname();
    // `jsonschema-rs` also takes `Name <address>`.
    let with_name = pattern(r"(?s) .* [ ] < .* @ .* > \s*");
    Approximation { sure: address(sure), possible: Pattern::or([address(possible), with_name]) }
}

/// One or more `part`s with dots between them.
fn dotted(part: Pattern) -> Pattern {
    Pattern::concat([part.clone(), Pattern::concat([Pattern::text("."), part]).star()])
}
