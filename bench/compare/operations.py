"""The other calls that a server makes, beside the peers that have them."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean
from time import perf_counter_ns
from typing import Any

import llguidance
import xgrammar

import maskwright as mw

from .cases import Case
from .engines import Maskwright

DRAFT = 5
# The method for each operation on a matcher.
METHODS = {
    "Maskwright": ("accept", "forced_bytes", "forced_tokens", "validate", "rollback", "fork"),
    "llguidance": (
        "consume_token",
        "compute_ff_bytes",
        "compute_ff_tokens",
        "validate_tokens",
        "rollback",
        "deep_copy",
    ),
    "xgrammar": ("accept_token", "find_jump_forward_string", None, None, "rollback", "fork"),
}


class Stopwatch:
    def __init__(self) -> None:
        self.times: dict[str, list[int]] = defaultdict(list)

    def __call__(self, name: str, call: Callable[..., Any], *arguments: Any) -> Any:
        began = perf_counter_ns()
        result = call(*arguments)
        self.times[name].append(perf_counter_ns() - began)
        return result


def time_matcher(name: str, engine: Any, case: Case, timed: Stopwatch) -> None:
    engine.compile(case.kind, case.grammar)
    compiled = timed("compile again", engine.compile, case.kind, case.grammar)
    matcher = timed("new matcher", engine.new_matcher, compiled)
    accept, forced_text, forced_tokens, validate, rollback, fork = (
        method and getattr(matcher, method) for method in METHODS[name]
    )
    tokens = case.valid[0][:-1]
    for start in range(0, len(tokens), DRAFT):
        draft = tokens[start : start + DRAFT]
        # A second call might reuse the work of the first, so each has its own steps.
        if forced_tokens and start % (2 * DRAFT):
            timed("forced tokens", forced_tokens)
        elif not start % (2 * DRAFT):
            timed("forced text", forced_text)
        timed("fork", fork)
        if validate:
            assert timed(f"validate {DRAFT} tokens", validate, draft) == len(draft), case.name
        assert all(map(accept, draft)), case.name
        timed(f"roll back {DRAFT} tokens", rollback, len(draft))
        assert all(map(accept, draft)), case.name


def time_budget(engine: Maskwright, case: Case, timed: Stopwatch) -> None:
    def step(token: int) -> bool:
        matcher.fill_bitmask(engine.mask)
        return matcher.accept(token)

    tokens = case.valid[0]
    matcher = engine.compile(case.kind, case.grammar).matcher(max_tokens=2 * len(tokens) + 100)
    assert all(timed("step with a budget", step, token) for token in tokens), case.name


def time_operations(
    tokenizer: Any, cases: list[Case], engines: dict[str, Callable[[Any], Any]]
) -> dict[str, dict[str, float]]:
    """Mean microseconds by engine and operation, on cases that all of them pass."""
    means = {}
    for name, make in engines.items():
        if name not in METHODS:
            continue
        timed = Stopwatch()
        engine = make(tokenizer)
        if name == "Maskwright":
            # The first call builds the encoder.
            engine.compile("regex", "warm up").matcher().forced_tokens()
        for case in cases:
            time_matcher(name, engine, case, timed)
            if name == "Maskwright":
                time_budget(engine, case, timed)
        means[name] = {operation: fmean(times) / 1000 for operation, times in timed.times.items()}
    for name, index in indexers(tokenizer).items():
        timed = Stopwatch()
        timed("index", index)
        means.get(name, {})["index the vocabulary"] = timed.times["index"][0] / 1000
    return means


def indexers(tokenizer: Any) -> dict[str, Callable[[], Any]]:
    """Calls that index the same list of bytes."""
    ours, stop = mw.Vocabulary.from_huggingface(tokenizer), tokenizer.eos_token_id
    texts = [ours.token_bytes(token) for token in range(ours.size)]

    class Plain:
        eos_token_id, bos_token_id, tokens = stop, None, texts

        def __call__(self, text: bytes) -> list[int]:
            return tokenizer.encode(text.decode(), add_special_tokens=False)

    return {
        "Maskwright": lambda: mw.Compiler(mw.Vocabulary.from_bytes(texts, stop_tokens=[stop])),
        "llguidance": lambda: llguidance.LLTokenizer(llguidance.TokenizerWrapper(Plain())),
        "xgrammar": partial(xgrammar.TokenizerInfo, texts, stop_token_ids=[stop]),
    }
