"""`maskwright.generate`."""

import copy
import json
import pickle

import jsonschema
import pytest
import torch
from pydantic import BaseModel, field_validator
from transformers import MambaConfig, MambaForCausalLM

import maskwright as mw
from stand_ins import EOS, WIDTH, ScriptedModel, random_model
from support import PERSON, allowed


class Order(BaseModel):
    product_name: str
    quantity: int

    @field_validator("quantity")
    @classmethod
    def is_even(cls, quantity):
        if quantity % 2:
            raise ValueError("they come in pairs")
        return quantity


def order(quantity, name="red sock"):
    return json.dumps({"product_name": name, "quantity": quantity})


@pytest.fixture
def ask(tokenizer):
    def ask(*replies, output_type=Order, prompt="Socks, please.", **options):
        ask.model = ScriptedModel(tokenizer, *replies)
        return mw.generate(ask.model, tokenizer, prompt, output_type, **options)

    return ask


def test_returns_the_typed_value(ask, tokenizer):
    result = ask(order(2))
    assert result.value == Order(product_name="red sock", quantity=2)
    assert (result.text, result.stop_reason, len(result.attempts)) == (order(2), "complete", 1)
    assert result.usage.output_tokens == len(tokenizer.encode(order(2))) + 1
    assert json.dumps(Order.model_json_schema()) in ask.model.prompts[0]


@pytest.mark.parametrize(
    ("output_type", "reply", "value"),
    [
        (list[int], "[1, 2]", [1, 2]),
        (int | None, "null", None),
        ({"type": "boolean"}, "true", True),
        ('\ufeff{"enum": ["a", "b"]}', '"b"', "b"),
        (mw.Grammar.json(), '{"a":1}', {"a": 1}),
        (mw.Grammar.regex(r"\d+ kg"), "12 kg", "12 kg"),
        (mw.Grammar.choice(["", "no"]), "", ""),
    ],
)
def test_output_types(ask, output_type, reply, value):
    assert ask(reply, output_type=output_type).value == value


def test_a_special_token_is_written_as_its_name(ask):
    text = "a<|im_start|>b"
    tag = {"type": "structural_tag", "format": {"type": "const_string", "value": text}}
    assert ask(text, output_type=mw.Grammar.structural_tag(tag)).value == text
    assert ask(text, output_type=mw.Grammar.lark('start: "a" <|im_start|> "b"')).value == text


def test_an_option_of_none_keeps_its_default(ask):
    compact = json.dumps(json.loads(order(2)) | {"gift": True}, separators=(",", ":"))
    options = {"max_tokens": 30, "max_attempts": 1, "output_type": Order.model_json_schema()}
    assert (
        ask(compact, indent=None, extra_keys=None, **options).text == ask(compact, **options).text
    )


def test_undeclared_keys_are_forbidden_by_default(ask):
    reply = order(2)[:-1] + ', "gift": true}'
    assert ask(reply, extra_keys="schema").text == reply
    assert "gift" not in ask(reply, max_tokens=30).text


def test_forced_tokens_take_one_pass(ask):
    slow = ask(order(2), fast_forward=False)
    assert slow.usage.forward_passes == len(ask.model.inputs) == slow.usage.output_tokens
    fast = ask(order(2))
    assert (fast.text, fast.usage.output_tokens) == (slow.text, slow.usage.output_tokens)
    assert fast.usage.forward_passes == len(ask.model.inputs) <= slow.usage.forward_passes / 2
    assert fast.usage.forced_tokens + fast.usage.forward_passes == fast.usage.output_tokens
    assert ask.model.inputs[0].endswith('{"product_name":')


def test_errors_go_back_to_the_model(ask):
    result = ask(order(1), order(4))
    assert result.value.quantity == 4
    assert result.attempts[0].errors == ("quantity: Value error, they come in pairs",)
    assert order(1) in ask.model.prompts[1]
    assert "they come in pairs" in ask.model.prompts[1]
    assert result.usage == result.attempts[0].usage + result.attempts[1].usage


def test_the_callers_check(ask):
    def in_stock(value):
        if value.quantity > 2:
            raise ValueError("only 2 are left")

    assert ask(order(4), order(2), check=in_stock).attempts[0].errors == ("only 2 are left",)
    assert ask(order(4), order(2), check=lambda value: value.quantity < 3).value.quantity == 2
    with pytest.raises(ZeroDivisionError):
        ask(order(2), check=lambda value: 1 / 0)


