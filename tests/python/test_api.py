"""What the binding adds to the core: conversions, keywords, exceptions, pickling and misuse."""

import copy
import enum
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pydantic
import pytest
import torch

import maskwright as mw
from support import PERSON, PERSON_TEXT, ROOT, STOP, allowed, byte_vocabulary, mask_of, matches

VALUE = {"a": [1, 2], "b": {}}
AB = {"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}


@pytest.fixture
def matcher(byte_compiler):
    return byte_compiler.compile(mw.Grammar.regex("ab[cd]")).matcher()


def test_import_needs_only_numpy():
    heavy = "{'torch', 'transformers', 'pydantic', 'triton', 'tiktoken'}"
    code = f"import sys, maskwright; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_walk(matcher):
    assert (allowed(matcher), matcher.forced_bytes()) == ([ord("a")], b"ab")
    assert matcher.forced_tokens() == list(b"ab")
    assert (matcher.validate(b"abx"), matcher.validate_bytes(b"abdd")) == (2, 3)
    assert matcher.next_bytes(b"ab") == b"cd"
    assert not matcher.accept(ord("b"))
    assert all(map(matcher.accept, np.frombuffer(b"abc", np.uint8)))
    assert (matcher.can_stop, matcher.is_stopped, matcher.output) == (True, False, b"abc")

    copies = [matcher.fork(), copy.copy(matcher), copy.deepcopy(matcher)]
    assert matcher.accept(torch.tensor(STOP))
    assert (matcher.is_stopped, matcher.tokens, matcher.token_count) == (True, [*b"abc", STOP], 4)
    assert [each.tokens for each in copies] == [list(b"abc")] * 3
    matcher.rollback(2)
    assert allowed(matcher) == list(b"cd")
    matcher.reset()
    assert (matcher.tokens, matcher.error) == ([], None)


def test_stop_tokens_belong_to_the_matcher(byte_compiler):
    matcher = byte_compiler.compile(mw.Grammar.regex("")).matcher(stop_tokens={0, 7})
    assert allowed(matcher) == sorted(matcher.stop_tokens) == [0, 7]


def test_a_schema_in_each_form():
    class Colour(enum.StrEnum):
        RED = "red"

    class Count(int, enum.Enum):
        ONE = 1

    schema = {
        "enum": (Colour.RED, Count.ONE, 10**30, Decimal("0.1"), 2.5, None, True, 'é\n"', [{}])
    }
    text = '{"enum":["red",1,1000000000000000000000000000000,0.1,2.5,null,true,"é\\n\\"",[{}]]}'
    assert mw.Grammar.json_schema(schema) == mw.Grammar.json_schema(text)
    assert mw.Grammar.json_schema(text.encode()) == mw.Grammar.json_schema(text)
    assert mw.Grammar.json_schema(True) == mw.Grammar.json()


def test_a_pydantic_type():
    class Point(pydantic.BaseModel):
        x: int

    for described in (list[Point], pydantic.TypeAdapter(list[Point])):
        assert matches(mw.Grammar.json_schema(described), '[{"x": 1}]')
        assert not matches(mw.Grammar.json_schema(described), '[{"x": "1"}]')


def nested(depth):
    schema = {"type": "null"}
    for _ in range(depth):
        schema = {"type": "object", "properties": {"a": schema}, "required": ["a"]}
    return schema


def test_a_dict_may_nest_past_pythons_recursion_limit():
    assert matches(mw.Grammar.json_schema(nested(600)), '{"a":' * 600 + "null" + "}" * 600)


def test_a_dict_that_never_ends_hits_a_limit():
    cycle = {}
    cycle["items"] = cycle
    with pytest.raises(mw.LimitError, match="nesting"):
        mw.Grammar.json_schema(cycle)
    doubled = {}
    for _ in range(100):
        doubled = {"allOf": [doubled, doubled]}
    with pytest.raises(mw.LimitError, match="grammar_bytes"):
        mw.Grammar.json_schema(doubled, limits=mw.Limits(grammar_bytes=100_000))


@pytest.mark.parametrize(
    ("options", "dumps"),
    [
        ({"whitespace": "compact"}, {"separators": (",", ":")}),
        ({"whitespace": "spaced"}, {}),
        ({"indent": 2, "whitespace": None}, {"indent": 2}),
        ({"separators": (" ,", " : ")}, {"separators": (" ,", " : ")}),
        ({"indent": 1, "separators": (",", ":")}, {"indent": 1, "separators": (",", ":")}),
        ({"max_whitespace": 1}, {}),
    ],
)
def test_whitespace_options(options, dumps):
    grammar = mw.Grammar.json(**options)
    assert matches(grammar, json.dumps(VALUE, **dumps))
    assert not matches(grammar, json.dumps(VALUE, indent=3))


@pytest.mark.parametrize(
    ("options", "text", "by_default"),
    [
        ({"key_order": "any"}, '{"b": 1, "a": 1}', False),
        ({"extra_keys": "forbid"}, '{"a": 1, "b": 1, "c": 1}', True),
    ],
)
def test_object_options(options, text, by_default):
    assert matches(mw.Grammar.json_schema(AB), text) == by_default
    assert matches(mw.Grammar.json_schema(AB, **options), text) != by_default


def test_resources_and_relaxing():
    grammar = mw.Grammar.json_schema({"$ref": "urn:person"}, resources={"urn:person": PERSON})
    assert matches(grammar, PERSON_TEXT)
    assert not matches(grammar, "{}")
    backreference = {"type": "string", "pattern": r"(.+)\1"}
    (dropped,) = mw.Grammar.json_schema(backreference, on_unsupported="relax").relaxed
    assert "pattern" in dropped


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: mw.Grammar.json(strict=True), TypeError, "no option .strict"),
        (lambda: mw.Grammar.json(key_order="sorted"), ValueError, "'schema' or 'any'"),
        (lambda: mw.Grammar.json(indent=2, whitespace="compact"), ValueError, "not both"),
        (lambda: mw.Grammar.json(indent=2, max_whitespace=3), ValueError, "only to flexible"),
        (lambda: mw.Grammar.json(indent=-1), ValueError, "-1 is out of range"),
        (lambda: mw.Grammar.json_schema(None), TypeError, "not NoneType"),
        (lambda: mw.Grammar.json_schema(ROOT / "a.json"), TypeError, "JSON text.* not .*Path"),
        (lambda: mw.Grammar.json_schema({"const": {1}}), mw.GrammarError, "not a JSON value"),
        (lambda: mw.Grammar.json_schema({"const": np.nan}), mw.GrammarError, "not a JSON value"),
        (lambda: mw.Grammar.json_schema({"properties": {1: {}}}), mw.GrammarError, "key 1"),
        (lambda: mw.Grammar.json_schema(b"\xff"), mw.GrammarError, "not UTF-8"),
        (lambda: mw.Grammar.regex("\ud800"), mw.GrammarError, "lone surrogate"),
        (lambda: mw.Grammar.choice("yes"), TypeError, "not one string"),
        (lambda: mw.Grammar.choice([1]), TypeError, "not int"),
        (lambda: mw.Limits(speed=1), TypeError, "speed"),
        (lambda: mw.Limits(nesting=-1), ValueError, "nesting must be"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_allowed_tokens_checks_its_arguments():
    bitmask = mw.allocate_bitmask(2, 32)
    with pytest.raises(TypeError, match="int32, not float32"):
        mw.allowed_tokens(bitmask.astype("float32"))
    with pytest.raises(ValueError, match="row 2 is outside the 2 rows"):
        mw.allowed_tokens(bitmask, 2)


def raised(make):
    """The exception, after the trip between processes that a server gives it."""
    with pytest.raises((mw.GrammarError, mw.LimitError)) as caught:
        make()
    assert isinstance(caught.value, ValueError)
    return pickle.loads(pickle.dumps(caught.value))


def test_errors_say_where_and_what():
    error = raised(lambda: mw.Grammar.json_schema({"items": {"type": "text"}}))
    assert (error.pointer, error.line) == ("/items/type", None)
    error = raised(lambda: mw.Grammar.gbnf('root ::= "a"\nb ::= )'))
    assert (error.pointer, error.line, error.column) == (None, 2, 7)
    error = raised(lambda: mw.Grammar.regex("abc", limits=mw.Limits(grammar_bytes=2)))
    assert (error.limit, error.value) == ("grammar_bytes", 2)


def test_grammars_and_limits_pickle():
    limits = mw.Limits(nesting=9)
    grammar = mw.Grammar.json_schema(PERSON, indent=1, limits=limits)
    restored = pickle.loads(pickle.dumps(grammar))
    assert {restored} == {grammar} != {mw.Grammar.json_schema(PERSON)}
    assert restored.limits == pickle.loads(pickle.dumps(limits)) == limits != mw.Limits()
    assert (limits.nesting, limits.step_work) == (9, mw.Limits().step_work)
    assert matches(restored, json.dumps(json.loads(PERSON_TEXT), indent=1))


WORDS = 9


@pytest.mark.parametrize(
    "bitmask",
    [
        np.full((3, WORDS + 2), -1, np.int32),
        np.full((3, WORDS), 7, np.uint32),
        np.full((6, WORDS + 4), -1, np.int32)[::2, 2:-2],
        torch.full((3, WORDS), -1, dtype=torch.int32),
        torch.full((5, WORDS + 1), -1, dtype=torch.int32)[2:, 1:],
    ],
)
def test_a_whole_row_is_written_and_no_other(matcher, bitmask):
    before = np.asarray(bitmask).copy()
    matcher.fill_bitmask(bitmask, 1)
    assert mw.allowed_tokens(bitmask, 1) == [ord("a")]
    assert (np.asarray(bitmask)[::2] == before[::2]).all()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("bitmask", "error", "message"),
    [
        (np.zeros((2, WORDS), np.int64), TypeError, "must be int32, not int64"),
        (torch.zeros(2, WORDS), TypeError, "must be int32, not float32"),
        (np.zeros((2, WORDS), object), TypeError, "must be int32, not object"),
        ([[0] * WORDS], TypeError, "NumPy array or a torch tensor in CPU memory, not list"),
        (torch.zeros(2, WORDS, dtype=torch.int32, device="meta"), TypeError, "device meta"),
        (np.zeros((2, WORDS), ">i4"), ValueError, "byte order"),
        (np.zeros(WORDS * 4 + 1, np.uint8)[1:].view(np.int32), ValueError, "aligned"),
        (read_only(np.zeros((2, WORDS), np.int32)), ValueError, "read-only"),
        (np.zeros((2, WORDS * 2), np.int32)[:, ::2], ValueError, "contiguous"),
        (np.zeros((WORDS, 2), np.int32).T, ValueError, "contiguous"),
        (np.zeros((2, WORDS), np.int32)[::-1], ValueError, "contiguous"),
        (torch.zeros(WORDS, dtype=torch.int32).expand(2, WORDS), ValueError, "contiguous"),
        (np.zeros((1, 2, WORDS), np.int32), ValueError, "dimensions"),
        (np.zeros((0, WORDS), np.int32), ValueError, "row 0 is outside the 0 rows"),
        (np.zeros((2, WORDS - 1), np.int32), ValueError, "9"),
    ],
)
def test_bad_bitmasks(matcher, bitmask, error, message):
    for fill in (
        matcher.fill_bitmask,
        lambda bitmask: mw.fill_bitmasks([matcher], bitmask),
        lambda bitmask: matcher.fill_draft([], bitmask),
    ):
        with pytest.raises(error, match=message):
            fill(bitmask)
    assert allowed(matcher) == [ord("a")]


