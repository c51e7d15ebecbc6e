"""Every kind of request, against either server as its documented command starts it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from servers import (
    CITY,
    ENGINE,
    ONLY_MASKWRIGHT,
    SELECT_MASKWRIGHT,
    check,
    object_of,
    running,
    with_grammar,
    with_regex,
    with_schema,
)

TOOL_FLAGS = {
    "vllm": ["--enable-auto-tool-choice", "--tool-call-parser=hermes"],
    "sglang": ["--tool-call-parser=qwen"],
}[ENGINE]
FLAG = object_of(ok={"type": "boolean"})
# SmolLM2's id for ",".
COMMA = 28


@pytest.fixture(scope="module")
def client():
    # Short runs of whitespace save time, and a low limit lets a few tokens reach it.
    settings = {
        "MASKWRIGHT_OPTIONS": '{"max_whitespace": 1}',
        "MASKWRIGHT_LIMITS": '{"step_work": 100000}',
    }
    with running(SELECT_MASKWRIGHT, *TOOL_FLAGS, **settings) as client:
        yield client


def test_schema_gets_no_undeclared_keys(client):
    assert list(json.loads(client.valid_json(CITY))) == ["city", "coastal"]


def test_not_and_unique_items(client):
    client.valid_json(ONLY_MASKWRIGHT, 'Repeat this: ["a", "a", "a"]')


def test_json_object(client):
    text = client.text('Repeat this: {"a": 1}', response_format={"type": "json_object"})
    check(text, {"type": "object"})


def test_regex(client):
    assert re.fullmatch(r"\d{2}-[a-c]", client.text(**with_regex(r"\d{2}-[a-c]")))


@pytest.mark.skipif(ENGINE == "sglang", reason="SGLang has no such request")
def test_choices_stay_text(client):
    choices = ['a|"b"', "(c)*"]
    assert client.text(extra_body={"structured_outputs": {"choice": choices}}) in choices


@pytest.mark.parametrize(
    "grammar", ['root ::= "x::=" digit\ndigit ::= [0-9]', 'start: "x::=" DIGIT\nDIGIT: /[0-9]/']
)
def test_ebnf_and_lark(client, grammar):
    assert re.fullmatch(r"x::=\d", client.text(**with_grammar(grammar)))


def test_structural_tag(client):
    content = {"type": "json_schema", "json_schema": FLAG}
    tag = {"type": "tag", "begin": "<f>", "content": content, "end": "</f>"}
    text = client.text(response_format={"type": "structural_tag", "format": tag})
    check(re.fullmatch("<f>(.*)</f>", text, re.DOTALL)[1], FLAG)


def test_legacy_structural_tag(client):
    structure = {"begin": "Paris: ", "schema": FLAG, "end": "!"}
    tag = {"type": "structural_tag", "structures": [structure], "triggers": ["Paris"]}
    answer = client.ask("What is the capital of France?", response_format=tag, max_tokens=24)
    check(re.search("Paris: (.*?)!", answer.choices[0].message.content, re.DOTALL)[1], FLAG)


def test_required_tool_call(client):
    tool = {"type": "function", "function": {"name": "confirm", "parameters": FLAG, "strict": True}}
    answer = client.ask(
        tools=[tool], tool_choice="required", parallel_tool_calls=False, max_tokens=50
    )
    call = answer.choices[0].message.tool_calls[0].function
    assert call.name == "confirm"
    check(call.arguments, FLAG)


def test_streaming(client):
    chunks = client.ask(stream=True, **with_schema(FLAG))
    pieces = [chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices]
    assert len(pieces) > 2
    check("".join(pieces), FLAG)


def test_concurrent_mixed_requests(client):
    with ThreadPoolExecutor(6) as pool:
        schemas = [pool.submit(client.valid_json, s, temperature=1) for s in (CITY, FLAG, FLAG)]
        digits = pool.submit(client.text, **with_regex(r"\d{4}"))
        free = pool.submit(client.ask, "What is the capital of France?", max_tokens=12)
    assert all(future.result() for future in schemas)
    assert re.fullmatch(r"\d{4}", digits.result())
    assert "Paris" in free.result().choices[0].message.content


def test_a_requests_stop_token_does_not_cut_it_short(client):
    prompt, pattern = "Repeat this: 1,2", "1[,;]2"
    assert client.text(prompt, **with_regex(pattern)) == "1,2"
    assert client.text(prompt, **with_regex(pattern, stop_token_ids=[COMMA])) == "1;2"


def test_bad_schema_then_good(client):
    with pytest.raises(openai.BadRequestError, match=r"/properties/a/\$ref"):
        client.ask(**with_schema(object_of(a={"$ref": "#/nowhere"})))
    client.valid_json(FLAG)


def test_grammar_that_the_vocabulary_cannot_write(client):
    with pytest.raises(openai.BadRequestError, match="vocabulary"):
        client.ask(**with_regex(r"\x04"))


def test_limit_fails_only_its_request(client):
    # Its masks are cheap for the digits, and then too dear.
    ambiguous = 'root ::= "12" s [a-z]{500}\ns ::= [a-m] s [a-z] | [a-z] s [n-z] | s s | [a-z]'
    with ThreadPoolExecutor(2) as pool:
        doomed = pool.submit(client.ask, **with_grammar(ambiguous))
        bystander = pool.submit(client.valid_json, CITY)
    assert isinstance(doomed.exception(), openai.InternalServerError)
    # vLLM has no way to tell the client why.
    assert ENGINE == "vllm" or "step_work" in str(doomed.exception())
    assert bystander.result()
    client.valid_json(FLAG)
