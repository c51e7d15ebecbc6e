"""What several test files share."""

from pathlib import Path

import maskwright as mw

ROOT = Path(__file__).parents[2]
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
STOP = 256

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "pets": {"type": "array", "items": {"enum": ["cat", "dog"]}, "maxItems": 2},
    },
    "required": ["name", "age", "pets"],
    "additionalProperties": False,
}
PERSON_TEXT = '{"name": "Zoë Smith", "age": 36, "pets": ["cat", "dog"]}'


def byte_vocabulary():
    """Each byte is its own token, and STOP follows them."""
    tokens = [bytes([byte]) for byte in range(256)]
    return mw.Vocabulary.from_bytes(tokens, special_tokens={"</s>": STOP}, stop_tokens=[STOP])


def mask_of(matcher):
    bitmask = mw.allocate_bitmask(1, matcher.vocabulary.size)
    matcher.fill_bitmask(bitmask)
    return bitmask[0]


def allowed(matcher):
    return mw.allowed_tokens(mask_of(matcher))


def matches(grammar, text):
    matcher = mw.Compiler(byte_vocabulary()).compile(grammar).matcher()
    return all(map(matcher.accept, text.encode())) and matcher.can_stop


def matchers_along(compiler, tokenizer, schema=PERSON, text=PERSON_TEXT):
    """A matcher for each place between the tokens of `text`."""
    matchers = [compiler.compile(mw.Grammar.json_schema(schema)).matcher()]
    for token in tokenizer.encode(text, add_special_tokens=False):
        matchers.append(matchers[-1].fork())
        assert matchers[-1].accept(token)
    return matchers
