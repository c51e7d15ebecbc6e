"""The GRAMMAR argument, and the options that say how to read it."""

import argparse
import json
import pkgutil
import runpy
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from maskwright import Grammar, GrammarError
from maskwright._options import writing_options
from maskwright.cli.inputs import at_least, name_of, read

_KINDS = ["schema", "regex", "choice", "gbnf", "lark", "tag", "type"]
_KIND_BY_SUFFIX = {".regex": "regex", ".gbnf": "gbnf", ".ebnf": "gbnf", ".lark": "lark"}
_JSON_OPTIONS = {
    "key_order": ["schema", "any"],
    "whitespace": ["flexible", "compact", "spaced"],
    "extra_keys": ["schema", "forbid"],
    "on_unsupported": ["refuse", "relax"],
}
GRAMMAR_HELP = "a file (.json, .regex, .gbnf, .ebnf, .lark), FILE.py:Type, or - for standard input"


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
    is_file = path.endswith(".py")
    # Where `python FILE` and `python -m MODULE` look for the user's other modules.
    sys.path.insert(0, str(Path(path).resolve().parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(path) if is_file else {name: pkgutil.resolve_name(reference)}
        adapter = TypeAdapter(names[name])
        adapter.rebuild(_types_namespace=names)
        adapter.json_schema()
    except Exception as error:  # The user's module can raise anything.
        raise ValueError(f"cannot load {reference}: {type(error).__name__}: {error}") from None
    return adapter
