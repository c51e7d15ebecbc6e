//! GBNF and Lark: syntax, tokens, captures, errors and limits.

use maskwright::{
    CompiledGrammar, Compiler, Error, Grammar, Limit, Matcher, Place, Result, Token, TokenId,
    Vocabulary, VocabularyOptions,
};

use crate::support::{STOP, accepts, check, compile, vocabulary_of, walk};

type Read = fn(&str) -> Result<Grammar>;

/// A grammar, the texts that it takes, and texts that it does not.
type Case<'a> = (&'a str, &'a [&'a str], &'a [&'a str]);

/// Checks each grammar as it is, and as an editor on Windows may save it.
fn check_all(read: Read, cases: &[Case<'_>]) {
    for &(text, valid, invalid) in cases {
        for text in [text.to_owned(), format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"))] {
            let grammar = read(&text).unwrap_or_else(|error| panic!("{text}\n{error}"));
            check(&grammar, valid, invalid);
            walk(&mut compile(&grammar).matcher().unwrap(), &mut fastrand::Rng::with_seed(0), 12);
        }
    }
}

#[test]
fn gbnf_syntax() {
    check_all(
        Grammar::gbnf,
        &[
            (r#"root ::= "\x41B\u00e9\U0001F335\ud83c\udf35\"\\\n\[""#, &["ABé🌵🌵\"\\\n["], &[]),
            (
                r#"root ::= [-a] [a-] [\]\-] [^\x00-\x7F] [^]"#,
                &["--]é\n", "aa-🌵x"],
                &["ba-éx", "aa-ax"],
            ),
            (
                r"root ::= [^\x00-\uD7FF\uE000-\uFFFF] [\uD000-\uDFFF]",
                &["🌵\u{D7FF}"],
                &["\u{D7FF}\u{D7FF}"],
            ),
            ("root ::= a.b c.\na.b ::= \"1\"\nc ::= \"2\"", &["12é"], &["1x2é", "12"]),
            ("root ::= | \"a\" |\n  \"b\" # c\n  \"c\"\n\n# d\n | (\n)", &["", "a", "bc"], &["b"]),
            ("root ::= \"a\nb\"", &["a\nb"], &["a\r\nb"]),
            (
                r#"root ::= "a"{2} "b"{ 1 , 2 } "c"{2,} "d"{1, -1} "e"{0} "f"+?"#,
                &["aabccd", "aabbcccddff"],
                &["aabcd", "aabbbccd", "aabccde"],
            ),
            ("root ::= x[ab]\nx ::= \"x\" (= [ab])", &["xa"], &["x", "xaa"]),
            ("# c\rroot ::= x # d\r | \"\r\"\rx ::= \"x\"\r", &["x", "\r"], &["\n"]),
            (
                "root ::= x[=\"] b\nx ::= \"x\"\nb[capture=\"b[\\\"]\"] ::= \"b\"",
                &["x=b", "x\"b"],
                &["xb"],
            ),
            ("root ::= Token (\",\" Token)*\nToken ::= \"t\"", &["t,t"], &["t,"]),
            (
                "root ::= (\"(\" root? \")\"){2,1000000000}",
                &["()()", "(()())()()"],
                &["()", "(())()"],
            ),
            ("root ::= \"a\" | \"b\" loop\nloop ::= \"c\" loop", &["a"], &["b", "bc"]),
            ("root ::= a \"!\"\na[lazy] ::= b* \"ab\"\nb ::= [ab]", &["bab!"], &["abab!"]),
            (r#"root ::= Regex("a.") Regex("b.", flags="i")"#, &["a\nBx"], &["axb\n"]),
            (r#"root ::= Regex(".+", json_string=true)"#, &["a é"], &["a\"", "\\n", "\t"]),
            (
                r#"root ::= Substring("a", "bc", "a", "d") ".""#,
                &[".", "bca.", "ad."],
                &["b.", "abcd."],
            ),
            (
                "root ::= TagDispatch((\"<f>\", n), excludes=(\"no\",))\nn ::= [0-9] \";\"",
                &["", "a<f", "<f>1;b<f>2;"],
                &["<f>x", "<f>1", "a no"],
            ),
        ],
    );
}

#[test]
fn lark_syntax() {
    check_all(
        Grammar::lark,
        &[
            ("// c\rstart: x # d\r | \"y\" \\\r x\rx: \"x\"\r", &["x", "yx"], &["y"]),
            (
                "?start: a -> x\n  // c\n\n  | [_B] \\\n \"c\"->y\n!a: \"a\" # c\n_B: \"b\"",
                &["a", "c", "bc"],
                &["b"],
            ),
            ("start: (\"a\"\n \"b\" |\n \"c\"\n)+", &["abc"], &["a"]),
            (
                r#"start: "a"~2 "b" ~ 1..2 "c"{,1} "x".."z" "É.é"i"#,
                &["aabxé.É", "aabbczÉ.é"],
                &["abxé.é", "aabxé!é"],
            ),
            (r"start: /a\/b/i /./s /c d/x /(?!0)\d/", &["A/b\ncd1"], &["a/b\nc d1", "a/b\ncd0"]),
            (
                "start: A\nA: /[a-z]+/ & ~(\"if\" | \"in\") & ~/.*x/ | \"1\"",
                &["i", "iff", "1"],
                &["if", "ax", ""],
            ),
            (
                "start: A+\nA: \"a\" \"b\"\n%ignore \" \"\n%ignore /#.*\\n/",
                &[" ab #x\nab ", "abab"],
                &["a b", " "],
            ),
            (
                "%llguidance {\"ignore_once\": true}\n%ignore / {1,2}/\nstart: \"a\" \"b\"",
                &["  a  b  "],
                &["a   b"],
            ),
            (
                "%grammar_options {\"allow_initial_skip\": false}\n%ignore \" \"\nstart: \"a\" \"b\"",
                &["a b "],
                &[" ab"],
            ),
            (
                "%import common.SIGNED_NUMBER -> N\n%import common (C_COMMENT, ESCAPED_STRING)\nstart: N C_COMMENT ESCAPED_STRING",
                &[r#"-.5e3/***/"\"""#],
                &[r#"1/**/*/"""#, r#"1/**/""""#],
            ),
            (
                "start: \"a\" %lark {\n start: \"b\" x\n x: \"c\" } x\nx: \"d\"\n%ignore \" \"",
                &["a bc d"],
                &["ab cd", "abdd"],
            ),
            (
                r#"start: %regex {"substring_words": "to be, or not"} "!""#,
                &["be, or!", "!"],
                &["o be!", "to or!"],
            ),
            (
                r#"start: %regex {"substring_chars": "abcbcé"} "!""#,
                &["bcbc!", "cé!"],
                &["abcé!", "cc!"],
            ),
            ("start: a \"!\"\na[suffix=END]: /.*/\nEND: /x+y/", &["axxy!"], &["a!", "xyxy!"]),
            ("start: a \"!\"\na[stop=\"\"]: /a*/", &["aa!"], &["aa"]),
            (
                "start: (f | g)* T\nf: fh \"1\"\ng: gh \"2\"\nfh[lazy]: T \"<f>\"\ngh[suffix=\"<g>\"]: T\nT: /.*/s",
                &["", "a<f>1b<g>2<f"],
                &["<f>", "<f>2", "<g><f>1"],
            ),
        ],
    );
}

#[test]
fn lark_embeds_json_schemas() {
    let compact =
        r#"start: %json {"items": {"const": 1}, "x-guidance": {"whitespace_flexible": false}}"#;
    check_all(
        Grammar::lark,
        &[
            (
                "start: (%json {\n\"type\": \"integer\"} \"}\")+\n%ignore \" \"",
                &[" 1 }-2}"],
                &["1.5}"],
            ),
            (compact, &["[1,1]"], &["[1, 1]"]),
        ],
    );
}

#[test]
fn many_alternatives() {
    let list = |line: fn(usize) -> String| (0..3000).map(line).collect::<Vec<_>>().join(" | ");
    let (words, pairs) = (list(|n| format!("\"w{n}\"")), list(|n| format!("\"k{n}\" \":\" start")));
    let lark = format!("start: {words} | {pairs}\n%ignore \" \"");
    check(&Grammar::lark(&lark).unwrap(), &[" k29 : k2999:w7 "], &["w3000", "k1 w1", "w 1"]);
    let gbnf = format!("root ::= ({words} | \"\" | [xy])+ \".\"");
    check(&Grammar::gbnf(&gbnf).unwrap(), &["w1xw2999.", "."], &["w.", "w3000."]);
}

#[test]
fn drops_what_the_vocabulary_cannot_write() {
    let compiler = Compiler::new(&vocabulary_of(b"ab()".map(|byte| vec![byte])));
    let compile = |text| compiler.compile(&Grammar::gbnf(text).unwrap());
    let compiled = compile(r#"root ::= "a" | "(" root ")" | "b" root [x-z]"#).unwrap();
    assert!(accepts(&compiled, "(a)"));
    assert_eq!(compiled.matcher().unwrap().validate_bytes(b"b").unwrap(), 0);
    assert!(compile(r#"root ::= "(" root ")" | "c""#).is_err());
}

const THINK: TokenId = 1;
const END: TokenId = 2;
/// An ordinary token, `<b>`.
const BOLD: TokenId = 3;

fn byte(byte: u8) -> TokenId {
    4 + TokenId::from(byte)
}

fn with_specials(grammar: Result<Grammar>) -> Result<CompiledGrammar> {
    let specials = ["<stop>", "<think>", "<|end|>"].map(|name| Token::Special(name.into()));
    let texts = [b"<b>".to_vec()].into_iter().chain((0..=u8::MAX).map(|byte| vec![byte]));
    let options =
        VocabularyOptions { stop_tokens: Some(vec![STOP]), size: Some(300), ..Default::default() };
    let vocabulary = Vocabulary::new(specials.into_iter().chain(texts.map(Token::Text)), options)?;
    Compiler::new(&vocabulary).compile(&grammar?)
}

fn after(compiled: &CompiledGrammar, tokens: impl IntoIterator<Item = TokenId>) -> Option<Matcher> {
    let mut matcher = compiled.matcher().unwrap();
    tokens.into_iter().all(|token| matcher.accept(token).unwrap()).then_some(matcher)
}

#[test]
fn tokens() {
    let (a, lt) = (byte(b'a'), byte(b'<'));
    let cases: [(Read, &str, &[TokenId], &[TokenId]); 8] = [
        (
            Grammar::gbnf,
            "root ::= <think> !<|end|>* <|end|>",
            &[THINK, a, THINK, END],
            &[THINK, END, END],
        ),
        (Grammar::gbnf, "root ::= <b> <[1-2,3]>", &[BOLD, BOLD], &[lt]),
        (Grammar::gbnf, "root ::= Token(1, 3) ExcludeToken(2)", &[BOLD, THINK], &[THINK, END]),
        (
            Grammar::gbnf,
            "root ::= TokenTagDispatch((1, x), excludes=(2,))\nx ::= \"a\"",
            &[lt, THINK, a],
            &[THINK, lt],
        ),
        (Grammar::lark, "start: <think> /.*/ <[2]>", &[THINK, BOLD, END], &[THINK, THINK]),
        (Grammar::lark, "start: <[^1-2]> <[*]>", &[BOLD, THINK], &[a, STOP]),
        (Grammar::lark, "start: <[*]>", &[END], &[299]),
        (
            Grammar::lark,
            "start: h \"a\"\nh[lazy]: /.*/ <think>",
            &[a, THINK, a],
            &[a, THINK, THINK],
        ),
    ];
    for (read, text, valid, invalid) in cases {
        let compiled = with_specials(read(text)).unwrap();
        assert!(after(&compiled, valid.iter().copied()).unwrap().can_stop(), "{text}");
        assert!(after(&compiled, invalid.iter().copied()).is_none(), "{text}");
    }
}

#[test]
fn nothing_must_follow_a_stop_token() {
    let tag = |rest: &str| {
        let stop = r#"{"type": "plus", "content": {"type": "token", "token": "<stop>"}}"#;
        format!(r#"{{"format": {{"type": "sequence", "elements": [{stop}, {rest}]}}}}"#)
    };
    let dead_ends: [(Read, &str); 7] = [
        (Grammar::gbnf, "root ::= <stop> \"a\""),
        (Grammar::gbnf, "root ::= \"a\" <[0]> <stop>"),
        (Grammar::gbnf, "root ::= (\"a\" <stop>){2,}"),
        (Grammar::gbnf, "root ::= \"(\" root \")\" | \"a\" <stop>"),
        (Grammar::gbnf, "root ::= TokenTagDispatch((0, a))\na ::= \"a\""),
        (Grammar::lark, "start: end %json {}\nend: \"a\" <stop>"),
        (Grammar::structural_tag, &tag(r#"{"value": "a"}"#)),
    ];
    for (read, text) in dead_ends {
        let error = with_specials(read(text)).unwrap_err().to_string();
        assert!(error.starts_with("the stop token `<stop>` ends the output"), "{text}: {error}");
    }

    let a = byte(b'a');
    let sound: [(Read, &str, &[TokenId]); 5] = [
        (Grammar::gbnf, "root ::= \"a\" <stop> \"b\"?", &[a, STOP]),
        (Grammar::gbnf, "root ::= (\"a\" <stop>){1,5}", &[a, STOP]),
        (Grammar::gbnf, "root ::= <[0-1]> \"a\"", &[THINK, a, STOP]),
        (Grammar::gbnf, "root ::= \"a\" | <stop> \"b\" no\nno ::= \"c\" no", &[a, STOP]),
        (Grammar::structural_tag, &tag(r#"{"type": "any_text"}"#), &[STOP]),
    ];
    for (read, text, tokens) in sound {
        let compiled = with_specials(read(text)).unwrap();
        assert!(after(&compiled, tokens.iter().copied()).unwrap().is_stopped(), "{text}");
    }
}

#[test]
fn each_use_of_a_token_set_is_counted() {
    let (set, uses) = (["1"; 20_000].join(","), "t ".repeat(20_000));
    let result = Grammar::gbnf(&format!("t ::= <[{set}]>\nroot ::= {uses}"));
    assert!(matches!(result, Err(Error::Limit(error)) if error.limit == Limit::CompileWork));
}

#[test]
fn lazy_rules_use_each_other_in_any_order() {
    let (a, b) = ("a[lazy] ::= [a-z]* \"!\"", "b[lazy] ::= a [0-9]+");
    for text in [format!("root ::= b\n{a}\n{b}"), format!("root ::= b\n{b}\n{a}")] {
        check(&Grammar::gbnf(&text).unwrap(), &["x!1"], &["x!12", "x!"]);
    }
}

#[test]
fn captures() {
    let pairs = "start: pair+\npair[capture]: k \"=\" v \";\"\nk[capture]: /[a-z]+/\nv[capture=\"n\"]: /[0-9]+/";
    let spaced = format!("{pairs}\n%ignore \" \"");
    let sum = "start: e\ne[capture]: e \"+\" /[0-9]/ | /[0-9]/";
    let json =
        "start: \"(\" j \")\"\nj[capture]: %json {\"properties\": {\"a\": {\"type\": \"null\"}}}";
    let marked = |option| {
        format!(
            "start: o\no[capture]: i \"!\"\ni[capture, {option}=/x+y/, stop_capture=\"m\"]: /.*/"
        )
    };
    let printed = "root ::= a\na[capture=\"a\", capture_hidden_suffix_bytes=2, lazy] ::= .* \"ab\"";
    let cases: [(Read, &str, &str, &str); 12] = [
        (Grammar::lark, pairs, "ab=12;c=3;", "k:ab n:12 pair:ab=12; k:c n:3 pair:c=3;"),
        (Grammar::lark, pairs, "ab=12;c=", "k:ab n:12 pair:ab=12; k:c"),
        (Grammar::lark, pairs, "", ""),
        (Grammar::lark, &spaced, " a = 1; ", "k:a n:1 pair:a = 1;"),
        (Grammar::lark, sum, "1+2+3", "e:1 e:1+2 e:1+2+3"),
        (
            Grammar::lark,
            "start: a+ b\na[capture]: /[0-9]+/\nb[capture]: /[0-9]+/",
            "1234",
            "a:123 b:4",
        ),
        (Grammar::lark, "start: a \"end\"\na[capture]: /[a-z]+/", "bendend", "a:bend"),
        (Grammar::lark, json, r#"({"a": null, "b": [1]})"#, r#"j:{"a": null, "b": [1]}"#),
        (Grammar::lark, &marked("suffix"), "abxxy!", "i:ab m:xxy o:abxxy!"),
        (Grammar::lark, &marked("stop"), "abxxy!", "i:ab m:xxy o:ab!"),
        (Grammar::gbnf, printed, "ccab", "a:cc"),
        (Grammar::gbnf, "root ::= \"a\"", "a", ""),
    ];
    for (read, text, output, expected) in cases {
        let compiled = with_specials(read(text)).unwrap();
        let captures = after(&compiled, output.bytes().map(byte)).unwrap().captures().unwrap();
        let shown = |(name, text)| format!("{name}:{}", String::from_utf8(text).unwrap());
        let captures: Vec<_> = captures.into_iter().map(shown).collect();
        assert_eq!(captures.join(" "), expected, "{text}");
    }
}

#[test]
fn captures_name_special_tokens_and_follow_a_rollback() {
    let compiled =
        with_specials(Grammar::lark("start: t+\nt[capture]: <think> <b> \"a\"")).unwrap();
    let mut matcher = after(&compiled, [THINK, BOLD, byte(b'a')].repeat(2)).unwrap();
    let one = ("t".to_owned(), b"<think><b>a".to_vec());
    assert_eq!(matcher.captures().unwrap(), [one.clone(), one.clone()]);
    matcher.rollback(1).unwrap();
    assert_eq!(matcher.captures().unwrap(), [one]);
}

#[test]
fn errors_name_the_cause_and_the_place() {
    let gbnf = [
        ("root ::= \"é\" serial\nserail ::= \"1\"", (1, 14), "did you mean `serail`?"),
        ("root ::= \"a\"\nroot ::= \"b\"", (2, 1), "defined twice"),
        ("root ::= (\"a\"\nx ::= \"b\"", (1, 10), "never closed"),
        ("root ::= \"a", (1, 10), "never closed"),
        ("root ::= [a", (1, 10), "never closed"),
        ("root ::= \"a\" )", (1, 14), "found `)`"),
        ("root = \"a\"", (1, 6), "expected `::=`"),
        (r"root ::= [\d]", (1, 11), r"unknown escape `\d`"),
        (r#"root ::= "\ud800""#, (1, 11), "surrogate"),
        ("root ::= [z-a]", (1, 11), "backwards"),
        ("root ::= \"a\"{3,2}", (1, 13), "backwards"),
        ("root ::= \"a\"{99999999999}", (1, 14), "too large"),
        ("root[temperature=0.5] ::= \"a\"", (1, 6), "`temperature` is not supported"),
        ("root[lazy] ::= \"(\" root? \")\"", (1, 1), "must be regular"),
        ("root ::= Regex(\"a\", foo=true)", (1, 21), "`foo` is not supported"),
        ("root ::= \"a\"\n  <|nope|>", (2, 3), "no token `<|nope|>`"),
        ("root ::= \"a\" <stop> \"b\"", (1, 14), "more must follow"),
        ("root ::= Token(300)", (1, 10), "outside the 300 tokens"),
        ("root ::= <[299]>", (1, 10), "holds no token"),
    ];
    let lark = [
        ("start: NAMES\nNAME: \"a\"", (1, 8), "did you mean `NAME`?"),
        ("begin: \"a\"", (1, 1), "no `start` rule"),
        ("start: A\nA: \"a\" A", (2, 8), "uses itself"),
        ("start: A\nA: start", (2, 4), "cannot use the rule `start`"),
        ("start: A\nA: <think>", (2, 4), "only text"),
        ("start: \"a\" /é(/", (1, 14), "never closed"),
        ("start: /a/l", (1, 11), "flag `l`"),
        ("start: \"a\nb: \"", (1, 8), "not closed"),
        ("start: \"ab\"..\"c\"", (1, 8), "one character"),
        ("start: \"a\")", (1, 11), "end of the line"),
        ("start: %json {\n  \"a\" 1}", (2, 7), "bad JSON"),
        ("start: %regex {\"substring\": \"a\"}", (1, 26), "`substring`"),
        ("%llguidance {\"allow_invalid_utf8\": true}", (1, 1), "`allow_invalid_utf8`"),
        ("%import common.INTS", (1, 16), "did you mean `INT`?"),
        ("%import python.NAME", (1, 9), "`common`"),
        ("%declare A", (1, 1), "`%declare` is not supported"),
        ("start.2: \"a\"", (1, 6), "priority"),
        ("start: list{A}", (1, 12), "template"),
        ("start: p::0", (1, 9), "parameter"),
        ("start: @other", (1, 8), "named grammar"),
        ("start[max_tokens=3]: /a+/", (1, 7), "`max_tokens` is not supported"),
    ];
    for (read, cases) in [(Grammar::gbnf as Read, &gbnf[..]), (Grammar::lark, &lark)] {
        for &(text, place, cause) in cases {
            let Err(Error::Grammar(error)) = with_specials(read(text)) else { panic!("{text}") };
            let Place::Text { line, column, .. } = error.place else { panic!("{text}: {error}") };
            assert!((line, column) == place && error.message.contains(cause), "{text}: {error}");
        }
    }
}

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(512 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn deep_nesting_is_refused() {
    on_a_small_stack(|| {
        let nested = |open: &str, close: &str| {
            format!("{}\"a\"{}", open.repeat(100_000), close.repeat(100_000))
        };
        let gbnf = [nested("(", ")"), nested("", "?")]
            .map(|body| Grammar::gbnf(&format!("root ::= {body}")));
        let lark =
            [nested("[", "]"), nested("~", ""), nested("", "+"), nested("%lark {start: ", "}")]
                .map(|body| Grammar::lark(&format!("start: {body}")));
        for result in gbnf.into_iter().chain(lark) {
            assert!(matches!(result, Err(Error::Limit(error)) if error.limit == Limit::Nesting));
        }
    });
}

#[test]
fn long_chains_of_rules_work() {
    on_a_small_stack(|| {
        const LENGTH: usize = 10_000;
        let chain = |line: fn(usize, usize) -> String| {
            (0..LENGTH).map(|n| line(n, n + 1)).collect::<String>()
        };
        let gbnf = chain(|n, next| format!("r{n} ::= \"a\" r{next} | \"b\"\n"));
        let gbnf = Grammar::gbnf(&format!("root ::= r0\n{gbnf}r{LENGTH} ::= root")).unwrap();
        check(&gbnf, &["aaab"], &["aaa"]);
        let lark = chain(|n, next| format!("T{n}: \"a\" T{next} | \"b\"\n"));
        let lark = Grammar::lark(&format!("start: T0\n{lark}T{LENGTH}: \"c\"")).unwrap();
        check(&lark, &["aaab"], &["aac"]);
    });
}

#[test]
fn shared_rules_are_not_written_out() {
    let doubling = |name, assign| {
        (0..60).map(move |n| format!("{name}{n}{assign} {name}{0} {name}{0}\n", n + 1))
    };
    let gbnf = format!("root ::= r0\n{}r60 ::= \"a\"", doubling("r", " ::=").collect::<String>());
    let lark = format!("start: T0\n{}T60: \"a\"", doubling("T", ":").collect::<String>());
    for grammar in [Grammar::gbnf(&gbnf), Grammar::lark(&lark)] {
        let mut matcher = compile(&grammar.unwrap()).matcher().unwrap();
        assert_eq!(matcher.validate_bytes(&[&[b'a'; 2000][..], b"b"].concat()).unwrap(), 2000);
    }
}

#[test]
fn lexemes_are_cut_and_joined_without_changing_the_language() {
    let fields = r#"\{"a": "[^"]*", "b": \[("[a-z]+",){2,3}|null\]\}"#;
    check(
        &Grammar::regex(fields).unwrap(),
        &[r#"{"a": "x, y", "b": ["p","q","#, "null]}"],
        &[r#"{"a": "", "b": ["p","#, r#"{"a": "", "b": ["p","q","r","s","#],
    );
    check_all(
        Grammar::gbnf,
        &[
            (
                "root ::= item+\nitem ::= [^()] | \"(\" item* \")\"",
                &["a", "(the(in))()ab"],
                &["", "(a", "a)"],
            ),
            (
                "root ::= ((word | \"(\" root \")\") \" \"?)+\nword ::= [a-z]+",
                &["the (in) (a)b"],
                &["a  b", "()"],
            ),
        ],
    );
}
