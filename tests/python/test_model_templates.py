"""Masks equal XGrammar's along random walks through each of its built-in model templates."""

import codecs
import json
import random
import re

import pytest
import xgrammar
from xgrammar.builtin_structural_tag import get_model_structural_tag

import maskwright as mw
from support import allowed

MODELS = [
    *["llama", "kimi", "kimi_k3", "harmony", "glm_4_7", "gemma_4", "cohere", "exaone", "mimo"],
    *["deepseek_r1", "deepseek_v3_1", "deepseek_v3_2", "deepseek_v4", "deepseek_v4_1"],
    *["qwen_3", "qwen_3_5", "qwen_3_coder", "minimax", "minimax_m3"],
]
TOKEN_MARKER_MODELS = ["glm_4_7", "qwen_3", "qwen_3_5", "qwen_3_coder"]
CHOICES = {
    "auto": "auto",
    "required": "required",
    "named": {"type": "function", "function": {"name": "plan_trip"}},
}


def record(properties, optional=()):
    required = [key for key in properties if key not in optional]
    return {"type": "object", "properties": properties, "required": required}


# Only a last key is optional, since XGrammar never returns to a key that was skipped.
PARAMETERS = {
    "plan": record(
        {
            "city": {"type": "string"},
            "unit": {"enum": ["km", "mi"]},
            "days": {"type": "integer", "minimum": 1, "maximum": 30},
            "rain": {"type": "boolean"},
        },
        optional=["rain"],
    ),
    "plan_trip": record(
        {
            "stops": {"type": "array", "items": {"type": "string"}, "maxItems": 3},
            "party": record({"size": {"type": "integer", "minimum": 1, "maximum": 9}}),
        }
    ),
}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": parameters}}
    for name, parameters in PARAMETERS.items()
]

ARGUMENT_MARKERS = [
    *["</parameter>", "</｜DSML｜parameter>", "</｜DSML｜ parameter>", "</cofl:value>", '<|"|>'],
    *["<|close|>argument<|sep|>", "]<]minimax[>[</", "<arg_key>", "</arg_key>", "<arg_value>"],
    *["</arg_value>", "<parameter=", "<cofl:value", "<tool_call>", "</tool_call>", "<think>"],
    "</think>",
]
FRAGMENTS = [
    *['{"', '":', '": "', '",', '", "', '"}', '"]', '["', "}}", "}\n", ">\n", "\n<", ".</", "></"],
    *["<|", "|>", '">', "é", "｜", "the", " a", "12", "km", "true", "\\n", *ARGUMENT_MARKERS],
]

SPACE = r"[ \t\n\r]"
VALUE_ENDS = r"</parameter>|</｜DSML｜ ?parameter>|</arg_value>|<\|close\|>argument<\|sep\|>"

# Why an engine allows a token that the other does not, by text that ends within that token.
ONLY_XGRAMMAR = {
    "a reader would cut the arguments short in this JSON string": (
        rf'stops\W[^[]*\[.*".*({VALUE_ENDS})'
    ),
    "where a marker gives the type, whitespace is part of a string, and no enum member has any": (
        rf'unit" type="(raw">|string"<\|sep\|>)(km|mi)?{SPACE}'
    ),
}
ONLY_MASKWRIGHT = {
    "whitespace may stand between items, as it may between members": (
        rf"</cofl:value>{SPACE}+<c|<stops>{SPACE}+\]<\]minimax\[>\[</"
    ),
}


def texts_in(value):
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("type", "json_schema")]
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return [value] if isinstance(value, str) and value else []


