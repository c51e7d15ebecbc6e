"""The cases of `maskwright eval`, each with a judge that is not the engine where there is one."""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from maskwright import Grammar
from maskwright._generate import as_messages
from maskwright._target import target_of
from maskwright.cli import grammars, inputs
from maskwright.cli.texts import Checker


@dataclass(frozen=True)
class Case:
    line: int
    prompt: Any
    # Empty if no value is expected, which null could not say.
    expected: list[Any]
    output_type: Any
    options: dict[str, Any]
    is_json: bool
    # Raises `ValueError` for a text that is not valid.
    validate: Callable[[str], Any]


def parse_strictly(text: str) -> Any:
    def refuse(name: str) -> NoReturn:
        raise ValueError(f"{name} is not JSON")

    return json.loads(text, parse_constant=refuse)


def read_cases(args: argparse.Namespace) -> list[Case]:
    shared = grammars.load_output_type(args) if args.grammar else None
    numbered = enumerate(inputs.read(args.cases).split("\n"), start=1)
    cases = []
    for number, line in [each for each in numbered if each[1].strip()][: args.limit]:
        try:
            fields = _fields(line)
            source = (
                (fields["schema"], grammars.json_options(args)) if "schema" in fields else shared
            )
            if not source:
                raise ValueError('it has no "schema", and --grammar is not given')
            expected = [fields["expected"]] if "expected" in fields else []
            prompt, is_json = as_messages(fields["prompt"]), target_of(*source).is_json
            cases.append(Case(number, prompt, expected, *source, is_json, _validator(*source)))
        except ValueError as error:
            raise ValueError(f"{inputs.name_of(args.cases)}, line {number}: {error}") from None
    if not cases:
        raise ValueError(f"{inputs.name_of(args.cases)} holds no cases")
    return cases


def _fields(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at column {error.colno}: {error.msg}") from None
    if not isinstance(fields, dict) or "prompt" not in fields:
        raise ValueError('expected an object with a "prompt"')
    if not isinstance(fields.get("schema", True), (dict, bool, str)):
        raise ValueError('"schema" is not a JSON Schema')
    return fields


def _validator(output_type: Any, options: dict[str, Any]) -> Callable[[str], Any]:
    target = target_of(output_type, options)
    if not target.is_json:
        return _grammar_validator(target.grammar)
    return target.parse if target.can_fail else _schema_validator(json.loads(target.grammar.text))


def _schema_validator(schema: Any) -> Callable[[str], Any]:
    import jsonschema_rs

    def never_fetch(uri: str) -> NoReturn:
        raise KeyError(uri)

    try:
        validator = jsonschema_rs.validator_for(
            schema, validate_formats=True, retriever=never_fetch
        )
    except jsonschema_rs.ValidationError as error:
        raise ValueError(f"jsonschema-rs cannot judge this schema: {error.message}") from None

    def validate(text: str) -> Any:
        value = parse_strictly(text)
        if error := next(validator.iter_errors(value), None):
            place = ".".join(map(str, error.instance_path)) or "the value"
            raise ValueError(f"{place}: {error.message}")
        return value

    return validate


def _grammar_validator(grammar: Grammar) -> Callable[[str], str]:
    checker = Checker(grammar)

    def validate(text: str) -> str:
        if fault := checker.fault(text):
            raise ValueError(str(fault))
        return text

    return validate