@pytest.mark.parametrize("number", [-1, 257, 2**32, 2**70])
def test_bad_rows_and_tokens(matcher, number):
    bitmask = mw.allocate_bitmask(2, 257)
    for call in (
        lambda: matcher.fill_bitmask(bitmask, number),
        lambda: matcher.fill_draft([number], bitmask),
        lambda: matcher.accept(number),
        lambda: matcher.rollback(number),
        lambda: mw.fill_bitmasks([matcher], bitmask, [number]),
        lambda: mw.accept_tokens([matcher], [number]),
    ):
        with pytest.raises(ValueError, match=str(number)):
            call()
    assert (matcher.tokens, matcher.error) == ([], None)


def test_one_matcher_on_two_threads():
    matcher = mw.Compiler(byte_vocabulary()).compile(mw.Grammar.regex("a*")).matcher()
    text = b"a" * 100_000
    with ThreadPoolExecutor(1) as pool:

        def meet():
            for _ in range(100):
                busy = pool.submit(matcher.validate_bytes, text)
                while not busy.done():
                    matcher.accept(0)

        with pytest.raises(RuntimeError, match="in use by another thread"):
            meet()
    assert allowed(matcher) == [ord("a"), STOP]


def test_threads_share_a_compiler(compiler, tokenizer):
    def masks(compiler, limit):
        grammar = mw.Grammar.json_schema({"type": "string", "maxLength": 20 + limit % 7})
        matcher = compiler.compile(grammar).matcher()
        tokens = tokenizer.encode('"some words in here')
        return [matcher.accept(token) and mask_of(matcher).tobytes() for token in tokens]

    shared = mw.Compiler(compiler.vocabulary)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda limit: masks(shared, limit), range(28)))
    assert together == [masks(compiler, limit) for limit in range(28)]
    used = shared.memory_usage()
    shared.clear_cache()
    assert shared.memory_usage() < used


def test_compile_source_is_the_constructor_and_compile(byte_compiler):
    compiled = byte_compiler.compile_source("json_schema", PERSON, indent=1)
    assert compiled.grammar == mw.Grammar.json_schema(PERSON, indent=1)
    assert compiled.memory_usage() > len(json.dumps(PERSON))
    with pytest.raises(TypeError, match="takes no options"):
        byte_compiler.compile_source("regex", "a", indent=1)
    with pytest.raises(ValueError, match="no kind"):
        byte_compiler.compile_source("yaml", "a")