def tokens_for(tag):
    """Every byte, and then tokens that hold the tag's markers whole, in halves and with more."""
    markers = texts_in(tag)
    halves = [half for text in markers for half in (text[: len(text) // 2], text[len(text) // 2 :])]
    longer = {*markers, *halves, *(f"a{text}" for text in markers), *FRAGMENTS}
    longer = sorted(text.encode() for text in longer if len(text.encode()) > 1)
    return [bytes([byte]) for byte in range(256)] + longer


def decoded(output, is_final):
    """The text so far, or None if it cannot become UTF-8."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(output, is_final)
    except UnicodeDecodeError:
        return None
    return None if re.search(rb"\xed[\xa0-\xbf]", output) else output.decode(errors="ignore")


def is_explained(output, token, is_ours):
    text = decoded(output + token, is_final=not token)
    if text is None:
        return not is_ours  # XGrammar lets free text hold bytes that are not UTF-8.
    reasons = ONLY_MASKWRIGHT if is_ours else ONLY_XGRAMMAR
    within_token = rf"(?=.{{0,{len(token) - 1}}}\Z)"
    return any(re.search(f"({why}){within_token}", text, re.DOTALL) for why in reasons.values())


def compare_along_walks(tag, walks):
    """Returns what each walk wrote."""
    tag = json.loads(tag.model_dump_json())
    tokens = tokens_for(tag)
    stop = len(tokens)
    vocabulary = mw.Vocabulary.from_bytes(tokens, special_tokens={"</s>": stop}, stop_tokens=[stop])
    compiled = mw.Compiler(vocabulary).compile(mw.Grammar.structural_tag(tag))
    info = xgrammar.TokenizerInfo([*tokens, b"</s>"], stop_token_ids=[stop])
    compiler = xgrammar.GrammarCompiler(info, max_threads=1)
    their_compiled = compiler.compile_structural_tag(json.dumps(tag))
    bitmask = xgrammar.allocate_token_bitmask(1, stop + 1)
    tokens.append(b"")
    rng, outputs = random.Random(0), []
    for _ in range(walks):
        ours, theirs, output = compiled.matcher(), xgrammar.GrammarMatcher(their_compiled), b""
        for _ in range(250):
            theirs.fill_next_token_bitmask(bitmask)
            our_mask = set(allowed(ours))
            their_mask = {token for token in mw.allowed_tokens(bitmask.numpy()[0]) if token <= stop}
            for token in our_mask ^ their_mask:
                is_ours = token in our_mask
                if is_ours and theirs.fork().accept_token(token):
                    continue  # XGrammar's mask lacks a token that its own matcher takes.
                assert is_explained(output, tokens[token], is_ours), (
                    f"only {'we' if is_ours else 'they'} allow {tokens[token]} after {output[-90:]}"
                )
            shared = sorted(our_mask & their_mask)
            # Markers move the walk on, and stopping early would show little.
            weights = [
                0.1 if token == stop else min(len(tokens[token]), 9) ** 2 for token in shared
            ]
            (token,) = rng.choices(shared, weights)
            assert ours.accept(token)
            assert theirs.accept_token(token)
            output += tokens[token]
            if token == stop:
                break
        outputs.append(output)
    return outputs


@pytest.mark.parametrize("reasoning", ["enabled", "disabled"])
@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("model", MODELS)
def test_template(model, choice, reasoning):
    tag = get_model_structural_tag(model, TOOLS, CHOICES[choice], reasoning)
    outputs = compare_along_walks(tag, walks=4)
    assert any(b"days" in output or b"size" in output for output in outputs), "no call was reached"


@pytest.mark.parametrize("model", MODELS)
def test_template_options(model):
    options = {"parallel_tool_calls": False, "exclude_special_tokens": False}
    compare_along_walks(get_model_structural_tag(model, TOOLS, "auto", "auto", **options), walks=2)
    compare_along_walks(get_model_structural_tag(model, TOOLS, "none"), walks=1)


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("model", TOKEN_MARKER_MODELS)
def test_markers_as_tokens(model, choice):
    tag = get_model_structural_tag(model, TOOLS, CHOICES[choice], token_markers=True)
    compare_along_walks(tag, walks=3)
