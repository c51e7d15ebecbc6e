use std::net::{Ipv4Addr, Ipv6Addr};

use fastrand::Rng;

use super::string_format;
use crate::formats::regex::tests::tester;

/// Checks strings that are surely valid, that are narrowed away or disputed, and that are surely invalid.
fn check(name: &str, valid: &[&str], disputed: &[&str], invalid: &[&str]) {
    let format = string_format(name).unwrap();
    let (is_sure, is_possible) = (tester(&format.sure), tester(&format.possible));
    for (texts, expected) in
        [(valid, (true, true)), (disputed, (false, true)), (invalid, (false, false))]
    {
        for text in texts {
            assert_eq!((is_sure(text), is_possible(text)), expected, "{name}: {text}");
        }
    }
}

/// Compares a format with `oracle` on random sequences of `pieces`.
fn compare(
    name: &str,
    pieces: &[&str],
    lengths: std::ops::Range<usize>,
    oracle: impl Fn(&str) -> bool,
) {
    let is_sure = tester(&string_format(name).unwrap().sure);
    let (mut rng, mut valid) = (Rng::with_seed(3), 0);
    for _ in 0..30_000 {
        let text: String =
            (0..rng.usize(lengths.clone())).map(|_| *rng.choice(pieces).unwrap()).collect();
        assert_eq!(is_sure(&text), oracle(&text), "{name}: {text}");
        valid += usize::from(is_sure(&text));
    }
    assert!(valid > 50, "{name}: only {valid} were valid");
}

#[test]
fn other_formats_are_annotations() {
    assert!(
        ["int32", "idn-email", "Date", ""].into_iter().all(|name| string_format(name).is_none())
    );
}

#[test]
fn dates_follow_the_calendar() {
    let is_date = tester(&string_format("date").unwrap().sure);
    for year in 0..10_000 {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        assert_eq!(is_date(&format!("{year:04}-02-29")), is_leap, "{year}");
    }
    for (month, days) in (0..).zip([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0]) {
        for day in 0..40 {
            assert_eq!(is_date(&format!("2023-{month:02}-{day:02}")), (1..=days).contains(&day));
        }
    }
}

#[test]
fn times_and_durations() {
    check(
        "time",
        &["08:30:06.28z", "23:59:60Z", "01:29:60+01:30", "23:29:60+23:30", "00:29:60.5-23:30"],
        &["05:44:60+05:45", "22:59:60Z", "23:59:60+01:00"],
        &["08:30:06", "24:00:00Z", "23:59:61Z", "01:02:03+24:00", "01:02:03.Z"],
    );
    check(
        "date-time",
        &["1998-12-31T15:59:60.123-08:00", "2024-02-29t00:00:00+00:00"],
        &[],
        &["2023-02-29T00:00:00Z", "2023-01-01 00:00:00Z", "2023-01-01"],
    );
    check(
        "duration",
        &["P1Y2M3DT4H5M6S", "PT36H", "P2W", "P0D", "P1MT1M"],
        &[],
        &["P", "PT", "P1YT", "P1Y2D", "PT1H2S", "P1W1D", "P2D1Y", "PT0.5S"],
    );
}

#[test]
fn addresses_agree_with_the_standard_library() {
    let pieces = ["1.", "25.", "0.", "249.", "0", "1", "25", "5", "6"];
    compare("ipv4", &pieces, 4..7, |text| text.parse::<Ipv4Addr>().is_ok());
    let pieces = ["1:", "1:", "0:aB:", "1:2:3:", ":", "f", "0000", "1.2.3.4"];
    compare("ipv6", &pieces, 1..9, |text| text.parse::<Ipv6Addr>().is_ok());
}

#[test]
fn hostnames_and_emails() {
    let long = |length: usize| ("a".repeat(63) + ".").repeat(4)[..length].to_owned();
    check(
        "hostname",
        &["a", "1a.B-c", "a--b", "abc--d", "ab-c", &long(253)],
        &["xn--4gbwdl", "a.ab--c"],
        &["", "a.", "-a", "a-", "a..b", "a_b", "é", &"a".repeat(64), &long(254)],
    );
    let local = |length| "a".repeat(length) + "@b";
    check(
        "email",
        &["a.b+c~@d.e", r#""a @\"b"@c"#, "a@[1.2.3.4]", "a@[IPv6:::1]", &local(64)],
        &["a@xn--4gbwdl", "Ann <a@b.c>"],
        &["a", "@b", ".a@b", "a..b@c", "a@b=c", "a@[1.2.3.400]", "é@b", &local(65)],
    );
}

#[test]
fn identifiers() {
    let uris = ["http://u:p@[::1]:80/a%20b?c=/?#d", "urn:a:b", "mailto:a@b", "a:", "file:///a"];
    let never = ["a b", "a:%2", "http://[::1", "a:#b#", "http://a:b", "1:a", "a:\\"];
    let relative = ["", "//a/b", "/a:b", "a/b:c", "?a", "#a"];
    let international = ["http://é.a/ü?\u{E000}#😀"];
    check("uri", &uris, &[], &[&never[..], &relative, &international].concat());
    check("uri-reference", &[&uris[..], &relative].concat(), &[], &never);
    check("iri", &[&uris[..], &international].concat(), &[], &["é", "a:\u{E000}", "é:a"]);
    check("iri-reference", &["é", "//é/#ü"], &[], &never);
    check("uri-template", &["", "a/{+b.c:12,d*}é"], &["\u{80}"], &["{a", "{}", "{a:0}", "a b"]);
    let uuid = "2EB8aa08-AA98-11ea-B4AA-73B441D16380";
    check("uuid", &[uuid], &[], &[&uuid[1..], &uuid.replace('-', ""), &uuid.replace('E', "G")]);
    check("json-pointer", &["", "/", "/a~0~1//é\n"], &[], &["a", "/~", "/~2", "#/a"]);
    check("relative-json-pointer", &["0", "12#", "1/a~0"], &["0+1/a"], &["", "/a", "01", "1##"]);
}

#[test]
fn the_regex_subset_holds_only_valid_regexes() {
    let common = [r"^([a-f0-9_-]{2,16}|\d+?)(?!x)\.[^\]\s]*$", "((((((a))))))", "a{10,20}", ""];
    check("regex", &common, &["(a", "[z-a]", "a{3,2}", "*", "a**", r"(a)\1"], &[]);
    let pieces: Vec<_> =
        r"( ) ) (?: (?= [ [^ ] ] { } , - \d \] \b ^ $ * ? | 2 10 a z".split(' ').collect();
    let is_sure = tester(&string_format("regex").unwrap().sure);
    compare("regex", &pieces, 1..8, |text| {
        is_sure(text) && regress::Regex::with_flags(text, "u").is_ok()
    });
}
