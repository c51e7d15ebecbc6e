"""Numbers from arguments, and texts from files and standard input."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path


def at_least(bound: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < bound:
            raise argparse.ArgumentTypeError(f"must be {bound} or more")
        return int(text)

    return integer


def read_exactly(path: str) -> str:
    """A file's text, or standard input's for "-", less a byte-order mark."""
    contents = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    try:
        return contents.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{name_of(path)} is not UTF-8 (byte {error.start})") from None


def read(path: str) -> str:
    """The same whatever the file's line ends are, and whether or not it has a final one."""
    return tidy(read_exactly(path))


def tidy(text: str) -> str:
    return text.replace("\r\n", "\n").rstrip("\n")


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def refuse_two_readers(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise ValueError("only one argument can come from standard input")
