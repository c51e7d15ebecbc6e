"""What the commands share in writing their results."""

import itertools
import json
import os
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import Any


class Status(IntEnum):
    SUCCESS = 0
    REFUSED = 1
    MISTAKE = 2
    CUT_SHORT = 3
    INTERRUPTED = 130


class Colour(IntEnum):
    RED = 31
    GREEN = 32
    BLUE = 34


def paint(text: str, colour: Colour) -> str:
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{colour.value}m{text}\x1b[0m" if is_wanted else text


def print_json(value: Any) -> None:
    print(json.dumps(value))


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def quote(text: bytes) -> str:
    """Bytes as a quoted text, with escapes for what a terminal would not show."""
    try:
        return repr(text.decode())
    except UnicodeDecodeError:
        return repr(text).removeprefix("b")


def list_bytes(allowed: bytes) -> list[str]:
    """Sorted bytes, with each run of three or more as one range."""
    listed = []
    for _, pairs in itertools.groupby(enumerate(allowed), lambda pair: pair[1] - pair[0]):
        run = [quote(bytes([byte])) for _, byte in pairs]
        listed += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return listed


def table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table, aligned so that it also reads well on a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    head, *body = [
        [cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows
    ]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
