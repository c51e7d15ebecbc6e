"""`maskwright explain`."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal

from maskwright import allocate_bitmask, allowed_tokens
from maskwright.cli import grammars, texts
from maskwright.cli.models import DEFAULT_MODEL, load_tokenizer
from maskwright.cli.output import Colour, Status, paint, print_json

SUMMARY = "Follow a text token by token: how many were allowed, which were forced, where it fails"
EXAMPLES = """\
  maskwright explain schema.json '{"name": "Ada"}' --whitespace spaced
  maskwright explain grammar.gbnf --file output.txt --tokenizer ./my-model
"""

_COLOURS = {"chosen": Colour.GREEN, "forced": Colour.BLUE, "refused": Colour.RED}


@dataclass(frozen=True)
class Step:
    token: int
    text: str
    allowed: int
    verdict: Literal["chosen", "forced", "refused"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grammar", metavar="GRAMMAR", help=grammars.GRAMMAR_HELP)
    texts.add_text_arguments(parser, is_required=True)
    purpose = f"a name on the Hub, or a folder (default: {DEFAULT_MODEL})"
    parser.add_argument("--tokenizer", default=DEFAULT_MODEL, help=purpose)
    grammars.add_grammar_options(parser)


def run(args: argparse.Namespace) -> Status:
    grammar = grammars.load_grammar(args)
    checker = texts.Checker(grammar, load_tokenizer(args.tokenizer))
    text = texts.load_text(args, checker)
    steps, fault = list(_steps(checker, text)), checker.fault(text)
    if args.json:
        verdict = {"matches": not fault, "fault": fault and asdict(fault)}
        print_json({"steps": [asdict(step) for step in steps], **verdict})
    else:
        print(f"{'token':>7} {'allowed':>8}  {'':7}  text")
        for step in steps:
            row = f"{step.token:>7} {step.allowed:>8}  {step.verdict:7}  {step.text!r}"
            print(paint(row, _COLOURS[step.verdict]))
        forced = sum(step.verdict == "forced" for step in steps)
        print(fault or f"the text matches; {forced} of {len(steps)} tokens were forced")
    return Status.REFUSED if fault else Status.SUCCESS


def _steps(checker: texts.Checker, text: str) -> Iterator[Step]:
    tokens, matcher = checker.encode(text), checker.compiled.matcher()
    bitmask = allocate_bitmask(1, matcher.vocabulary.size)
    for token, piece in zip(tokens, checker.spell(tokens), strict=True):
        matcher.fill_bitmask(bitmask)
        allowed, shown = len(allowed_tokens(bitmask)), piece.decode(errors="backslashreplace")
        is_forced = allowed == 1 or matcher.forced_tokens()[:1] == [token]
        if not matcher.accept(token):
            yield Step(token, shown, allowed, "refused")
            return
        yield Step(token, shown, allowed, "forced" if is_forced else "chosen")
