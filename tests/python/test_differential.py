"""Whole masks against XGrammar's and llguidance's, along random walks.

The grammars are written so that the engines' languages are meant to be equal. Where a mask
differs all the same, the engine that allows the token finishes an output from it, and an
independent validator judges that output: ours must be valid, and a peer's must be invalid or be
spelt in a way that we leave out on purpose.
"""

import json
import random
import re

import jsonschema_rs
import llguidance
import llguidance.hf
import llguidance.numpy
import numpy as np
import pytest
import xgrammar
from transformers import AutoTokenizer

import maskwright as mw
from support import PERSON, mask_of

WALKS, STEPS, JUDGED_PER_MASK = 4, 40, 3

REGEXES = [
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
    r"(yes|no|maybe)(, (yes|no))*\.",
    r"[a-z]+@[a-z]+\.(com|org)",
    r"[A-Z][a-z]{2,8}( [A-Z][a-z]{2,8}){0,2}",
    r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?",
    r'"[^"\n]{0,12}"',
    r"[α-ω]{2,5}|[一-龥]+。",
    r"[0-9]+0 kg",
]


def record(**properties):
    required = list(properties)
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": required}


SCHEMAS = [
    PERSON,
    record(id={"type": "integer", "minimum": -15, "maximum": 2048}, ok={"type": "boolean"}),
    record(title={"type": "string"}, tags={"type": "array", "items": {"type": "string"}}),
    record(code={"type": "string", "pattern": "^[A-Z]{2}-[0-9]{3}$"}, kind={"const": "part"}),
    record(
        value={"anyOf": [{"type": "null"}, {"enum": ["low", "lower", 3]}, record(x={"const": 1})]}
    ),
    {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 4},
    {"type": "string", "minLength": 3, "maxLength": 9},
    record(next={"anyOf": [{"type": "null"}, {"$ref": "#"}]}),
]


class Maskwright:
    def __init__(self, tokenizer):
        self.compiler = mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))

    def start(self, case):
        if isinstance(case, str):
            return self.compiler.compile(mw.Grammar.regex(case)).matcher()
        return self.compiler.compile(mw.Grammar.json_schema(case, whitespace="spaced")).matcher()

    mask = staticmethod(mask_of)
    accept = staticmethod(mw.Matcher.accept)
    fork = staticmethod(mw.Matcher.fork)


class XGrammar:
    def __init__(self, tokenizer):
        self.size = len(tokenizer)
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=self.size)
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)

    def start(self, case):
        if isinstance(case, str):
            return xgrammar.GrammarMatcher(self.compiler.compile_regex(case))
        compiled = self.compiler.compile_json_schema(json.dumps(case), any_whitespace=False)
        return xgrammar.GrammarMatcher(compiled)

    def mask(self, matcher):
        bitmask = xgrammar.allocate_token_bitmask(1, self.size)
        matcher.fill_next_token_bitmask(bitmask)
        bitmask[0, -1] &= (1 << self.size % 32) - 1  # It may set bits past the last token.
        return bitmask.numpy()[0]

    accept = staticmethod(xgrammar.GrammarMatcher.accept_token)
    fork = staticmethod(xgrammar.GrammarMatcher.fork)


class Llguidance:
    def __init__(self, tokenizer):
        self.size, self.tokenizer = len(tokenizer), llguidance.hf.from_tokenizer(tokenizer)

    def start(self, case):
        spaced = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        if isinstance(case, str):
            rule = llguidance.regex_to_lark(case, "").join("//")
        else:
            rule = "%json " + json.dumps(case | {"x-guidance": spaced})
        # Left to itself, it allows only the usual tokenization of forced text.
        grammar = f'%llguidance {{"no_forcing": true}}\nstart: {rule}'
        return llguidance.LLMatcher(self.tokenizer, grammar)

    def mask(self, matcher):
        assert not matcher.is_error(), matcher.get_error()
        bitmask = llguidance.numpy.allocate_token_bitmask(1, self.size)
        llguidance.numpy.fill_next_token_bitmask(matcher, bitmask)
        return bitmask[0]

    accept = staticmethod(llguidance.LLMatcher.consume_token)
    fork = staticmethod(llguidance.LLMatcher.deep_copy)


