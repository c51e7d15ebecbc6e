"""What only SGLang has: its reasoning wrapper, and trees of drafts."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import pytest
from servers import (
    CITY,
    LONG_KEYS,
    ONLY_MASKWRIGHT,
    SELECT_MASKWRIGHT,
    check,
    check_tokenizer,
    fetch,
    mistral_file,
    refusals,
    running,
    tool_lists,
    train_ergo_tokenizer,
    with_regex,
    with_schema,
)

from maskwright.integrations._serving import Source

COMPACT = "--constrained-json-disable-any-whitespace"


def generate(schema, prompt="Name a city:"):
    """Through SGLang's own route, which reports the forward passes."""
    params = {"json_schema": json.dumps(schema), "temperature": 0, "max_new_tokens": 100}
    answer = json.loads(fetch("/generate", {"text": prompt, "sampling_params": params}))
    check(answer["text"], schema)
    return answer


class TestReasoningUnderXGrammarsName:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls):
        # The model was not trained to reason, so a budget has to end its reasoning.
        with running(
            "--reasoning-parser=deepseek-r1",
            "--enable-strict-thinking",
            COMPACT,
            SGLANG_MAX_THINK_TOKENS="6",
            MASKWRIGHT_REPLACE_XGRAMMAR="1",
        ) as client:
            yield client

    def test_reasoning_is_free_and_the_answer_is_not(self, client):
        answer = client.ask("What is the capital of France?", **with_schema(ONLY_MASKWRIGHT))
        message = answer.choices[0].message
        assert message.reasoning_content == "The capital of France is Paris"
        assert message.content in ('["b","c"]', '["c","b"]')

    def test_request_without_reasoning_is_constrained_from_the_start(self, client):
        assert generate(CITY)["text"].startswith('{"city":')


class TestFastForwardInTreesOfNgrams:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls):
        speculation = ("--speculative-algorithm=NGRAM", "--speculative-num-draft-tokens=9")
        with running(
            SELECT_MASKWRIGHT, COMPACT, *speculation, MASKWRIGHT_FAST_FORWARD="1"
        ) as client:
            yield client

    def test_halves_the_forward_passes(self, client):
        answer = generate(LONG_KEYS)
        tokens = answer["meta_info"]["completion_tokens"]
        passes = 1 + answer["meta_info"]["spec_verify_ct"]
        print(f"{tokens} tokens in {passes} passes: {answer['text']}")
        assert passes <= tokens / 2

    def test_ngrams_that_the_grammar_refuses(self, client):
        generate(ONLY_MASKWRIGHT, 'Repeat this: ["a","b","b"] ["b","b","a"] ["c","c"] ')

    def test_mixed_batch(self, client):
        with ThreadPoolExecutor(3) as pool:
            keys = pool.submit(client.valid_json, LONG_KEYS)
            digits = pool.submit(client.text, **with_regex(r"\d{6}"))
            free = pool.submit(client.ask, "What is the capital of France?", max_tokens=12)
        assert keys.result()
        assert re.fullmatch(r"\d{6}", digits.result())
        assert "Paris" in free.result().choices[0].message.content


def test_tiktoken_tokenizer(tmp_path):
    from sglang.srt.tokenizer.tiktoken_tokenizer import TiktokenTokenizer

    contents = {
        "regular_tokens": [{"bytes": [byte], "token": byte} for byte in range(256)],
        "special_tokens": [{"bytes": [*b"<|eos|>"], "token": 256}],
        "word_split": "V1",
    }
    (tmp_path / "tokenizer.tok.json").write_text(json.dumps(contents))
    check_tokenizer(TiktokenTokenizer(str(tmp_path / "tokenizer.tok.json")))


def test_mistral_tokenizer(tmp_path):
    from transformers import MistralCommonBackend

    shutil.copy(mistral_file("tekken_240911.json"), tmp_path / "tekken.json")
    check_tokenizer(MistralCommonBackend.from_pretrained(str(tmp_path)))


def test_ergo_tokenizer(tmp_path):
    from sglang.srt.tokenizer.ergo_tokenizer import ErgoTokenizer

    check_tokenizer(ErgoTokenizer(train_ergo_tokenizer(tmp_path)))


def test_the_constraints_of_every_tool_parser(tmp_path):
    from sglang.srt.entrypoints.openai.protocol import Tool
    from sglang.srt.function_call.function_call_parser import FunctionCallParser
    from sglang.srt.tokenizer.ergo_tokenizer import ErgoTokenizer

    tokenizers = {"ergo": ErgoTokenizer(train_ergo_tokenizer(tmp_path))}
    sources = {}
    for case in product(FunctionCallParser.ToolCallParserEnum, tool_lists(), ("auto", "required")):
        model, tools, choice = case
        tools = [Tool(**tool) for tool in tools]
        try:
            parser = FunctionCallParser(tools, model, tokenizers.get(model))
            kind, value = parser.get_structure_constraint(choice) or (None, None)
        except ValueError as error:
            print(f"SGLang itself refuses {model} with {choice}: {error}")
            continue
        name = model, tools[0].function.strict, choice
        if kind == "full_assistant_ebnf":
            sources[name] = Source.context_free(value)
        elif kind:
            value = value.model_dump(by_alias=True) if kind == "structural_tag" else value
            sources[name] = Source(kind, json.dumps(value))
    assert refusals(sources) == {}


def test_the_answer_frames():
    from sglang.srt.parser.answer_frame import InklingAnswerFrame, MuseAnswerFrame

    options = {"in_answer_block": False, "max_think_tokens": 100, "allows_tools": True}
    sources = {
        frame: Source("json_schema", json.dumps(CITY)).framed(
            partial(frame().structural_tag, **options)
        )
        for frame in (InklingAnswerFrame, MuseAnswerFrame)
    }
    assert refusals(sources) == {}
