"""Reads the corpus: grammars with texts that they must take or refuse."""

import itertools
import json
import lzma
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_CORPUS = Path(os.environ.get("MASKWRIGHT_CORPUS", "../shared/corpus"), "maskbench.jsonl.xz")


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    grammar: str
    valid: list[list[int]]
    invalid: list[list[int]]


def records(path: Path) -> Iterator[dict[str, Any]]:
    if path.is_dir():
        for file in sorted(path.glob("*.json")):
            yield {"name": file.stem} | json.loads(file.read_bytes())
    else:
        with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as lines:
            yield from map(json.loads, filter(bytes.strip, lines))


def instances(path: Path, prefix: str = "") -> Iterator[tuple[Any, Any]]:
    """Each schema whose name starts with `prefix`, with its first valid instance if it has one."""
    for record in records(path):
        valid = [test["data"] for test in record.get("tests", []) if test["valid"]]
        if valid and record["name"].startswith(prefix):
            yield record["schema"], valid[0]


def read_cases(path: Path, tokenizer: Any, start: int, count: int | None) -> list[Case]:
    """Each grammar that has a valid text, once. A text's tokens end with the stop token."""

    def encode(texts: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "verbose": False}
        return [[*tokenizer.encode(text, **options), tokenizer.eos_token_id] for text in texts]

    cases: dict[str, Case] = {}
    for record in itertools.islice(records(path), start, None if count is None else start + count):
        if "schema" in record:
            kind, grammar, texts = "json_schema", record["schema"], {True: [], False: []}
            for test in record.get("tests", []):
                texts[test["valid"]].append(json.dumps(test["data"], ensure_ascii=False))
        else:
            kind, grammar = record["kind"], record["grammar"]
            texts = {True: record.get("accept", []), False: record.get("reject", [])}
        text = grammar if isinstance(grammar, str) else json.dumps(grammar)
        if texts[True] and text not in cases:
            cases[text] = Case(
                record["name"], kind, text, encode(texts[True]), encode(texts[False])
            )
    return list(cases.values())
