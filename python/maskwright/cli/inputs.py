"""Grammars, texts and tokenizers, from arguments, files and standard input."""

import argparse
import json
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from maskwright import Grammar, GrammarError, Vocabulary
from maskwright._target import writing_options

_KINDS = ["schema", "regex", "choice", "gbnf", "lark", "tag", "type"]
_KIND_BY_SUFFIX = {".regex": "regex", ".gbnf": "gbnf", ".ebnf": "gbnf", ".lark": "lark"}
_JSON_OPTIONS = {
    "key_order": ["schema", "any"],
    "whitespace": ["flexible", "compact", "spaced"],
    "extra_keys": ["schema", "forbid"],
    "on_unsupported": ["refuse", "relax"],
}
STOP_TOKEN = 256
GRAMMAR_HELP = "a file (.json, .regex, .gbnf, .ebnf, .lark), FILE.py:Type, or - for standard input"


def at_least(bound: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < bound:
            raise argparse.ArgumentTypeError(f"must be {bound} or more")
        return int(text)

    return integer


def add_grammar_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("grammar")
    group.add_argument("--kind", choices=_KINDS, help="by default, told from the file's name")
    group.add_argument("--inline", action="store_true", help="GRAMMAR is the text, not a file")
    for name, choices in _JSON_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", choices=choices)
    group.add_argument("--indent", type=at_least(0), metavar="N")


def json_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in [*_JSON_OPTIONS, "indent"]}
    return {name: value for name, value in given.items() if value is not None}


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


def load_output_type(args: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """What `generate` takes: a type with its options, or a grammar."""
    if _is_type(args):
        return _import_type(args.grammar), json_options(args)
    return load_grammar(args, for_writing=True), {}


def load_grammar(args: argparse.Namespace, *, for_writing: bool = False) -> Grammar:
    options = writing_options(json_options(args)) if for_writing else json_options(args)
    if _is_type(args):
        return Grammar.json_schema(_import_type(args.grammar), **options)
    text = args.grammar if args.inline else read(args.grammar)
    try:
        match args.kind or _kind_of(args, text):
            case "schema":
                return Grammar.json_schema(text, **options)
            case "tag":
                return Grammar.structural_tag(text, **json_options(args))
            case "choice":
                return Grammar.choice(filter(None, text.split("\n")))
            case "regex":
                return Grammar.regex(text)
            case "gbnf":
                return Grammar.gbnf(text)
            case _:
                return Grammar.lark(text)
    except GrammarError as error:
        if args.inline:
            raise
        raise ValueError(f"{name_of(args.grammar)}: {error}") from None


def _kind_of(args: argparse.Namespace, text: str) -> str:
    suffix = "" if args.inline else Path(args.grammar).suffix.lower()
    if suffix in _KIND_BY_SUFFIX:
        return _KIND_BY_SUFFIX[suffix]
    if suffix != ".json" and not text.lstrip().startswith("{"):
        raise ValueError(
            f"cannot tell what kind of grammar this is; pass --kind {'|'.join(_KINDS)}"
        )
    # The engine says what is wrong with a text that is not a JSON object.
    with suppress(ValueError, RecursionError, AttributeError):
        if json.loads(text).get("type") == "structural_tag":
            return "tag"
    return "schema"


def _is_type(args: argparse.Namespace) -> bool:
    return args.kind == "type" or (not args.kind and not args.inline and ".py:" in args.grammar)


def _import_type(reference: str) -> Any:
    from pydantic import TypeAdapter

    path, _, name = reference.rpartition(":")
    try:
        is_file = path.endswith(".py")
        names = runpy.run_path(path) if is_file else {name: pkgutil.resolve_name(reference)}
        adapter = TypeAdapter(names[name])
        adapter.rebuild(_types_namespace=names)
        adapter.json_schema()
    except Exception as error:  # The user's module can raise anything.
        raise ValueError(f"cannot load {reference}: {type(error).__name__}: {error}") from None
    return adapter


def byte_vocabulary() -> Vocabulary:
    """A token for each byte, with that id, and `STOP_TOKEN`."""
    tokens = [bytes([byte]) for byte in range(256)]
    return Vocabulary.from_bytes(
        tokens, special_tokens={"<stop>": STOP_TOKEN}, stop_tokens=STOP_TOKEN
    )


def load_pretrained(loader: str, name: str, **options: Any) -> Any:
    """Calls `from_pretrained` of one of the `Auto` classes of transformers, quietly."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    import transformers

    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, loader).from_pretrained(name, **options)
    except Exception as error:  # Its backends each have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"cannot load {name}: {cause}") from None
