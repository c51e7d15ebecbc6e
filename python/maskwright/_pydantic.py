"""Pydantic's JSON Schema, tightened to what Pydantic validates.

Pydantic's own schema says that any string is a `Decimal` and any key an `int`. What cannot be
expressed is listed in docs/generate.md.
"""

import datetime
import math
import zoneinfo
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from maskwright import _pydantic_patterns as patterns

Schema = dict[str, Any]

_KEYWORDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
# Pydantic reads a JSON number as a double, which keeps this many digits.
_DOUBLE_DIGITS = 15


class TightSchema(GenerateJsonSchema):
    """Generates schemas whose values `validate_json` takes."""

    def generate_inner(self, schema: Any) -> Schema:
        generated = super().generate_inner(schema)
        # A bound that follows a validator keeps Pydantic's name for it.
        for name, keyword in _KEYWORDS.items():
            if isinstance(generated.get(name), (int, float)):
                generated[keyword] = generated.pop(name)
        # Annotations set some formats only after the methods below have run.
        for choice in [generated, *generated.get("anyOf", [])]:
            _narrow_format(choice)
        return generated

    def str_schema(self, schema: Any) -> Schema:
        config = self._config
        settings = {
            "min_length": config.str_min_length or None,
            "max_length": config.str_max_length,
            "strip_whitespace": config.str_strip_whitespace,
        }
        schema = {name: value for name, value in settings.items() if value is not None} | schema
        generated = super().str_schema(schema)
        if schema.get("strip_whitespace") and ("min_length" in schema or "pattern" in schema):
            _narrow(generated, patterns.STRIPPED)
        return generated

    def bytes_schema(self, schema: Any) -> Schema:
        generated = super().bytes_schema(schema)
        # Pydantic counts bytes, and a schema counts characters.
        return _narrow(generated, patterns.ASCII) if "max_length" in schema else generated

    def complex_schema(self, schema: Any) -> Schema:
        return _narrow(super().complex_schema(schema), patterns.COMPLEX)

    def decimal_schema(self, schema: Any) -> Schema:
        bounds = {
            keyword: Decimal(str(schema[name]))
            for name, keyword in _KEYWORDS.items()
            if name in schema
        }
        shapes = _decimal_shapes(schema.get("max_digits"), schema.get("decimal_places"))
        number: Schema = {"type": "number", **bounds}
        limits = [] if shapes == [(None, None)] else [{"anyOf": [_fitting(*s) for s in shapes]}]
        if step := bounds.get("multipleOf"):
            places = max(0, -int(step.as_tuple().exponent))
            limits.append(_fitting(max(_DOUBLE_DIGITS - places, 0), None))
        if limits:
            number["allOf"] = limits
        if [whole for whole, _ in shapes] == [0]:
            number["not"] = {"const": 0}  # Pydantic counts its digit as a whole one.
        if bounds:
            return number
        return {"anyOf": [number, {"type": "string", "pattern": patterns.decimal(shapes)}]}

    def date_schema(self, schema: Any) -> Schema:
        generated = super().date_schema(schema)
        bounds = dict(schema)
        if "now_op" in schema:
            bounds["lt" if schema["now_op"] == "past" else "gt"] = datetime.date.today()
        for name, days in (("ge", 0), ("gt", 1), ("le", 0), ("lt", -1)):
            if name in bounds:
                day = str(bounds[name] + datetime.timedelta(days))[:10]
                _narrow(generated, "^" + patterns.beyond(day, upwards=name in ("ge", "gt")))
        return generated

    def datetime_schema(self, schema: Any) -> Schema:
        if schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": patterns.NAIVE_DATETIME}
        return super().datetime_schema(schema)

    def uuid_schema(self, schema: Any) -> Schema:
        generated = super().uuid_schema(schema)
        return (
            _narrow(generated, patterns.uuid(schema["version"]))
            if "version" in schema
            else generated
        )

    def url_schema(self, schema: Any) -> Schema:
        pattern = patterns.url(schema.get("allowed_schemes"), schema.get("host_required", False))
        return _narrow(super().url_schema(schema), pattern)

    def multi_host_url_schema(self, schema: Any) -> Schema:
        return _narrow(self.url_schema(schema), patterns.ONE_HOST)

    def set_schema(self, schema: Any) -> Schema:
        generated = super().set_schema(schema)
        if not generated.get("items"):
            generated["items"] = {"type": ["string", "number", "boolean", "null"]}  # Hashable.
        return generated

    def frozenset_schema(self, schema: Any) -> Schema:
        return self.set_schema(schema)

    def dict_schema(self, schema: Any) -> Schema:
        others: Any = {name: value for name, value in schema.items() if name != "keys_schema"}
        generated = super().dict_schema(others)
        if "keys_schema" in schema:
            names = self._as_key(self.generate_inner(schema["keys_schema"]))
            if names not in ({}, {"type": "string"}):
                generated["propertyNames"] = names
        return generated

    frozendict_schema = ordered_dict_schema = counter_schema = dict_schema

    def tagged_union_schema(self, schema: Any) -> Schema:
        generated = super().tagged_union_schema(schema)
        generated["anyOf"] = generated.pop("oneOf")
        # Pydantic needs the tag even where its field has a default.
        if "discriminator" in generated:
            generated["required"] = [generated["discriminator"]["propertyName"]]
        return generated

    def _as_key(self, value: Schema, is_enum: bool = False) -> Schema | bool:
        """The object keys that Pydantic converts to a `value`."""
        if "$ref" in value:
            try:
                return self._as_key(self.resolve_ref_schema(value), is_enum=True)
            except (KeyError, RuntimeError):
                return False  # A model that is still being described, which no key can be.
        kind = value.get("type")
        if "enum" in value or "const" in value:
            members = value["enum"] if "enum" in value else [value["const"]]
            converts = kind == "string" or (is_enum and kind in ("integer", "number"))
            return {"enum": [str(each) for each in members if converts or isinstance(each, str)]}
        if kind is None and "anyOf" in value:
            return {"anyOf": [self._as_key(choice) for choice in value["anyOf"]]}
        if kind in ("integer", "number"):
            return _number_key(value)
        if kind == "boolean":
            return {"enum": ["true", "false"]}
        return value if kind in ("string", None) else False