def test_raises_with_every_attempt(ask):
    with pytest.raises(mw.GenerationError, match=r"in 2 attempts: .* pairs") as raised:
        ask(order(1), order(3), order(2), max_attempts=2)
    attempts = pickle.loads(pickle.dumps(raised.value)).attempts
    assert [attempt.text for attempt in attempts] == [order(1), order(3)]


def test_a_shortened_answer_says_so(ask):
    options = {"output_type": list[str], "max_tokens": 12}
    reply = json.dumps(["word " * 30])
    closed = ask(reply, **options)
    assert (closed.stop_reason, closed.usage.output_tokens) == ("cut_short", 12)
    assert closed.value[0].startswith("word word")
    unfinished = ask(reply, finish_in_budget=False, **options)
    assert (unfinished.stop_reason, unfinished.usage.output_tokens) == ("out_of_tokens", 12)
    with pytest.raises(mw.GenerationError, match="unfinished after 12 tokens"):
        _ = unfinished.value


@pytest.mark.parametrize(
    ("reply", "most", "reasoning"),
    [
        ("Two feet. Answer:\n", 50, "Two feet."),
        ("Two feet.\nAnswer:\n", 3, "Two feet."),
    ],
)
def test_reasons_first(ask, reply, most, reasoning):
    result = ask(reply + order(2), reasoning_tokens=most)
    assert (result.reasoning, result.text) == (reasoning, order(2))
    assert 3 <= result.usage.reasoning_tokens <= most


def test_streams_partial_objects(ask):
    updates = []
    ask(order(1), order(12), on_update=updates.append)
    partials = [update.partial for update in updates if update.attempt == 2]
    assert {"product_name": "red"} in partials
    assert partials[-1] == json.loads(order(12))


def test_messages_are_left_as_they_were(ask):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Socks."}]
    before = copy.deepcopy(messages)
    ask(order(1), order(2), prompt=messages)
    assert messages == before
    assert "Be brief." in ask.model.prompts[0]
    ask(order(2), prompt=messages, show_schema=False)
    assert "Schema" not in ask.model.prompts[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_attempts": 0}, "max_attempts is 0"),
        ({"temperature": -1}, "temperature is -1"),
        ({"prompt": []}, "a prompt is a text"),
        ({"max_tokens": 10_000}, "context of 2048"),
        ({"max_tokens": 2}, "max_tokens"),
        ({"max_token": 9}, "max_token"),
        ({"output_type": mw.Grammar.json(), "indent": 2}, "takes no indent"),
    ],
)
def test_mistakes(ask, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ask(order(2), **options)


def test_a_random_model_writes_valid_values(tokenizer):
    def run(seed):
        options = {"max_tokens": 30, "temperature": 1.0, "seed": seed}
        return mw.generate(model, tokenizer, "Hi", PERSON, **options)

    model = random_model(0)
    results = [run(seed) for seed in range(8)]
    for result in results:
        jsonschema.validate(result.value, PERSON)
        assert result.usage.output_tokens <= 30
    assert len({result.text for result in results}) > 4
    assert run(0).text == results[0].text


def random_mamba():
    torch.manual_seed(0)
    sizes = {"vocab_size": WIDTH, "hidden_size": 16, "num_hidden_layers": 1}
    return MambaForCausalLM(MambaConfig(eos_token_id=EOS, initializer_range=0.5, **sizes)).eval()


@pytest.mark.parametrize("make_model", [lambda: random_model(1), random_mamba])
def test_each_choice_is_that_of_a_pass_over_the_whole_text(make_model, tokenizer, compiler):
    model, grammar = make_model(), mw.Grammar.regex("([a-z]{9}, and then 1 more: ){3}")
    result = mw.generate(model, tokenizer, "Hi", grammar, show_schema=False)
    chat = [{"role": "user", "content": "Hi"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    matcher = compiler.compile(grammar).matcher()
    while not matcher.is_stopped:
        logits = model(torch.tensor([prompt + matcher.tokens])).logits[0, -1].tolist()
        for token in matcher.forced_tokens() or [max(allowed(matcher), key=logits.__getitem__)]:
            matcher.accept(token)
    assert result.text == matcher.output.decode()
    assert result.usage.forced_tokens > 9
