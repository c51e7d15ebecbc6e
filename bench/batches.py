"""What the batch benchmarks share: real decoding steps, in batches."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from transformers import AutoTokenizer

from compare.cases import DEFAULT_CORPUS, instances

BATCH_SIZES = (1, 32, 256)
STEPS = 24


class Sequence(NamedTuple):
    schema: str
    tokens: list[int]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tokenizer", type=AutoTokenizer.from_pretrained, help="a name or a folder")
    parser.add_argument("--corpus", type=Path, default=DEFAULT_CORPUS, help="MaskBench records")
    parser.add_argument("--schemas", type=int, default=64, help="how many of them to use")
    return parser


def read_sequences(arguments: argparse.Namespace, engines: list[Any]) -> list[Sequence]:
    """The first valid instances that are long enough and that every engine takes."""
    sequences: list[Sequence] = []
    for schema, instance in instances(arguments.corpus):
        text = json.dumps(instance, ensure_ascii=False)
        tokens = arguments.tokenizer.encode(text, add_special_tokens=False)
        sequence = Sequence(json.dumps(schema), tokens)
        if len(tokens) > STEPS and all(takes(engine, sequence) for engine in engines):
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