def _narrow(schema: Schema, pattern: str) -> Schema:
    """Adds a pattern beside those that the schema has."""
    is_first = schema.setdefault("pattern", pattern) == pattern
    if not is_first and {"pattern": pattern} not in schema.setdefault("allOf", []):
        schema["allOf"].append({"pattern": pattern})
    return schema


def _narrow_format(schema: Schema) -> None:
    match schema.get("format"):
        case "ipvanyaddress":
            schema["anyOf"] = [{"format": "ipv4"}, {"format": "ipv6"}]
        case "zoneinfo":
            schema["enum"] = sorted(zoneinfo.available_timezones())
        case str(name) if name in patterns.BY_FORMAT:
            _narrow(schema, patterns.BY_FORMAT[name])


def _decimal_shapes(digits: int | None, places: int | None) -> list[patterns.Shape]:
    if digits is None:
        return [(None, places)]
    if places is None:
        return [(digits - places, places) for places in range(digits + 1)]
    return [(max(digits - places, 0), min(places, digits))]


def _fitting(whole: int | None, places: int | None) -> Schema:
    """The numbers with at most so many digits before the point, and after it."""
    schema: Schema = {}
    if whole is not None:
        schema |= {"exclusiveMinimum": -(10**whole), "exclusiveMaximum": 10**whole}
    if places is not None:
        schema["multipleOf"] = Decimal(10) ** -places
    return schema


def _number_key(number: Mapping[str, Any]) -> Schema:
    """Keys that spell a number in its bounds: a whole one, if there are bounds."""
    if number["type"] == "number" and not number.keys() & _KEYWORDS.values():
        return {"pattern": patterns.decimal([(None, None)])}
    key = {"pattern": patterns.INTEGER}
    if "minimum" in number:
        _narrow(key, patterns.at_least(math.ceil(number["minimum"])))
    if "exclusiveMinimum" in number:
        _narrow(key, patterns.at_least(math.floor(number["exclusiveMinimum"]) + 1))
    if "maximum" in number:
        _narrow(key, patterns.at_most(math.floor(number["maximum"])))
    if "exclusiveMaximum" in number:
        _narrow(key, patterns.at_most(math.ceil(number["exclusiveMaximum"]) - 1))
    return key
