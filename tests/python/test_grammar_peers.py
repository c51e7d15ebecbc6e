"""GBNF and Lark beside the programs whose dialects they are."""

import itertools
import json
import random

import lark
import llguidance
import pytest
import xgrammar

import maskwright as mw

PIECES = """
ab abc aa ba bc a1 12 0. e+ end xend true null foo bar Foo é😀
() (( )) )* +( -1 .. ", ": "} {" [] ],
"a a" \\" \\n \\u00 <f <f= =1> </f> f> /* */ // SELECT ELECT let
"""
SPACED = [" a", " ab", "  ", " 1", ", ", " (", ") ", ";\n", "\n ", " let", '": "', " foo", " bar."]
SPECIALS = ["<|call|>", "<|end|>", "<|stop|>"]
TEXTS = [bytes([byte]) for byte in range(256)] + [p.encode() for p in PIECES.split() + SPACED]
CALL, END, STOP = range(len(TEXTS), len(TEXTS) + len(SPECIALS))
SIZE = STOP + 1

COMPILER = mw.Compiler(
    mw.Vocabulary.from_bytes(
        TEXTS + [b""] * len(SPECIALS),
        stop_tokens=[STOP],
        special_tokens=dict(zip(SPECIALS, (CALL, END, STOP), strict=True)),
    )
)


def members(row):
    return {token for token in range(SIZE) if int(row[token >> 5]) >> (token & 31) & 1}


class Ours:
    def __init__(self, grammar):
        self.matcher = COMPILER.compile(grammar).matcher()
        self.accept = self.matcher.accept

    def allowed(self):
        bitmask = mw.allocate_bitmask(1, SIZE)
        self.matcher.fill_bitmask(bitmask, 0)
        return members(bitmask[0])


class Xgrammar:
    # Its special tokens are those with no bytes.
    info = xgrammar.TokenizerInfo([*TEXTS, b"", b"", b"<|stop|>"], stop_token_ids=[STOP])

    def __init__(self, grammar):
        compiler = xgrammar.GrammarCompiler(self.info, max_threads=1, cache_enabled=False)
        self.matcher = xgrammar.GrammarMatcher(compiler.compile_grammar(grammar))
        self.accept = self.matcher.accept_token

    def allowed(self):
        bitmask = xgrammar.allocate_token_bitmask(1, SIZE)
        self.matcher.fill_next_token_bitmask(bitmask)
        # Its masks hold tokens that it then refuses, which run on past the end of a lazy rule.
        tokens = members(bitmask[0].tolist())
        return {token for token in tokens if token < 256 or self.matcher.fork().accept_token(token)}


class ByteTokenizer:
    eos_token_id = STOP
    bos_token_id = None
    tokens = TEXTS + [name.encode() for name in SPECIALS]
    special_token_ids = (CALL, END, STOP)

    def __call__(self, text):
        return list(text + b"")


class Llguidance:
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(ByteTokenizer()))

    def __init__(self, grammar):
        # A mask with forcing holds only one way to write the forced text.
        grammar = '%llguidance {"no_forcing": true}\n' + grammar
        self.matcher = llguidance.LLMatcher(self.tokenizer, grammar)
        assert not self.matcher.is_error(), self.matcher.get_error()
        self.accept = self.matcher.consume_token

    def allowed(self):
        return members(memoryview(self.matcher.compute_bitmask()).cast("I"))


def check_walks(ours, theirs, among=range(SIZE), walks=12, steps=25):
    """Masks are equal on the tokens `among`, along seeded walks that favour longer tokens."""
    among, rng = set(among), random.Random(0)
    for _ in range(walks):
        first, second = ours(), theirs()
        for _ in range(steps):
            allowed = first.allowed() & among
            assert allowed == second.allowed() & among, f"after {first.matcher.output!r}"
            choices = sorted(allowed - {STOP})
            if not choices:
                break
            weights = [1 if token < 256 else 10 for token in choices]
            [token] = rng.choices(choices, weights)
            assert first.accept(token)
            assert second.accept(token)


# XGrammar takes surrogates and overlong forms for characters, and drops NUL from literals.
WHOLE_CHARACTERS = [*range(1, 128), *range(256, SIZE)]

