"""Runs bench/replay.rs and bench/replay.c on the schemas that passed in Python.

A workload is 32-bit words in this machine's order. For each case: the schema's length in bytes,
the number of tokens, the schema padded to whole words, and the tokens, which end with the stop
token. A program answers with a line of nanoseconds for each case: the first mask, each step, and
each step again. It fails if a mask lacks the next token.
"""

import subprocess
import tempfile
from array import array
from pathlib import Path
from typing import Any

from .cases import Case
from .replay import Outcome


def run_program(command: list[str], tokenizer: Any, cases: list[Case]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        workload, tokenizer_file = Path(folder, "workload"), Path(folder, "tokenizer.json")
        tokenizer.backend_tokenizer.save(str(tokenizer_file))
        with workload.open("wb") as file:
            for case in cases:
                schema, tokens = case.grammar.encode(), case.valid[0]
                file.write(array("I", [len(schema), len(tokens)]))
                file.write(schema + bytes(-len(schema) % 4))
                file.write(array("I", tokens))
        program, *options = command
        arguments = [program, tokenizer_file, str(tokenizer.eos_token_id), workload, *options]
        return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_native(program: str, tokenizer: Any, cases: list[Case]) -> list[Outcome]:
    outcomes = []
    for line in run_program([program], tokenizer, cases).splitlines():
        first, *steps = map(int, line.split())
        half = len(steps) // 2
        times = {"first mask": [first], "step": steps[:half], "step again": steps[half:]}
        outcomes.append(Outcome("pass", times))
    return outcomes
