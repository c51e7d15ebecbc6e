"""What only vLLM has: its offline API, its speculation, and the hooks into its private code."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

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

HERE = Path(__file__).parent
COMPACT = "--structured-outputs-config.disable_any_whitespace=true"


def speculation(method, **more):
    config = {"method": method, "num_speculative_tokens": 8, **more}
    return f"--speculative-config={json.dumps(config)}"


def metric(name):
    return float(re.search(rf"^vllm:{name}{{.*}} (\S+)$", fetch("/metrics"), re.MULTILINE)[1])


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


class TestReasoningAndNgramsUnderXGrammarsName:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls):
        with running(
            "--reasoning-parser=sentence",
            f"--reasoning-parser-plugin={HERE / 'sentence_reasoner.py'}",
            speculation(
                "ngram", num_speculative_tokens=3, prompt_lookup_min=1, prompt_lookup_max=2
            ),
            MASKWRIGHT_REPLACE_XGRAMMAR="1",
            MASKWRIGHT_OPTIONS='{"whitespace": "spaced"}',
        ) as client:
            yield client

    def test_reasoning_is_free_and_the_answer_is_not(self, client):
        prompt = "What is the capital of France?"
        with ThreadPoolExecutor(2) as pool:
            answers = [
                pool.submit(client.ask, prompt, **with_schema(schema))
                for schema in (CITY, ONLY_MASKWRIGHT)
            ]
        for answer, schema in zip(answers, (CITY, ONLY_MASKWRIGHT), strict=True):
            message = answer.result().choices[0].message
            assert message.reasoning == "The capital of France is Paris"
            check(message.content, schema)

    def test_drafts_are_both_taken_and_refused(self, client):
        names = ("spec_decode_num_accepted_tokens_total", "spec_decode_num_draft_tokens_total")
        before = [metric(name) for name in names]
        prompt = 'What is the capital of France? {"city": "Paris", "river": "Seine"}'
        client.valid_json(CITY, prompt)
        taken, drafted = (metric(name) - old for name, old in zip(names, before, strict=True))
        assert 0 < taken < drafted


class TestFastForward:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls):
        flags = (SELECT_MASKWRIGHT, COMPACT, speculation("maskwright"), "--no-async-scheduling")
        with running(*flags) as client:
            yield client

    def test_halves_the_forward_passes(self, client):
        before = metric("iteration_tokens_total_count")
        answer = client.ask(**with_schema(LONG_KEYS))
        passes = metric("iteration_tokens_total_count") - before
        text = answer.choices[0].message.content
        print(f"{answer.usage.completion_tokens} tokens in {passes} passes: {text}")
        check(text, LONG_KEYS)
        assert " " not in text
        assert 0 < passes <= answer.usage.completion_tokens / 2

    def test_mixed_batch_with_sampling(self, client):
        sentence = "A run of forced text that is longer than one draft of eight tokens: [ab]"
        with ThreadPoolExecutor(3) as pool:
            keys = pool.submit(client.valid_json, LONG_KEYS, temperature=1)
            forced = pool.submit(client.text, **with_regex(sentence))
            free = pool.submit(client.ask, "What is the capital of France?", max_tokens=12)
        assert keys.result()
        assert re.fullmatch(sentence, forced.result())
        assert "Paris" in free.result().choices[0].message.content


def test_offline():
    output = python(HERE / "vllm_offline.py", "[xy]7")
    assert re.search(r"^answers: [xy]7 Pick:[xy]7", output, re.MULTILINE)


def test_in_a_version_that_does_not_fit_only_selecting_maskwright_fails():
    script = """
from vllm.config import StructuredOutputsConfig
from vllm.plugins import load_general_plugins
from vllm.sampling_params import SamplingParams

SamplingParams._validate_structured_outputs = lambda self, renamed: None
load_general_plugins()
print(StructuredOutputsConfig(backend="xgrammar").backend)
try:
    StructuredOutputsConfig(backend="maskwright")
except RuntimeError as error:
    print(error)
"""
    assert re.search(
        r"^xgrammar\nMaskwright cannot .* tested with vLLM 0", python("-c", script), re.M
    )


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("tekken_240911.json", "tekken.json"),
        ("mistral_instruct_tokenizer_241114.model.v7", "tokenizer.model.v7"),
    ],
)
def test_mistral_tokenizers(tmp_path, file, name):
    from vllm.tokenizers.mistral import MistralTokenizer

    shutil.copy(mistral_file(file), tmp_path / name)
    check_tokenizer(MistralTokenizer.from_pretrained(str(tmp_path)))


def test_ergo_tokenizer(tmp_path):
    from vllm.tokenizers.ergo import ErgoTokenizer

    check_tokenizer(ErgoTokenizer(train_ergo_tokenizer(tmp_path)))


def test_the_tags_of_every_tool_parser():
    from vllm.tool_parsers import structural_tag_registry as registry

    models = sorted(registry.SUPPORTED_STRUCTURAL_TAG_MODELS)
    sources = {}
    for case in product(models, tool_lists(), ("auto", "required"), (False, True)):
        model, tools, choice, reasoning = case
        tools = [registry.ChatCompletionToolsParam(**tool) for tool in tools]
        if tag := registry.get_model_structural_tag(model, tools, choice, reasoning):
            name = model, tools[0].function.strict, choice, reasoning
            sources[name] = Source("structural_tag", json.dumps(tag.model_dump()))
    assert refusals(sources) == {}
