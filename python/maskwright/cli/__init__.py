"""The `maskwright` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

import maskwright
from maskwright.cli import check, evaluate, explain, generate, sample
from maskwright.cli.output import Status, print_json

_COMMANDS = {
    "generate": generate,
    "check": check,
    "explain": explain,
    "sample": sample,
    "eval": evaluate,
}
_STATUSES = """\
exit status:
  0  success
  1  the text is refused, or no answer was valid
  2  a mistake in the arguments, a file or the grammar
  3  the answer is valid, but --max-tokens cut it short
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status."""
    args = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As files are read, whatever the locale is.
    try:
        status: int = _COMMANDS[args.command].run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough. Python would complain as it flushed at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.SUCCESS
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except ModuleNotFoundError as error:
        return _fail(args, f"{error}; run: pip install 'maskwright[transformers]'")
    except OSError as error:
        return _fail(args, f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, RecursionError) as error:
        return _fail(args, str(error))
    return status


def _fail(args: argparse.Namespace, message: str) -> Status:
    line = " ".join(message.splitlines())
    print(f"maskwright: {line}", file=sys.stderr)
    if args.json:
        print_json({"error": line})
    return Status.MISTAKE


def _parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="maskwright",
        description="Constrained decoding: generate under a grammar, or see what one does.",
        epilog=f"Run `maskwright COMMAND --help` for examples.\n\n{_STATUSES}",
        formatter_class=raw,
    )
    parser.add_argument("--version", action="version", version=maskwright.__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=module.SUMMARY,
            epilog=f"examples:\n{module.EXAMPLES}\n{_STATUSES}",
            formatter_class=raw,
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser
