//! URIs (RFC 3986), IRIs (RFC 3987) and URI templates (RFC 6570).

use super::{network, pattern};
use crate::formats::regex::Approximation;

const PERCENT_ENCODED: &str = "%[0-9A-Fa-f]{2}";

/// The unreserved characters and the sub-delimiters, to go in a class.
const PLAIN: &str = r"0-9A-Za-z._~!$&'()*+,;=\-";

/// The characters beyond ASCII that a kind of identifier may hold, to go in a class.
pub(super) struct Syntax {
    anywhere: &'static str,
    in_query: &'static str,
}

impl Syntax {
    pub(super) const URI: Self = Self { anywhere: "", in_query: "" };
    pub(super) const IRI: Self = Self {
        anywhere: concat!(
            r"\xA0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\u{10000}-\u{1FFFD}\u{20000}-\u{2FFFD}",
            r"\u{30000}-\u{3FFFD}\u{40000}-\u{4FFFD}\u{50000}-\u{5FFFD}\u{60000}-\u{6FFFD}",
            r"\u{70000}-\u{7FFFD}\u{80000}-\u{8FFFD}\u{90000}-\u{9FFFD}\u{A0000}-\u{AFFFD}",
            r"\u{B0000}-\u{BFFFD}\u{C0000}-\u{CFFFD}\u{D0000}-\u{DFFFD}\u{E1000}-\u{EFFFD}",
        ),
        in_query: r"\uE000-\uF8FF\u{F0000}-\u{FFFFD}\u{100000}-\u{10FFFD}",
    };

    const SCHEME: &str = "[A-Za-z] [0-9A-Za-z+.-]* :";

    pub(super) fn absolute(&self) -> String {
        let (scheme, rooted, rootless) = (Self::SCHEME, self.rooted(), self.rootless());
        format!("{scheme} ({rooted} | {rootless})? {}", self.query_and_fragment())
    }

    pub(super) fn reference(&self) -> String {
        let (scheme, rooted, rootless) = (Self::SCHEME, self.rooted(), self.rootless());
        // A colon in the first segment would make it a scheme.
        let relative = format!("{}+ {}", self.unit("@"), self.path());
        let ending = self.query_and_fragment();
        format!("(({scheme})? {rooted} | {scheme} ({rootless})? | {relative})? {ending}")
    }

    /// A plain character, one of `others`, or a percent-encoded byte.
    fn unit(&self, others: &str) -> String {
        format!("([{PLAIN}{}{others}] | {PERCENT_ENCODED})", self.anywhere)
    }

    /// A path that is empty or starts with a slash.
    fn path(&self) -> String {
        format!("(/ {}*)?", self.unit(":@/"))
    }

    fn rootless(&self) -> String {
        format!("{} {}*", self.unit(":@"), self.unit(":@/"))
    }

    /// An authority and its path, or a path that starts with one slash.
    fn rooted(&self) -> String {
        let literal = format!(r"\[ ({} | [Vv] [0-9A-Fa-f]+ \. [{PLAIN}:]+) \]", network::ipv6());
        let authority =
            format!(r"({}* @)? ({}* | {literal}) (: \d*)?", self.unit(":"), self.unit(""));
        format!("/ (/ {authority} {} | {})?", self.path(), self.rootless())
    }

    fn query_and_fragment(&self) -> String {
        let query = self.unit(&format!(":@/?{}", self.in_query));
        format!(r"(\? {query}*)? (\# {}*)?", self.unit(":@/?"))
    }
}

pub(super) fn template() -> Approximation {
    let name = format!(r"(\w | {PERCENT_ENCODED})+");
    let variable = format!(r"{name} (\. {name})* (: [1-9]\d{{0,3}} | \*)?");
    let expression = format!(r"\{{ [+#./;?&=,!@|]? {variable} (, {variable})* \}}");
    let with = |beyond_ascii: &str| {
        pattern(&format!(r"([{PLAIN}:/?#\[\]@{beyond_ascii}] | {PERCENT_ENCODED} | {expression})*"))
    };
    Approximation {
        sure: with(&[Syntax::IRI.anywhere, Syntax::IRI.in_query].concat()),
        possible: with(r"\x80-\u{10FFFF}"),
    }
}