@pytest.fixture(scope="module")
def gpt2():
    """It can write every byte, so no engine has dead ends to prune."""
    return AutoTokenizer.from_pretrained("openai-community/gpt2")


@pytest.fixture(scope="module")
def ours(gpt2):
    return Maskwright(gpt2)


@pytest.fixture(scope="module", params=[XGrammar, Llguidance])
def peer(request, gpt2):
    return request.param(gpt2)


def finished(engine, matcher, token, vocabulary, rng):
    """The bytes of `token` and of some way to finish from it, or None if none turns up."""
    matcher, text = engine.fork(matcher), b""
    (stop,) = vocabulary.stop_tokens
    for _ in range(300):
        assert engine.accept(matcher, token)
        if token == stop:
            return text
        text += vocabulary.token_bytes(token)
        # GPT-2's first 256 tokens are the single bytes.
        mask = engine.mask(matcher)
        singles = mw.allowed_tokens(mask[:8])
        closers = [each for each in singles if vocabulary.token_bytes(each) in b'"]}n,.@']
        if mask[stop // 32] >> stop % 32 & 1:
            token = stop
        elif singles:
            token = rng.choice(closers or singles)
        else:
            break
    return None


def is_valid(case, output):
    try:
        if isinstance(case, str):
            return bool(re.fullmatch(case, output.decode()))
        return jsonschema_rs.is_valid(case, json.loads(output.decode()))
    except (ValueError, UnicodeError):
        return False


def is_narrowed(case, output):
    """Whether a valid output has a spelling that the manual lists as left out."""
    if isinstance(case, str):
        return False
    unpaired_surrogate = re.search(
        "[\ud800-\udfff]", json.dumps(json.loads(output), ensure_ascii=False)
    )
    numbers = []
    json.loads(output, parse_float=numbers.append, parse_int=numbers.append)
    too_large = any(len(number) > 40 or re.search(r"[eE][+-]?\d{3}", number) for number in numbers)
    return bool(unpaired_surrogate or too_large)


@pytest.mark.parametrize("case", REGEXES + SCHEMAS, ids=lambda case: str(case)[-40:])
def test_whole_masks(ours, peer, case):
    vocabulary, rng = ours.compiler.vocabulary, random.Random(0)
    masks = equal_masks = 0
    for _ in range(WALKS):
        our_matcher, their_matcher = ours.start(case), peer.start(case)
        while our_matcher.token_count < STEPS and not our_matcher.is_stopped:
            our_mask, their_mask = ours.mask(our_matcher), peer.mask(their_matcher)
            masks += 1
            equal_masks += np.array_equal(our_mask, their_mask)
            so_far = our_matcher.output

            only_ours = mw.allowed_tokens(our_mask & ~their_mask)
            for token in rng.sample(only_ours, min(len(only_ours), JUDGED_PER_MASK)):
                rest = finished(ours, our_matcher, token, vocabulary, rng)
                assert rest is not None, (so_far, token)
                assert is_valid(case, so_far + rest), so_far + rest

            only_theirs = mw.allowed_tokens(their_mask & ~our_mask)
            for token in rng.sample(only_theirs, min(len(only_theirs), JUDGED_PER_MASK)):
                rest = finished(peer, their_matcher, token, vocabulary, rng)
                if rest is not None and is_valid(case, so_far + rest):
                    assert is_narrowed(case, so_far + rest), so_far + rest

            shared = mw.allowed_tokens(our_mask & their_mask)
            if not shared:
                break
            quotes = [token for token in shared[:2000] if b'"' in vocabulary.token_bytes(token)]
            token = rng.choice(quotes if quotes and rng.random() < 0.3 else shared)
            assert ours.accept(our_matcher, token)
            assert peer.accept(their_matcher, token)
    if isinstance(case, str):
        assert equal_masks == masks
    else:
        assert equal_masks > masks / 3
