"""The logits processor inside `generate`.

The models have random weights and one small layer: they are quick, and they write nothing valid
unless the mask makes them.
"""

import json
import re

import jsonschema
import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

import maskwright as mw
from maskwright.integrations.transformers import LogitsProcessor
from stand_ins import EOS, WIDTH, random_model
from support import PERSON, mask_of

PROMPTS = ["Describe a person.", "Hi", "Tell me about somebody who has two pets."]


@pytest.fixture(scope="module")
def tiny():
    return random_model(0)


@pytest.fixture
def person(compiler):
    return compiler.compile(mw.Grammar.json_schema(PERSON, whitespace="spaced"))


@pytest.fixture
def generate(tiny, tokenizer):
    def run(processor, prompts, **options):
        torch.manual_seed(1)
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        options = {"max_new_tokens": 120, "pad_token_id": EOS} | options
        output = tiny.generate(**inputs, logits_processor=[processor], **options)
        rows = output[:, inputs.input_ids.shape[1] :].tolist()
        assert all(EOS in row for row in rows)
        return [tokenizer.decode(row[: row.index(EOS)]) for row in rows]

    return run


def check_people(texts, count):
    assert len(texts) == count
    for text in texts:
        jsonschema.validate(json.loads(text), PERSON)


class Replaying:
    """The slow, obvious processor: a new matcher for each row at each step."""

    def __init__(self, compiled):
        self.compiled, self.prompt_length = compiled, None

    def __call__(self, input_ids, scores):
        self.prompt_length = self.prompt_length or input_ids.shape[1]
        masked = torch.full_like(scores, -torch.inf)
        for row, tokens in enumerate(input_ids[:, self.prompt_length :].tolist()):
            matcher = self.compiled.matcher()
            on_grammar = all(token < 49_152 and matcher.accept(token) for token in tokens)
            keep = mw.allowed_tokens(mask_of(matcher)) if on_grammar else [EOS]
            masked[row, keep] = scores[row, keep]
        return masked


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pad_token_id": 100},
        {"pad_token_id": WIDTH - 1},
        {"do_sample": True, "num_return_sequences": 2, "top_k": 20, "temperature": 2.0},
        {"num_beams": 3, "num_return_sequences": 2},
        {"num_beams": 2, "do_sample": True},
    ],
)
def test_batches(generate, person, options):
    texts = generate(LogitsProcessor(person), PROMPTS, **options)
    check_people(texts, 3 * options.get("num_return_sequences", 1))
    assert texts == generate(Replaying(person), PROMPTS, **options)


def test_more_beams_than_allowed_tokens(generate, compiler):
    processor = LogitsProcessor(compiler.compile(mw.Grammar.regex("[xq]7")))
    assert set(generate(processor, PROMPTS, num_beams=6)) <= {"x7", "q7"}


@pytest.mark.parametrize("drafts", ["other model", "same model", "prompt lookup"])
def test_assisted_decoding_changes_nothing(generate, person, drafts):
    prompt = ['Like {"name": "Al", "age": 3, "pets": ["cat"]} or {"name": 5, "age": "x"}']
    options = {"prompt_lookup_num_tokens": 4}
    if drafts != "prompt lookup":
        assistant = random_model(0 if drafts == "same model" else 7)
        assistant.generation_config.update(num_assistant_tokens=4, assistant_confidence_threshold=0)
        options = {"assistant_model": assistant}
    processor = LogitsProcessor(person)
    assert generate(processor, prompt, **options) == generate(LogitsProcessor(person), prompt)
    check_people(generate(processor, prompt, do_sample=True, **options), 1)


def test_reuse_across_calls(generate, person):
    processor = LogitsProcessor(person)
    (answer,) = generate(processor, ["Hi"])
    for prompts in (
        ["Hi"],
        [f"Hi{answer}<|im_end|> Another"],
        ["Hi"],
        ["Hi there"],
        ["Hi there, and how are you"],
        PROMPTS,
        PROMPTS[::-1],
    ):
        assert generate(processor, prompts) == generate(LogitsProcessor(person), prompts)


def test_a_grammar_for_each_prompt(generate, compiler):
    patterns = ["[0-9]{5}", "(yes|no)!"]
    processor = LogitsProcessor([compiler.compile(mw.Grammar.regex(each)) for each in patterns])
    texts = generate(processor, ["Same", "Same"], num_beams=2, num_return_sequences=2)
    assert all(re.fullmatch(patterns[row // 2], text) for row, text in enumerate(texts))
    with pytest.raises(ValueError, match="2 grammars do not fit a batch of 3 rows"):
        generate(processor, PROMPTS)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_row_without_a_grammar_and_the_callers_scores(person, in_place):
    scores = torch.zeros(2, WIDTH)
    masked = LogitsProcessor([None, person], in_place=in_place)(torch.ones(2, 3).long(), scores)
    assert masked.isfinite().sum(dim=1).tolist() == [WIDTH, 2]
    assert scores.isfinite().all() != in_place


def test_a_budget_and_the_overlap_hook(generate, compiler):
    processor = LogitsProcessor(compiler.compile(mw.Grammar.json_schema(PERSON)), max_tokens=30)
    options = {"max_new_tokens": 30, "do_sample": True, "stopping_criteria": [processor.overlap]}
    check_people(generate(processor, PROMPTS, **options), 3)


def test_an_encoder_decoder(generate, person, tokenizer):
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=WIDTH, eos_token_id=EOS, decoder_start_token_id=0, **sizes)
    inputs = tokenizer(PROMPTS, return_tensors="pt", padding=True)
    output = T5ForConditionalGeneration(config).generate(
        **inputs, logits_processor=[LogitsProcessor(person)], max_new_tokens=120
    )
    check_people(tokenizer.batch_decode(output, skip_special_tokens=True), 3)


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"Compiler\.compile"):
        LogitsProcessor(mw.Grammar.json())
    endless = mw.Compiler(mw.Vocabulary.from_bytes([b"a"])).compile(mw.Grammar.regex("a"))
    with pytest.raises(ValueError, match="no stop token"):
        LogitsProcessor(endless)
