"""String formats and patterns, against `jsonschema-rs`."""

import json
import random
import re

import jsonschema_rs
import pytest

import maskwright as mw
from maskwright.cli.sample import sample

FORMATS = [
    *("date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"),
    *("uri", "uri-reference", "iri", "iri-reference", "uri-template", "json-pointer", "regex"),
]
# The valid strings that the manual lists as never generated.
NARROWED = {"date-time": ":60", "time": ":60", "email": "--| <", "hostname": "--", "regex": ""}
SCRAPS = [*'019aTZ:/.-+@%~[]{}()?#\\" \né', "//", "60", "::", "--", "%41", "[::1]", "\ue000"]


def mutate(text, rng):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", *SCRAPS]) + text[at + rng.randint(0, 2) :]


def check(assertion, compiler, narrowed=None, count=150):
    """Generated strings are valid, and their neighbours are taken if and only if they are."""
    schemas = [{"type": "string", **assertion}, {"type": "string", "not": assertion}]
    is_valid = jsonschema_rs.Draft202012Validator(schemas[0], validate_formats=True).is_valid
    compiled = compiler.compile(mw.Grammar.json_schema(schemas[0]))
    # Every string may be a regex, so none is generated as its opposite.
    opposite = None if narrowed == "" else compiler.compile(mw.Grammar.json_schema(schemas[1]))

    def takes(compiled, text):
        spelled = json.dumps(text).encode()
        return compiled.matcher().validate_bytes(spelled) == len(spelled)

    rng = random.Random(0)
    for _ in range(count):
        text = json.loads(sample(compiled, rng, max_bytes=400))
        assert is_valid(text), text
        for _ in range(20):
            near = mutate(mutate(text, rng) if rng.random() < 0.5 else text, rng)
            verdicts = takes(compiled, near), opposite is not None and takes(opposite, near)
            may_be_lost = narrowed is not None and re.search(narrowed, near) and not any(verdicts)
            assert may_be_lost or verdicts == (is_valid(near), not is_valid(near)), near


@pytest.mark.parametrize("name", FORMATS)
def test_format(name, byte_compiler):
    check({"format": name}, byte_compiler, NARROWED.get(name))


@pytest.mark.parametrize(
    ("pattern", "narrowed"),
    [
        (r"^\s?\S+.\W$", None),
        (r"^(?i:[a-z]\w\W)$", None),
        (r"^((?!--).){2,9}(?<![.\d])$", None),
        (r"(^|/)\p{Lu}+($|/)", None),
        (r"\b\d\B", "[^\0-\x7f]"),
        (r"(?m)^a$", "[\r\u2028\u2029]"),
    ],
)
def test_pattern(pattern, narrowed, byte_compiler):
    check({"pattern": pattern}, byte_compiler, narrowed, count=40)
