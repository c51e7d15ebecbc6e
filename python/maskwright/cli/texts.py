"""Reading a text that is to be checked, and finding where it leaves its grammar."""

import argparse
from dataclasses import dataclass
from typing import Any

from maskwright import Compiler, Grammar, Vocabulary
from maskwright._vocabulary import spell
from maskwright.cli import inputs
from maskwright.cli.output import list_bytes, quote

STOP_TOKEN = 256
_EXCERPT_LENGTH = 30


def byte_vocabulary() -> Vocabulary:
    """A token for each byte, with that id, and `STOP_TOKEN`, which has no name to match a text."""
    tokens = [bytes([byte]) for byte in range(256)]
    return Vocabulary.from_bytes(tokens, size=STOP_TOKEN + 1, stop_tokens=STOP_TOKEN)


@dataclass(frozen=True)
class Fault:
    """Where a text leaves its grammar. `found` is None if it ends too soon."""

    offset: int
    line: int
    column: int
    before: str
    found: str | None
    expected: list[str]

    def __str__(self) -> str:
        place = f"byte {self.offset} (line {self.line}, column {self.column})"
        after = f", after {self.before!r}" if self.before else ""
        what = f"refused {self.found!r}" if self.found else "the text ends too soon,"
        return f"{what} at {place}{after}; expected {', '.join(self.expected)}"


class Checker:
    """Follows texts through a grammar, in a tokenizer's tokens or else byte by byte."""

    def __init__(self, grammar: Grammar, tokenizer: Any = None) -> None:
        self._tokenizer = tokenizer
        vocabulary = (
            byte_vocabulary() if tokenizer is None else Vocabulary.from_huggingface(tokenizer)
        )
        self.compiled = Compiler(vocabulary).compile(grammar)

    def encode(self, text: str) -> list[int]:
        if self._tokenizer is None:
            return list(text.encode())
        tokens = list(self._tokenizer.encode(text, add_special_tokens=False))
        if b"".join(self.spell(tokens)) != text.encode():
            raise ValueError("the tokenizer alters this text, so its tokens do not spell it")
        return tokens

    def spell(self, tokens: list[int]) -> list[bytes]:
        vocabulary = self.compiled.vocabulary
        return [spell(vocabulary, token, is_first=at == 0) for at, token in enumerate(tokens)]

    def fault(self, text: str) -> Fault | None:
        tokens, matcher = self.encode(text), self.compiled.matcher()
        count = matcher.validate(tokens)
        for token in tokens[:count]:
            matcher.accept(token)
        if count == len(tokens) and matcher.can_stop:
            return None

        pieces = self.spell(tokens)
        refused = b"".join(pieces[count : count + 1])
        is_special = count < len(tokens) and not matcher.vocabulary.token_bytes(tokens[count])
        fitting = b"" if is_special else refused[: matcher.validate_bytes(refused)]
        expected = list_bytes(matcher.next_bytes(fitting))
        if len(forced := matcher.forced_bytes()[len(fitting) :]) > 1:
            expected = [quote(forced[:_EXCERPT_LENGTH])]
        if matcher.can_stop and not fitting:
            expected.append("the end")

        passed = b"".join(pieces[:count]) + fitting
        whole_characters = passed.decode(errors="ignore")
        lines = whole_characters.split("\n")
        return Fault(
            offset=len(passed),
            line=len(lines),
            column=len(lines[-1]) + 1,
            before=lines[-1][-_EXCERPT_LENGTH:],
            found=refused.decode() if is_special else text[len(whole_characters) :][:1] or None,
            expected=expected or ["the end" if fitting else "a special token"],
        )


def add_text_arguments(parser: argparse.ArgumentParser, *, is_required: bool) -> None:
    purpose = "the text itself, or - for standard input"
    parser.add_argument("text", metavar="TEXT", nargs=None if is_required else "?", help=purpose)
    parser.add_argument("-f", "--file", action="store_true", help="TEXT names a file")


def load_text(args: argparse.Namespace, checker: Checker) -> str:
    """A file's kind of line end, and its final one, count only if the grammar wants them."""
    if args.text != "-" and not args.file:
        return str(args.text)
    inputs.refuse_two_readers(args.grammar, args.text)
    exact = inputs.read_exactly(args.text)
    readings = [inputs.tidy(exact), inputs.tidy(exact) + "\n", exact]
    return next((text for text in readings if not checker.fault(text)), readings[0])