EBNF = [
    'root ::= e\ne ::= e "+" e | e "*" e | "-" e | "(" e ")" | [0-9]+ | [a-c]+',
    'root ::= item ("," " "? item){1,3}\nitem ::= [ab]{2,4} | "(" root ")" | ""',
    'root ::= [0-9]+ "0." rest\nrest ::= [a-z]* "end" | "(" root ")"',
    'root ::= a\na ::= "a" b | "1"\nb ::= "b" c | "(" a ")" | "2"\nc ::= "c" a | "" | b "."',
    'root ::= "\\"" ([^"\\\\] | "\\\\" ["n])* "\\"" | [\\-a\\]]+ "é" (= [,])',
    'root ::= head [0-9]\nhead[lazy] ::= [a-z]* "end"',
    'root ::= Regex("a.[0-9]+") Regex("(ab|.)+", json_string=true) "\\"" Regex("ab", flags="i")',
    'root ::= "(" Substring("foo", " ", "bar", " ", "foo", "ab") ")"',
    'root ::= TagDispatch(("<f", call), ("/*", call), excludes=("end",)) "end"\ncall ::= "=1>"',
    'root ::= TagDispatch(("<f", call), loop_after_dispatch=false)\ncall ::= "=" [0-9] ">"',
]
TOKEN_EBNF = [
    'root ::= Token(97, 256) "b" ExcludeToken(97, 98) "."',
    'root ::= TokenTagDispatch((256, call), (257, call), excludes=(258,))\ncall ::= "(" [0-9] ")"',
]


@pytest.mark.parametrize("grammar", EBNF)
def test_ebnf_masks_equal_xgrammars(grammar):
    check_walks(lambda: Ours(mw.Grammar.gbnf(grammar)), lambda: Xgrammar(grammar), WHOLE_CHARACTERS)


@pytest.mark.parametrize("grammar", TOKEN_EBNF)
def test_token_macros_equal_xgrammars(grammar):
    # XGrammar lets the rest of a longer token stand for a whole one, so those are left out.
    among = [*range(1, 128), 256, 257, 258, STOP]
    check_walks(lambda: Ours(mw.Grammar.gbnf(grammar)), lambda: Xgrammar(grammar), among)


SCHEMA = {
    "type": "object",
    "properties": {
        "a": {"type": "string", "pattern": "^a.+[0-9]$"},
        "b": {"type": "array", "items": {"type": "number", "minimum": 3}, "maxItems": 300},
        "c": {"type": "string", "format": "date"},
        "foo": {},
    },
}
CALL_TAG = {"begin": "<f=1>", "content": {"type": "any_text"}, "end": "</f>"}
TAG = {"type": "triggered_tags", "triggers": ["<f"], "tags": [CALL_TAG]}
PRINTED = {
    "json": xgrammar.Grammar.builtin_json_grammar,
    "schema": lambda: xgrammar.Grammar.from_json_schema(SCHEMA),
    "regex": lambda: xgrammar.Grammar.from_regex(r"a{2,}[^b\d].\s(é|foo)?"),
    "tag": lambda: xgrammar.Grammar.from_structural_tag({"type": "structural_tag", "format": TAG}),
    "lark": lambda: xgrammar.Grammar.from_lark(
        'start: a b "Ab"i %regex {"substring_chars": "abca"}\n%ignore " "\n'
        'a[stop="1", capture, stop_capture="s"]: /[a-c]*/\nb[suffix=/a+b/, capture]: /[a-c]*/'
    ),
}


@pytest.mark.parametrize("name", PRINTED)
def test_reads_what_xgrammar_prints(name):
    grammar = PRINTED[name]()
    printed = mw.Grammar.gbnf(str(grammar))
    check_walks(lambda: Ours(printed), lambda: Xgrammar(grammar), WHOLE_CHARACTERS, steps=60)


