"""`maskwright generate`."""

import argparse
import json
import sys
from dataclasses import asdict, replace

from maskwright._generate import Conversation
from maskwright._results import GenerationError, Update
from maskwright._target import target_of
from maskwright.cli import grammars, inputs, models
from maskwright.cli.output import Status, note, print_json

SUMMARY = "Have a model answer a prompt under a grammar"
EXAMPLES = """\
  maskwright generate schema.json "Ada Lovelace was born in 1815, in London."
  maskwright generate models.py:Invoice - --reason 200 --json < invoice.txt
  maskwright generate --kind regex --inline 'yes|no' "Is the sky blue?"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grammar", metavar="GRAMMAR", help=grammars.GRAMMAR_HELP)
    parser.add_argument("prompt", metavar="PROMPT", help="the text, or - for standard input")
    grammars.add_grammar_options(parser)
    models.add_model_options(parser, attempts=3)


def run(args: argparse.Namespace) -> Status:
    inputs.refuse_two_readers(args.grammar, args.prompt)
    target = target_of(*grammars.load_output_type(args))
    prompt = inputs.read("-") if args.prompt == "-" else args.prompt
    # A pipe gets the final answer alone, so answers that may be repaired are not streamed to it.
    printer = _Printer(streams_answer=sys.stdout.isatty() or not target.can_fail)
    settings = replace(models.settings_of(args), on_update=None if args.json else printer.show)
    result = Conversation(*models.load_model(args), target, settings).ask(prompt)

    is_valid = not result.attempts[-1].errors
    if args.json:
        print_json(
            {
                "value": json.loads(result.text) if is_valid and target.is_json else None,
                "text": result.text,
                "stop_reason": result.stop_reason,
                "usage": asdict(result.usage),
                "attempts": [asdict(attempt) for attempt in result.attempts],
            }
        )
    elif printer.streams_answer:
        print(flush=True)
    elif is_valid:
        print(result.text, flush=True)

    if not is_valid:
        note(f"maskwright: {GenerationError(result.attempts)}")
        return Status.REFUSED
    if result.stop_reason != "complete":
        note(f"maskwright: the answer is valid, but --max-tokens {args.max_tokens} cut it short")
        return Status.CUT_SHORT
    return Status.SUCCESS


class _Printer:
    """Streams the answer to standard output, and the reasoning to standard error."""

    def __init__(self, *, streams_answer: bool) -> None:
        self.streams_answer = streams_answer
        self._shown = Update(1, "", "", is_json=False)

    def show(self, update: Update) -> None:
        if update.attempt != self._shown.attempt:
            note(f"\nthat answer is not valid; attempt {update.attempt}:")
            self._shown = replace(update, reasoning="", text="")
        if not update.text:
            print(
                update.reasoning[len(self._shown.reasoning) :], end="", file=sys.stderr, flush=True
            )
        elif update.reasoning and not self._shown.text:
            note("")
        if self.streams_answer:
            print(update.text[len(self._shown.text) :], end="", flush=True)
        self._shown = update
