"""What a generation must produce: its grammar, how the model is told, and how it is read back."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from maskwright._native import Grammar
from maskwright._options import writing_options

_INSTRUCTIONS = {
    "json_schema": "Answer with JSON alone. It must follow this JSON Schema:",
    "regex": "Your whole answer must match this regular expression:",
    "choice": "Answer with exactly one of these strings, without quotes:",
    "gbnf": "Your whole answer must follow this GBNF grammar:",
    "lark": "Your whole answer must follow this Lark grammar:",
}


@dataclass(frozen=True)
class Target:
    grammar: Grammar
    # None where the prompt should say it, as for the tools of a structural tag.
    instruction: str | None
    # Raises `ValueError` for a text that is not valid.
    parse: Callable[[str], Any]
    # Whether `parse` refuses some of the grammar's texts, as a type's validators may.
    can_fail: bool = False

    @property
    def is_json(self) -> bool:
        return self.grammar.kind == "json_schema"


def target_of(output_type: Any, options: Mapping[str, Any]) -> Target:
    if isinstance(output_type, Grammar):
        if options:
            raise TypeError(f"a Grammar has its own options, so it takes no {', '.join(options)}")
        return _of_grammar(output_type)
    if isinstance(output_type, (str, bytes, bool, Mapping)):
        return _of_grammar(Grammar.json_schema(output_type, **writing_options(options)))

    from pydantic import TypeAdapter

    adapter = output_type if isinstance(output_type, TypeAdapter) else TypeAdapter(output_type)
    grammar = Grammar.json_schema(adapter, **writing_options(options))
    # The model is shown Pydantic's own schema, which is shorter than the tightened one.
    schema = json.dumps(adapter.json_schema(), ensure_ascii=False)
    instruction = f"{_INSTRUCTIONS['json_schema']}\n{schema}"
    return Target(grammar, instruction, adapter.validate_json, can_fail=True)


def _of_grammar(grammar: Grammar) -> Target:
    is_json = grammar.kind == "json_schema"
    text = grammar.text.removeprefix("\ufeff")
    if is_json:
        text = json.dumps(json.loads(text), ensure_ascii=False)
    lead = _INSTRUCTIONS.get(grammar.kind)
    return Target(grammar, lead and f"{lead}\n{text}", json.loads if is_json else str)


def describe(error: Exception) -> list[str]:
    """What is wrong with an answer, in lines that a model can act on."""
    list_errors = getattr(error, "errors", None)
    if not callable(list_errors):
        return [str(error) or type(error).__name__]
    return [
        f"{'.'.join(map(str, each['loc'])) or 'the value'}: {each['msg']}" for each in list_errors()
    ]