COMMON = "NUMBER SIGNED_FLOAT DECIMAL HEXDIGIT CNAME WORD ESCAPED_STRING C_COMMENT NEWLINE WS"
CALLS = """
start: (one | two)* tail
tail: TEXT
TEXT: /(.|\\n)*/
one_head[lazy]: TEXT "<f"
one: one_head "=1>" /[0-9]+/ "</f>"
two_head[lazy]: TEXT "/*"
two: two_head "ab" "*/"
"""
SHARED_LARK = [
    '?start: "[" [item ("," item)~0..2] "]" -> list\n!item: "a".."c"{2} | "foo"i | start',
    'start: "(" %lark { start: "a" start? "b"\n} ")"',
    'start: "(" %regex {"substring_chunks": ["ab", "c", "ab"]} ")"',
    'start: body "!"\nbody[suffix="end"]: /[a-z ]*/',
    CALLS,
    *(f'%import common.{name}\nstart: "@" {name} "@"' for name in COMMON.split()),
]
XGRAMMAR_LARK = [
    '%grammar_options {"allow_initial_skip": true}\nstart: (NAME "=" /[0-9]+/ ";" | "let" start)+\n'
    "NAME: /[a-z]+/\n%ignore /[ \\n]+/\n%ignore /\\/\\*[a-z]*\\*\\//",
    '%grammar_options {"allow_initial_skip": false}\nstart: "a" " " "b"+\n%ignore / +/',
    'start: NUM ".." NUM /[a-z]+/ "end"\nNUM: /[0-9]+(\\.[0-9]+)?/',
    'start: h "!" | G "?"\nh[lazy]: /a+/\nG: /a+/',
]
LLGUIDANCE_LARK = [
    'start: "(" A ")"\nA: /[a-c]*/ & ~/.*ab.*/ | "foo" & /f.*/',
    'start: "(" %regex {"substring_words": "foo bar.. a_1  é(foo)"} "@"',
    f'start: <|call|> /[a-z]*/ <[{END}]> <[97-99,256]> "."',
    'start: "(" /a . b # a comment/x /ab/i /./s ")"',
]


@pytest.mark.parametrize("grammar", SHARED_LARK + XGRAMMAR_LARK)
def test_lark_masks_equal_xgrammars(grammar):
    theirs = xgrammar.Grammar.from_lark(grammar)
    check_walks(lambda: Ours(mw.Grammar.lark(grammar)), lambda: Xgrammar(theirs), WHOLE_CHARACTERS)


@pytest.mark.parametrize("grammar", SHARED_LARK + LLGUIDANCE_LARK)
def test_lark_masks_equal_llguidances(grammar):
    check_walks(lambda: Ours(mw.Grammar.lark(grammar)), lambda: Llguidance(grammar))


def accepts(compiled, tokens):
    matcher = compiled.matcher()
    return all(map(matcher.accept, tokens)) and matcher.can_stop


def random_lark(rng):
    names = ["start", "x", "y"]

    def item(depth):
        if depth < 1 and rng.random() < 0.2:
            return f"({choice(depth + 1)})" + rng.choice(["", "?", "*", "+", "~2", "~1..2"])
        return rng.choice([*names, '"a"', '"b"', '"ab"', "/a+/", "/[ab]b?/"])

    def choice(depth):
        lengths = rng.choices([1, 2, 3] if depth else [0, 1, 2, 3], k=rng.randint(1, 3))
        return " | ".join(" ".join(item(depth) for _ in range(length)) for length in lengths)

    rules = [f'{name}: {choice(0)} | "b" "a"\n' for name in names]
    return "".join(rules) + rng.choice(["", '%ignore " "\n'])


@pytest.mark.parametrize("seed", range(30))
def test_random_grammars_agree_with_lark(seed):
    rng, parser = random.Random(seed), None
    while parser is None:
        grammar = random_lark(rng)
        try:
            parser = lark.Lark(grammar, lexer="dynamic_complete", ambiguity="forest")
        except lark.GrammarError:  # It refuses alternatives that expand alike.
            continue
    compiled = COMPILER.compile(mw.Grammar.lark(grammar))
    for length in range(5):
        for text in map("".join, itertools.product("ab ", repeat=length)):
            try:
                parser.parse(text)
                expected = True
            except lark.UnexpectedInput:
                expected = False
            assert accepts(compiled, text.encode()) == expected, f"{text!r} in\n{grammar}"


def test_llguidances_tool_tags_constrain_the_call():
    schema = {"properties": {"a": {"type": "integer"}}, "required": ["a"], "type": "object"}
    tags = [
        llguidance.StructTag(trigger="<f", begin="<f=1>", grammar=schema, end="</f>"),
        llguidance.StructTag(trigger="<|call|>", begin="<|call|>", grammar=schema, end="."),
    ]
    compiled = COMPILER.compile(mw.Grammar.lark(llguidance.StructTag.to_grammar(tags)))
    arguments = json.dumps({"a": 1}).encode()
    assert accepts(compiled, [*b"so <f=1>", *arguments, *b"</f> and", CALL, *arguments, *b". <"])
    assert not accepts(compiled, b"so <f=1>{}</f>")
    assert not accepts(compiled, [*b"so <f=2", CALL, *arguments, *b"."])
