"""The Lark grammars that mistral-common writes for its tool calls."""

import base64
import json

import pytest
from mistral_common.guidance.grammar_factory import GrammarFactory
from mistral_common.protocol.instruct.tool_calls import Function, Tool, ToolChoiceEnum
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

import maskwright as mw

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    Tool(function=Function(name=name, parameters=CITY, strict=True)) for name in ("weather", "map")
]
CALL = ["[TOOL_CALLS]", "weather", "[ARGS]", '{"city": "Oslo"}']
BAD_CALLS = [[*CALL[:3], '{"city": 1}'], ["[TOOL_CALLS]", "time", *CALL[2:]], CALL[:3]]

# A tokenizer's version and its extra tokens choose the template, and so how the model thinks.
MODELS = {
    "base": ("v11", [], []),
    "think": ("v13", ["[THINK]", "[/THINK]"], ["[THINK]", "Hm.", "[/THINK]"]),
}


class Model:
    """A tekken tokenizer with one token for each byte."""

    def __init__(self, folder, version, think_tokens, thought):
        names = [token["token_str"] for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
        names += ["[ARGS]", "[CALL_ID]", *think_tokens]
        specials = [
            {"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(names)
        ]
        tokens = [
            {
                "rank": byte,
                "token_bytes": base64.b64encode(bytes([byte])).decode(),
                "token_str": None,
            }
            for byte in range(256)
        ]
        config = {
            "pattern": r"[\s\S]",
            "num_vocab_tokens": 256,
            "default_vocab_size": 256 + len(names),
            "default_num_special_tokens": len(names),
            "version": version,
        }
        path = folder / "tekken.json"
        path.write_text(json.dumps({"config": config, "vocab": tokens, "special_tokens": specials}))
        self.factory = GrammarFactory(MistralTokenizer.from_file(path))
        self.compiler = mw.Compiler(mw.Vocabulary.from_mistral(path))
        self.names, self.thought = names, thought

    def compile(self, mode, tools=TOOLS, schema=None, parallel=True):
        template = self.factory.select_jinja_template()
        text = self.factory.get_lark_from_jinja(
            template, ToolChoiceEnum(mode), tools, schema, parallel, False, False
        )
        return self.compiler.compile(mw.Grammar.lark(text))

    def accepts(self, compiled, pieces):
        tokens = []
        for piece in pieces:
            if piece in self.names:
                tokens.append(self.names.index(piece))
            else:
                tokens += [len(self.names) + byte for byte in piece.encode()]
        matcher = compiled.matcher()
        return all(map(matcher.accept, tokens)) and matcher.can_stop


@pytest.fixture(scope="module", params=MODELS)
def model(request, tmp_path_factory):
    return Model(tmp_path_factory.mktemp("tekken"), *MODELS[request.param])


@pytest.mark.parametrize("parallel", [True, False])
@pytest.mark.parametrize("mode", ["auto", "required", "none"])
def test_tool_choice(model, mode, parallel):
    compiled = model.compile(mode, parallel=parallel)
    assert model.accepts(compiled, [*model.thought, "Hello"]) == (mode != "required")
    assert model.accepts(compiled, [*model.thought, *CALL]) == (mode != "none")
    assert model.accepts(compiled, CALL * 2) == (mode != "none" and parallel)
    assert not any(model.accepts(compiled, call) for call in BAD_CALLS)


def test_tools_that_are_not_strict_take_any_object(model):
    compiled = model.compile("required", [Tool(function=Function(name="map", parameters=CITY))])
    assert model.accepts(compiled, [*CALL[:3], '{"x": [1]}'])
    assert not model.accepts(compiled, [*CALL[:3], "[1]"])


def test_a_schema_beside_tools(model):
    compiled = model.compile("auto", schema=CITY)
    assert model.accepts(compiled, [' {"city": "Oslo"}'])
    assert model.accepts(compiled, CALL)
    assert not model.accepts(compiled, ["{}"])
