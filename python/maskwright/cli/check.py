"""`maskwright check`."""

import argparse
import os
from dataclasses import asdict

from maskwright.cli import grammars, models, texts
from maskwright.cli.output import Colour, Status, note, paint, print_json

SUMMARY = "Check that a grammar compiles, and that a text follows it"
EXAMPLES = """\
  maskwright check schema.json
  maskwright check schema.json '{"name": "Ada"}'
  maskwright check grammar.lark --file output.txt
  echo 2024-1 | maskwright check --kind regex --inline '\\d{4}-\\d\\d' -
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grammar", metavar="GRAMMAR", help=grammars.GRAMMAR_HELP)
    texts.add_text_arguments(parser, is_required=False)
    parser.add_argument(
        "--tokenizer", help="a name on the Hub, or a folder (default: a token for each byte)"
    )
    grammars.add_grammar_options(parser)


def run(args: argparse.Namespace) -> Status:
    grammar = grammars.load_grammar(args)
    fault = None
    if args.tokenizer or args.text is not None:
        tokenizer = models.load_tokenizer(args.tokenizer) if args.tokenizer else None
        checker = texts.Checker(grammar, tokenizer)
        fault = None if args.text is None else checker.fault(texts.load_text(args, checker))

    if args.json:
        verdict = {"matches": not fault, "fault": fault and asdict(fault)}
        result = {"kind": grammar.kind, "notes": grammar.notes, "relaxed": grammar.relaxed}
        print_json(result if args.text is None else result | verdict)
    else:
        print("the grammar compiles")
        for line in grammar.notes:
            print(f"note: {line}")
        for line in grammar.relaxed:
            print(f"not enforced: {line}")
        if args.text is not None:
            print(
                paint(str(fault), Colour.RED) if fault else paint("the text matches", Colour.GREEN)
            )
    if fault and not args.file and os.access(args.text, os.R_OK):
        note(f"to check the contents of {args.text}, pass --file")
    return Status.REFUSED if fault else Status.SUCCESS
