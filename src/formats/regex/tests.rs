use fastrand::Rng;

use super::*;
use crate::error::Place;
use crate::limits::{Limit, Limits};
use crate::regex::Lexer;
use crate::vocabulary::Alphabet;

fn builder() -> Builder {
    Builder::new(Alphabet::FULL, &Limits::default())
}

fn full(regex: &str) -> Result<Pattern> {
    parse(regex, Flags::default(), &mut builder())
}

fn search(regex: &str) -> Approximation {
    let parsed = schema_pattern(regex, &mut builder()).unwrap();
    parsed.unwrap_or_else(|fault| panic!("{regex}: {fault:?}"))
}

/// A test for the strings of `pattern`.
pub(in crate::formats) fn tester(pattern: &Pattern) -> impl Fn(&str) -> bool {
    let lexer = Lexer::new(Alphabet::FULL, &Limits::default());
    let start = lexer.import(pattern);
    move |text| {
        lexer.accepts(text.bytes().fold(start, |state, byte| lexer.moves(state, byte).next(byte)))
    }
}

/// A regex, strings that it matches, and strings that it does not.
type Case = (&'static str, &'static [&'static str], &'static [&'static str]);

fn check(cases: &[Case], pattern_of: impl Fn(&str) -> Pattern) {
    for &(regex, accepted, refused) in cases {
        let pattern = pattern_of(regex);
        let matches = tester(&pattern);
        accepted.iter().for_each(|text| assert!(matches(text), "{regex} refuses {text:?}"));
        refused.iter().for_each(|text| assert!(!matches(text), "{regex} takes {text:?}"));
    }
}

#[test]
fn reads_python_ecma_and_rust() {
    let cases: &[Case] = &[
        ("", &[""], &["a"]),
        (r"\d\w\s", &["1_ ", "1a\u{A0}"], &["٣a ", "1é "]),
        (".", &["\r", "😀"], &["\n", ""]),
        ("(?s).", &["\n"], &[]),
        (r"\A(?P<a>x)(?<b>y)(?:z)(?#note)+\Z", &["xyzz"], &["xy"]),
        ("a{,2}b{1, 2}?c{2}{2}", &["bcccc", "aabbcccc"], &["aaabcccc", "bcc"]),
        ("{a}]{1,x}{,}", &["{a}]{1,x}{,}"], &[]),
        (r"\x41\u0042\u{43}\x{44}\U00000045\106\0\cJ\e\a", &["ABCDEF\0\n\x1B\x07"], &[]),
        (r"\#\ \-\/\<\é", &["# -/<é"], &[]),
        (r"\uD83D\uDE00+[\uD83D\uDE00-\uD83D\uDE02]", &["😀😀😂"], &["😀😃"]),
        (r"a|\uD83D", &["a"], &["", "😀"]),
        (r"[^\x20-\uD7FF\uE000-\uFFFD]", &["\n", "😀"], &["\u{D7FF}", "\u{E000}"]),
        (r"[\uD800-\uE000]", &["\u{E000}"], &["\u{D7FF}"]),
        (r"[\w-.][a-\d][-a][a-][+--][\b]", &["----,\x08", ".1aa+\x08"], &["-b--,\x08"]),
        (r"[]a][^]a][][][[(]", &["]b[[", "ab]("], &["]][["]),
        (r"[^]\\]+", &["ab"], &["a]", "a\\", "a\\]"]),
        (r"[]\\][]\\\]]", &["]\\", "\\]"], &["a]"]),
        (r"[^]*x[a-z]", &["\nxa"], &[]),
        (r"a|[]", &["a"], &["", "]"]),
        (r"[[:alpha:][:digit:]][[:^space:]]", &["a1", "1a"], &["a ", ":a"]),
        (r"[a-z&&[^aeiou]][\w--\d][[a-c]~~[b-d]]", &["b_a", "zad"], &["a_a", "b1a", "b_b"]),
        (r"[a&&b]", &["a", "&"], &[]),
        (r"\p{Lu}\pL\P{L}[\p{Script=Greek}\d]", &["Éa1λ"], &["éa1λ", "Éaaλ"]),
        ("(?i)é[a-c][^x](?-i:q)", &["ÉByq"], &["ÉBXq", "ÉByQ"]),
        ("(?ai)k\\s", &["K "], &["\u{212A} ", "k\u{A0}"]),
        ("(a(?i)b)c", &["aBc"], &["aBC", "Abc"]),
        ("(?x) a + [ ] \\  # note\r\n b", &["aa  b"], &["aab"]),
        (r"(?m)(^a$\n?)+", &["a\na"], &["aa"]),
        (r"(?=.*\d)(?=.*[A-Z]).{4,}", &["aB1c"], &["abc1", "B1c"]),
        (r"((?!</t>).)*</t>", &["é</</t>"], &["</t></t>"]),
        (r"((?!-)[a-z-]{1,63}(?<!-)\.)+[a-z]+", &["a-b.c.d"], &["a-.b", "a.-b.c"]),
        (r".*\bcat\b.*", &["a cat.", "écat"], &["cats"]),
        (r".*(?<=a(?!b).(?<!c))", &["ad"], &["ab", "ac", "d"]),
    ];
    check(cases, |regex| full(regex).unwrap_or_else(|error| panic!("{regex}: {error}")));
}

#[test]
fn searches_as_validators_do() {
    let cases: &[Case] = &[
        ("b+", &["abc", "\nb\n"], &["a"]),
        ("^a$|^b|c$", &["a", "bx", "xc"], &["ax", "xb", "a\n", "c\n"]),
        ("^.$", &["😀"], &["\n", "\r", "\u{2028}"]),
        (r"^\s$", &["\u{FEFF}", "\u{2003}"], &["\u{85}"]),
        ("^[[:alpha:]]$", &["a]"], &["a"]),
        ("^[a&&[b]$", &["&", "["], &[]),
        ("^[^]]$", &["\n]"], &["a"]),
        ("^{name}.view$", &["{name}.view"], &[]),
        (r"^(?!^a\.|b\.).*", &["c.", "ca."], &["a.", "b."]),
    ];
    check(cases, |regex| search(regex).sure);
    check(cases, |regex| search(regex).possible);
}

#[test]
fn what_validators_dispute_is_possible_but_not_sure() {
    let cases =
        [(r"a\b", "aé"), (r"é\b", "é"), (r"^(?!a\b)", "aé"), ("(?s)^.$", "\n"), ("(?m)^a", "\ra")];
    for (regex, text) in cases {
        let Approximation { sure, possible } = search(regex);
        assert!(!tester(&sure)(text) && tester(&possible)(text), "{regex}");
    }
}

#[test]
fn a_search_drops_what_its_open_ends_make_redundant() {
    for (regex, shorter) in
        [(".*a+[bc].*", "a[bc]"), (r"^\d{2,}x?", r"^\d{2}"), ("(a+|b)c?", "a|b")]
    {
        let size = |regex| format!("{:?}", search(regex).sure).matches("Node").count();
        assert_eq!(size(regex), size(shorter), "{regex}");
    }
    for regex in ["^.*", "(a|b*)c?", ""] {
        assert!(search(regex).sure.is_any_text(), "{regex}");
    }
    assert_eq!(search(r"^\d+(a|b)$").sure, full(r"\d+(a|b)").unwrap());
}

#[test]
fn refusals_name_their_cause_and_place() {
    let cases = [
        (r"(a)\1", 4, "a backreference"),
        (r"(?<n>a)\k<n>", 8, "a backreference"),
        ("(?P<n>a)(?P=n)", 9, "a backreference"),
        ("é++", 3, "a possessive quantifier"),
        ("(?>a)", 1, "an atomic group"),
        ("(a)(?(1)b)", 4, "a conditional group"),
        ("a(?R)", 2, "a recursive group"),
        ("a{4294967295}", 2, "a count above"),
        ("a{3,2}", 2, "3 is above 2"),
        ("a|*", 3, "nothing to repeat"),
        ("a(b", 2, "never closed"),
        ("a)", 2, "closes no group"),
        ("a[b", 2, "never closed"),
        ("[a-", 1, "never closed"),
        ("[z-a]", 2, "reversed"),
        (r"\q", 1, "unknown escape"),
        (r"\u12", 1, "malformed"),
        (r"\u{110000}", 1, "malformed"),
        (r"\p{Nonesuch}", 1, "unknown Unicode property"),
        ("(?z)", 3, "unknown flag"),
        ("a\\", 2, "ends in a backslash"),
    ];
    for (regex, expected_column, cause) in cases {
        let Err(Error::Grammar(error)) = full(regex) else { panic!("{regex} is taken") };
        assert!(error.message.contains(cause), "{regex}: {error}");
        assert!(matches!(error.place, Place::Text { column, .. } if column == expected_column));
    }
    let fault = |regex| schema_pattern(regex, &mut builder()).unwrap().unwrap_err();
    assert!(matches!(fault(r"(a)\1"), PatternFault::Unsupported(_)));
    assert!(matches!(fault(r"\<a"), PatternFault::Unsupported(_)));
    assert!(matches!(fault("é("), PatternFault::Malformed(text) if text.contains("character 2")));
}

#[test]
fn hostile_regexes_reach_a_limit_on_a_small_stack() {
    let nest = |open: &str, close: &str, depth| open.repeat(depth) + "a" + &close.repeat(depth);
    let run = move || {
        let limits = Limits { compile_work: 300_000, ..Limits::default() };
        let parse = |regex: &str| {
            parse(regex, Flags::default(), &mut Builder::new(Alphabet::FULL, &limits))
        };
        for (regex, limit) in [
            (nest("(", ")", 3_000), Limit::Nesting),
            (nest("[a--", "]", 3_000), Limit::Nesting),
            (r"((\b){1000000}){1000000}".into(), Limit::CompileWork),
            (r"((){1000000}){1000000}\b".into(), Limit::CompileWork),
            (".*(?<=a.{40})".into(), Limit::CompileWork),
            (r"(?i)[\0-\u{10FFFF}]".repeat(1000), Limit::CompileWork),
            (r"\pL".repeat(10_000), Limit::CompileWork),
        ] {
            assert_eq!(parse(&regex).unwrap_err(), limits.exceeded(limit).into(), "{regex:.40}");
        }
        for (open, close) in [("(", ")*"), ("(?=", ")"), ("(a|$", ")?")] {
            assert!(parse(&nest(open, close, 1_900)).is_ok(), "{open}");
        }
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn scraps_of_syntax_never_panic() {
    let scraps: Vec<_> =
        r"( ) (? (?< [ [^ ] [: :] { } , - -- && \ \p \u \x \b \d P < > = ! # : ^ $ * + ? | 0 7 i x a é"
            .split(' ')
            .collect();
    let mut rng = Rng::with_seed(1);
    let (mut taken, tries) = (0, 20_000);
    for _ in 0..tries {
        let regex: String = (0..rng.usize(1..8)).map(|_| *rng.choice(&scraps).unwrap()).collect();
        taken += usize::from(full(&regex).is_ok());
        schema_pattern(&regex, &mut builder()).unwrap().ok();
    }
    assert!((tries / 10..tries * 9 / 10).contains(&taken));
}

fn random_regex(rng: &mut Rng, depth: u32) -> String {
    const ATOMS: [&str; 9] = ["a", "b", "-", "é", ".", "[^a]", "[a-]", r"\w", "ab"];
    const ASSERTIONS: [&str; 6] = ["^", "$", r"\b", r"\B", "(?m:^)", "(?m:$)"];
    const LOOKS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];
    const QUANTIFIERS: [&str; 7] = ["*", "+", "?", "*?", "{2}", "{0,2}", "{2,}"];
    let item = |rng: &mut Rng| match rng.u32(if depth == 0 { 0..5 } else { 0..10 }) {
        0..3 => rng.choice(ATOMS).unwrap().to_owned(),
        3 => [rng.choice(ATOMS).unwrap(), rng.choice(QUANTIFIERS).unwrap()].concat(),
        4 => rng.choice(ASSERTIONS).unwrap().to_owned(),
        5 | 6 => format!("{}{})", rng.choice(LOOKS).unwrap(), random_regex(rng, depth - 1)),
        7 => format!("({}|{})", random_regex(rng, depth - 1), random_regex(rng, depth - 1)),
        _ => {
            // `regress` never leaves some nested loops that match the empty string.
            let mut body = [random_regex(rng, depth - 1), String::new()];
            body[1].extend(rng.choice(ATOMS).filter(|_| depth > 1));
            rng.shuffle(&mut body);
            format!("(?:{}){}", body.concat(), rng.choice(QUANTIFIERS).unwrap())
        }
    };
    (0..rng.u32(1..4)).map(|_| item(rng)).collect()
}

#[test]
fn random_regexes_agree_with_regress() {
    let mut rng = Rng::with_seed(2);
    for round in 0..300 {
        let regex = random_regex(&mut rng, 1 + round % 2);
        let oracle = |regex: &str| regress::Regex::with_flags(regex, "u").unwrap();
        let (finder, whole) = (oracle(&regex), oracle(&format!("^(?:{regex})$")));
        let (Approximation { sure, possible }, pattern) = (search(&regex), full(&regex).unwrap());
        let (is_sure, is_possible, matches) = (tester(&sure), tester(&possible), tester(&pattern));
        for _ in 0..150 {
            let char = |rng: &mut Rng| rng.choice(['a', 'a', 'b', '-', 'é', '\n']).unwrap();
            let text: String = (0..rng.u32(0..6)).map(|_| char(&mut rng)).collect();
            assert_eq!(matches(&text), whole.find(&text).is_some(), "{regex} on all of {text:?}");
            let verdicts = [is_sure(&text), finder.find(&text).is_some(), is_possible(&text)];
            let is_disputed = !text.is_ascii() && sure != possible;
            assert!(
                verdicts.is_sorted() && (is_disputed || verdicts[0] == verdicts[2]),
                "{regex} in {text:?}: {verdicts:?}"
            );
        }
    }
}
