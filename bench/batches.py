"""What the batch benchmarks share: real decoding steps, and each engine's batch calls."""

import argparse
import json
import lzma
import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import llguidance
import llguidance.hf
import llguidance.numpy
import numpy as np
import xgrammar
from transformers import AutoTokenizer

import maskwright as mw

BATCH_SIZES = (1, 32, 256)
STEPS = 24


class Sequence(NamedTuple):
    schema: str
    tokens: list[int]


class Maskwright:
    def __init__(self, tokenizer: Any) -> None:
        self.compiler = mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))

    def start(self, schema: str) -> mw.Matcher:
        return self.compiler.compile(mw.Grammar.json_schema(schema)).matcher()

    def filler(self, matchers: list[Any], bitmask: Any) -> Callable[[], None]:
        return partial(mw.fill_bitmasks, matchers, bitmask.numpy())

    accept = staticmethod(mw.Matcher.accept)


@cache
def xgrammar_compiler(tokenizer: Any) -> xgrammar.GrammarCompiler:
    """One for the whole run. It works its masks out while it compiles, which is slow."""
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer))
    return xgrammar.GrammarCompiler(info)


class XGrammar:
    def __init__(self, tokenizer: Any) -> None:
        self.compiler = xgrammar_compiler(tokenizer)
        self.batch = xgrammar.BatchGrammarMatcher()

    def start(self, schema: str) -> xgrammar.GrammarMatcher:
        return xgrammar.GrammarMatcher(self.compiler.compile_json_schema(schema, strict_mode=False))

    def filler(self, matchers: list[Any], bitmask: Any) -> Callable[[], None]:
        return partial(self.batch.batch_fill_next_token_bitmask, matchers, bitmask)

    accept = staticmethod(xgrammar.GrammarMatcher.accept_token)


class Llguidance:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = llguidance.hf.from_tokenizer(tokenizer)
        self.executor = llguidance.LLExecutor()

    def start(self, schema: str) -> llguidance.LLMatcher:
        grammar = llguidance.grammar_from("json_schema", schema)
        return llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)

    def filler(self, matchers: list[Any], bitmask: Any) -> Callable[[], None]:
        rows = [(matcher, row) for row, matcher in enumerate(matchers)]
        fill = llguidance.numpy.fill_next_token_bitmask_par
        return partial(fill, self.executor, rows, bitmask.numpy())

    accept = staticmethod(llguidance.LLMatcher.consume_token)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    corpus = Path(os.environ.get("MASKWRIGHT_CORPUS", "../shared/corpus")) / "maskbench.jsonl.xz"
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tokenizer", type=AutoTokenizer.from_pretrained, help="a name or a folder")
    parser.add_argument("--corpus", type=Path, default=corpus, help="schemas with valid instances")
    parser.add_argument("--schemas", type=int, default=64, help="how many of them to use")
    return parser


def read_sequences(arguments: argparse.Namespace, engines: list[type]) -> list[Sequence]:
    """The first valid instances that are long enough and that every engine takes."""
    judges = [engine(arguments.tokenizer) for engine in engines]
    sequences: list[Sequence] = []
    with lzma.open(arguments.corpus, "rt", encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            valid = [test["data"] for test in case["tests"] if test["valid"]]
            text = json.dumps(valid[0], ensure_ascii=False) if valid else ""
            tokens = arguments.tokenizer.encode(text, add_special_tokens=False)
            sequence = Sequence(json.dumps(case["schema"]), tokens)
            if len(tokens) > STEPS and all(takes(judge, sequence) for judge in judges):
                sequences.append(sequence)
            if len(sequences) == arguments.schemas:
                break
    return sequences


def takes(engine: Any, sequence: Sequence) -> bool:
    try:
        matcher = engine.start(sequence.schema)
    except (ValueError, RuntimeError):
        return False
    return all(engine.accept(matcher, token) for token in sequence.tokens)


def batches(
    engine: Any, sequences: list[Sequence], size: int
) -> Iterator[tuple[list[Any], list[list[int]]]]:
    """Batches that together use every sequence: their matchers, and the tokens of each step.

    Each row starts at a random place in its output, as the rows of a server's batch do.
    """
    rng = np.random.default_rng(0)
    for first in range(0, len(sequences), size):
        matchers, rows = [], []
        for row in range(first, first + size):
            schema, tokens = sequences[row % len(sequences)]
            offset = rng.integers(len(tokens) - STEPS)
            matchers.append(engine.start(schema))
            assert all(engine.accept(matchers[-1], token) for token in tokens[:offset])
            rows.append(tokens[offset : offset + STEPS])
        yield matchers, np.transpose(rows).tolist()


def advance(engine: Any, matchers: list[Any], tokens: list[int]) -> None:
    assert all(map(engine.accept, matchers, tokens))


def print_table(title: str, microseconds: dict[str, dict[str, float]]) -> None:
    """A Markdown table, from the figures of each column of each row."""
    columns = list(next(iter(microseconds.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, row in microseconds.items():
        print(f"| {name} | {' | '.join(f'{row[column]:,.1f}' for column in columns)} |")
