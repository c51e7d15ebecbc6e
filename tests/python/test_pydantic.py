"""What a Pydantic type's grammar generates, Pydantic takes."""

import datetime
import enum
import ipaddress
import json
import random
import re
import uuid
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

import pydantic as p
import pytest

import maskwright as mw
from maskwright import _pydantic_patterns as patterns
from maskwright.cli.sample import sample
from support import matches


class Cat(p.BaseModel):
    kind: Literal["cat"] = "cat"
    lives: p.conint(ge=1, le=9) = 9


class Dog(p.BaseModel):
    kind: Literal["dog"] = "dog"
    tricks: set[str] = set()


class Tree(p.BaseModel):
    label: p.constr(max_length=3) = p.Field(alias="Label")
    children: list["Tree"] = p.Field(max_length=2)


class Trimmed(p.BaseModel, str_strip_whitespace=True, str_min_length=2, str_max_length=3):
    text: str


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 20


def decimal(**constraints):
    return Annotated[Decimal, p.Field(**constraints)]


# A type, values that must be possible, and values that Pydantic refuses.
CASES = [
    (Annotated[Cat | Dog, p.Field(discriminator="kind")], [{"kind": "dog"}], [{"lives": 1}]),
    (Tree, [{"Label": "a", "children": [{"Label": "", "children": []}]}], [{"label": "a"}]),
    (Trimmed, [{"text": "a b"}], [{"text": " a"}, {"text": "abcd"}]),
    (tuple[int, bool, None], [[1, True, None]], [[1, True]]),
    (p.conset(Level, min_length=2), [[20, 1]], [[1, 1]]),
    (frozenset[Any], [[1, "a"]], [[[1]]]),
    (Annotated[int, p.AfterValidator(abs), p.Field(gt=3)], [4], [3]),
    (Decimal, [1.5, "-0.10"], ["abc"]),
    (decimal(max_digits=4, decimal_places=2), [-99.99, "12.5"], [100, 0.001, "1.234", "123"]),
    (decimal(max_digits=3), [999, 0.001, "12.5"], [1000, 12.25, "0.0001"]),
    (decimal(max_digits=2, decimal_places=2), [0.05, "0.5"], [0, "0", 1]),
    (decimal(gt=Decimal("0.1"), le=5, decimal_places=1), [0.2, 5], [0.1, "9", 0.25]),
    (decimal(multiple_of=Decimal("0.05")), [1.15], [1.16, 1e40]),
    (dict[int, bool], [{"-12": True}], [{"a": True}]),
    (dict[p.conint(gt=-3, le=120), int], [{"-2": 1, "120": 1}], [{"-3": 1}, {"121": 1}]),
    (dict[float | bool, int], [{"1.5": 1, "true": 1}], [{"x": 1}]),
    (dict[Level | None, int], [{"20": 1}], [{"2": 1}, {"null": 1}]),
    (dict[Literal["a", 1], int], [{"a": 1}], [{"1": 1}]),
    (dict[p.constr(pattern="^a"), int], [{"ab": 1}], [{"b": 1}]),
    (dict[datetime.date, int], [{"2024-02-29": 1}], [{"0000-01-01": 1}]),
    (dict[tuple[int, int], int], [{}], [{"1": 1}]),
    (uuid.UUID, [str(uuid.UUID(int=0))], ["a"]),
    (p.UUID4, [str(uuid.UUID(int=0, version=4))], [str(uuid.UUID(int=0, version=1))]),
    (p.HttpUrl, ["https://a-b.org:65535/c?d#e", "http://1.2.3.4"], ["ftp://a", "http://a.1"]),
    (p.AnyUrl, ["urn:a:b", "file:///a", "x://u@h"], ["http://", "http://a:65536"]),
    (p.FileUrl, ["file:///a"], ["http://a"]),
    (p.PostgresDsn, ["postgresql+asyncpg://u:p@db:5432/app"], ["mysql://db"]),
    (datetime.date, ["0001-01-01"], ["0000-01-01"]),
    (p.condate(gt=datetime.date(2019, 12, 31)), ["2020-01-01"], ["2019-12-31"]),
    (p.PastDate, ["2000-01-01"], ["9999-01-01"]),
    (datetime.time, ["23:59:59Z"], ["23:59:60Z"]),
    (datetime.datetime, ["2016-12-31T23:59:59+01:00"], ["2016-12-31T23:59:60Z"]),
    (p.NaiveDatetime, ["2000-02-29T12:00:00"], ["2000-01-01T12:00:00Z", "1900-02-29T12:00:00"]),
    (datetime.timedelta, ["P1DT2H", "PT31536000S"], ["P9999999Y"]),
    (p.conbytes(max_length=2), ["ab"], ["éa"]),
    (p.Base64Bytes, ["YQ=="], ["Y"]),
    (p.IPvAnyAddress, ["::1", "1.2.3.4"], ["a"]),
    (ipaddress.IPv4Interface, ["1.2.3.4/24"], ["1.2.3.4/33"]),
    (zoneinfo.ZoneInfo, ["UTC"], ["Nowhere"]),
    (Fraction, ["-1/3"], ["1/0"]),
    (complex, ["1+2j"], ["a"]),
    (re.Pattern, ["a+"], ["("]),
]


@pytest.mark.filterwarnings("ignore:Possible .* at position")
@pytest.mark.parametrize(("kind", "possible", "refused"), CASES, ids=range(len(CASES)))
def test_type(kind, possible, refused, byte_compiler):
    adapter, grammar = p.TypeAdapter(kind), mw.Grammar.json_schema(kind)
    for text in map(json.dumps, possible):
        adapter.validate_json(text)
        assert matches(grammar, text), text
    for text in map(json.dumps, refused):
        with pytest.raises(p.ValidationError):
            adapter.validate_json(text)
        assert not matches(grammar, text), text
    compiled, rng = byte_compiler.compile(grammar), random.Random(0)
    for _ in range(60):
        adapter.validate_json(sample(compiled, rng, max_bytes=300))


@pytest.mark.parametrize("bound", [-1000, -109, -10, -1, 0, 1, 9, 10, 99, 190, 1000])
def test_integer_bounds(bound):
    at_least, at_most = re.compile(patterns.at_least(bound)), re.compile(patterns.at_most(bound))
    for number in range(-1200, 1200):
        assert bool(at_least.search(str(number))) == (number >= bound)
        assert bool(at_most.search(str(number))) == (number <= bound)
