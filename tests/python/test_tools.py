"""Tool lists, reasoning and special tokens, with real tokenizers."""

import json
import pickle
from importlib.resources import files

import pytest
from mistral_common.protocol.instruct.messages import AssistantMessage
from mistral_common.protocol.instruct.tool_calls import FunctionCall, ToolCall
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

import maskwright as mw
from support import PERSON, PERSON_TEXT, allowed, matches

TOOLS = [
    {"type": "function", "function": {"name": "add_person", "parameters": PERSON}},
    {"type": "function", "function": {"name": "now"}},
]
CALL = f'<tool_call>\n{{"name": "add_person", "arguments": {PERSON_TEXT}}}\n</tool_call>'
NOW = '<tool_call>\n{"name": "now", "arguments": {}}\n</tool_call>'


def tag(begin, content, end):
    return {"type": "tag", "begin": begin, "content": content, "end": end}


def schema(json_schema):
    return {"type": "json_schema", "json_schema": json_schema}


def structural_tag(format):
    return mw.Grammar.structural_tag({"type": "structural_tag", "format": format})


def follow(matcher, tokens):
    for token in tokens:
        assert token in allowed(matcher)
        assert matcher.accept(token)
    return matcher


@pytest.mark.parametrize(
    ("options", "valid", "invalid"),
    [
        ({}, ["Hello", f"So:\n{CALL}\n{NOW}"], ["<tool_call>\n{}"]),
        ({"tool_choice": "none"}, ["Hello"], [NOW]),
        ({"tool_choice": "required"}, [NOW, f"{CALL}\n{NOW}"], ["Hello", ""]),
        ({"tool_choice": "required", "parallel": False}, [CALL], [f"{CALL}\n{NOW}"]),
        ({"tool_choice": {"type": "function", "function": {"name": "now"}}}, [NOW], [CALL]),
        ({"tool_choice": {"type": "function", "name": "add_person"}}, [CALL], [NOW]),
        ({"format": "llama"}, ['{"name": "now", "parameters": {}}'], ['{"name": "later"']),
        ({"format": "qwen", "whitespace": "compact"}, [NOW], [CALL]),
    ],
)
def test_options(options, valid, invalid):
    for tools in (TOOLS, json.dumps(TOOLS)):
        grammar = pickle.loads(pickle.dumps(mw.Grammar.tools(tools, **options)))
        assert [text for text in valid + invalid if matches(grammar, text)] == valid


def test_bad_options():
    with pytest.raises(ValueError, match=r"format: .*`chatml`.*`hermes`"):
        mw.Grammar.tools(TOOLS, format="chatml")
    with pytest.raises(ValueError, match=r"tool_choice must be .* not 'now'"):
        mw.Grammar.tools(TOOLS, tool_choice="now")


def test_error_names_the_tool():
    broken = {"name": "broken", "parameters": {"properties": {"a": {"minimum": "x"}}}}
    with pytest.raises(mw.GrammarError, match="in the tool `broken`") as caught:
        mw.Grammar.tools([*TOOLS, {"type": "function", "function": broken}])
    assert caught.value.pointer == "/2/function/parameters/properties/a/minimum"


def test_reasoning_ends_with_a_special_token(compiler, tokenizer):
    grammar = mw.Grammar.json_schema(PERSON).after_reasoning("<|im_start|>answer\n")
    grammar = pickle.loads(pickle.dumps(grammar))
    tokens = tokenizer.encode(f"Let me see.<|im_start|>answer\n{PERSON_TEXT}")
    assert tokenizer.convert_tokens_to_ids("<|im_start|>") in tokens
    assert follow(compiler.compile(grammar).matcher(), tokens).can_stop


def test_smollm2_special_tokens(compiler, tokenizer):
    start, name, other = tokenizer.convert_tokens_to_ids(
        ["<reponame>", "<issue_start>", "<file_sep>"]
    )
    call = tag("<reponame>say<issue_start>", schema({"type": "string"}), "<|im_end|>")
    compiled = compiler.compile(
        structural_tag({"type": "triggered_tags", "triggers": ["<reponame>"], "tags": [call]})
    )
    specials = set(compiler.vocabulary.special_tokens.values())
    matcher = follow(compiled.matcher(), tokenizer.encode("Free text"))
    assert specials & set(allowed(matcher)) == {start, tokenizer.eos_token_id}
    follow(matcher, [start, *tokenizer.encode("say")])
    assert not matcher.validate([other])
    follow(matcher, [name, *tokenizer.encode('"inside')])
    assert not specials & set(allowed(matcher))
    assert follow(matcher, [*tokenizer.encode('"'), tokenizer.eos_token_id]).is_stopped

    spelled = tokenizer.encode('<reponame>say<issue_start>"a"<|im_end|>', split_special_tokens=True)
    assert not specials & set(spelled)
    assert follow(compiled.matcher(), spelled).can_stop


def test_tekken_takes_what_mistral_encodes():
    mistral = MistralTokenizer.from_file(str(files("mistral_common") / "data/tekken_240911.json"))
    function = FunctionCall(name="add_person", arguments=PERSON_TEXT)
    message = AssistantMessage(tool_calls=[ToolCall(id="a1b2c3d4e", function=function)])
    tokens = mistral.instruct_tokenizer.encode_assistant_message(message, False)
    begin = '[TOOL_CALLS][{"name": "add_person", "arguments": '
    calls = {
        "type": "triggered_tags",
        "triggers": ["[TOOL_CALLS]"],
        "tags": [tag(begin, schema(PERSON), ', "id": "a1b2c3d4e"}]')],
    }
    vocabulary = mw.Vocabulary.from_mistral(mistral)
    assert vocabulary.special_name(tokens[0]) == "[TOOL_CALLS]"
    compiler = mw.Compiler(vocabulary)
    assert follow(compiler.compile(structural_tag(calls)).matcher(), tokens).is_stopped

    matcher = compiler.compile(mw.Grammar.tools(TOOLS, format="mistral")).matcher()
    follow(matcher, tokens[:1])
    assert {vocabulary.token_bytes(token)[:1] for token in allowed(matcher)} == {b"a", b"n"}
