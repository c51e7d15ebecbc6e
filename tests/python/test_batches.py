"""Each batch call against the same work done one matcher at a time."""

import multiprocessing
import random

import numpy as np
import pytest

import maskwright as mw
from support import PERSON_TEXT, STOP, byte_vocabulary, mask_of, matchers_along


@pytest.fixture
def matchers(compiler, tokenizer):
    return matchers_along(compiler, tokenizer)


def cold_batch(vocabulary, count):
    """Matchers whose masks all have to be computed, which is work enough to wake the pool."""
    compiler = mw.Compiler(vocabulary)
    patterns = (f"[a-{chr(ord('b') + n % 24)} ]{{{n // 24 + 1},30}}" for n in range(count))
    return [compiler.compile(mw.Grammar.regex(pattern)).matcher() for pattern in patterns]


def check_cold_batch(vocabulary):
    bitmask = mw.allocate_bitmask(96, vocabulary.size)
    mw.fill_bitmasks(cold_batch(vocabulary, 96), bitmask)
    assert (bitmask == [mask_of(matcher) for matcher in cold_batch(vocabulary, 96)]).all()


def test_chosen_rows(matchers, compiler):
    rows = random.Random(0).sample(range(60), len(matchers) + 1)
    bitmask = np.full((60, len(mask_of(matchers[0]))), 5, np.int32)
    expected = bitmask.copy()
    expected[rows] = [*map(mask_of, matchers), mw.allocate_bitmask(1, compiler.vocabulary.size)[0]]
    mw.fill_bitmasks([*matchers, None], bitmask, np.array(rows))
    assert (bitmask == expected).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_pool_survives_fork(compiler):
    check_cold_batch(compiler.vocabulary)
    child = multiprocessing.get_context("fork").Process(
        target=check_cold_batch, args=[compiler.vocabulary], daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_accept(matchers, tokenizer):
    tokens = [*tokenizer.encode(PERSON_TEXT), 0]
    assert mw.accept_tokens([*matchers, None], [*tokens, 0]) == [*map(bool, tokens), True]
    assert [m.tokens for m in matchers[:-1]] == [tokens[: n + 1] for n in range(len(tokens) - 1)]


def test_misuse_changes_nothing(matchers, compiler):
    first, second = matchers[:2]
    bitmask = mw.allocate_bitmask(2, compiler.vocabulary.size)
    with pytest.raises(ValueError, match="row 1 is given twice"):
        mw.fill_bitmasks([first, second], bitmask, [1, 1])
    with pytest.raises(ValueError, match="1 rows are given for 2 matchers"):
        mw.fill_bitmasks([first, second], bitmask, [1])
    with pytest.raises(ValueError, match="row 2 is outside the 2 rows"):
        mw.fill_bitmasks(matchers, bitmask)
    with pytest.raises(RuntimeError, match="twice in one batch"):
        mw.fill_bitmasks([first, first], bitmask)
    with pytest.raises(ValueError, match="outside the 49152 tokens"):
        mw.accept_tokens([first, second], [*second.tokens, 49152])
    with pytest.raises(ValueError, match="row 2 is outside the 2 rows"):
        first.fill_draft([1, 2], bitmask)
    with pytest.raises(ValueError, match="node 0 has parent 0"):
        first.fill_draft_tree([1], [0], bitmask)
    assert (bitmask == -1).all()
    assert first.tokens == []


def test_a_matcher_that_fails_fails_alone():
    compiler = mw.Compiler(byte_vocabulary(), mw.Limits(step_work=3_000))
    ambiguous = mw.Grammar.gbnf('root ::= root root | root root root | "(" root ")" | "a"')
    failing = compiler.compile(ambiguous).matcher()
    sound = compiler.compile(mw.Grammar.regex("a*")).matcher()
    steps = (mw.accept_tokens([failing, sound], b"aa") for _ in range(5_000))
    assert next(taken for taken in steps if not all(taken)) == [False, True]
    assert failing.error.limit == "step_work"

    bitmask = mw.allocate_bitmask(2, 257)
    with pytest.raises(mw.LimitError, match="step_work"):
        mw.fill_bitmasks([failing, sound], bitmask)
    assert [mw.allowed_tokens(bitmask, row) for row in (0, 1)] == [[], [ord("a"), STOP]]


def test_a_draft_chain(matchers, tokenizer, compiler):
    tokens = tokenizer.encode(PERSON_TEXT)
    bitmask = np.zeros((8, len(mask_of(matchers[0]))), np.int32)
    assert matchers[2].fill_draft([*tokens[2:5], 0, tokens[5]], bitmask, 1) == 3
    assert (bitmask[1:5] == [mask_of(matcher) for matcher in matchers[2:6]]).all()
    assert (bitmask[5:7] == -1).all()
    assert not bitmask[[0, 7]].any()
    assert matchers[2].tokens == tokens[:2]


@pytest.mark.parametrize("seed", range(10))
def test_a_draft_tree(byte_compiler, seed):
    rng = random.Random(seed)
    root = byte_compiler.compile(mw.Grammar.regex("(a|bb|cab)*c?")).matcher()
    assert root.accept(ord("a"))
    tokens = rng.choices([*b"aabbc", STOP], k=40)
    parents = [rng.randrange(-1, node) for node in range(40)]
    states = {-1: root}
    for node, (token, parent) in enumerate(zip(tokens, parents, strict=True)):
        if parent in states and (child := states[parent].fork()).accept(token):
            states[node] = child
    expected = mw.allocate_bitmask(41, 257)
    for node, state in states.items():
        state.fill_bitmask(expected, node + 1)

    bitmask = np.zeros_like(expected)
    assert root.fill_draft_tree(tokens, parents, bitmask) == [n in states for n in range(40)]
    assert (bitmask == expected).all()
    assert (root.tokens, root.is_stopped) == ([ord("a")], False)
