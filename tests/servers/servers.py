"""Starts whichever server this environment holds, and asks it through the `openai` client."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import openai

import maskwright as mw
from maskwright.integrations._serving import Settings

ENGINE = "vllm" if find_spec("vllm") else "sglang"
ROOT = Path(__file__).parents[2]
URL = "http://127.0.0.1:8000"
PATIENCE_SECONDS = 1200

SELECT_MASKWRIGHT = {
    "vllm": "--structured-outputs-config.backend=maskwright",
    "sglang": "--grammar-backend=maskwright",
}[ENGINE]


def object_of(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


CITY = object_of(city={"type": "string", "maxLength": 10}, coastal={"type": "boolean"})
# Its only value is an ordering of "b" and "c". XGrammar ignores both keywords.
ONLY_MASKWRIGHT = {
    "type": "array",
    "items": {"enum": ["a", "b", "c"], "not": {"const": "a"}},
    "uniqueItems": True,
    "minItems": 2,
}
LONG_KEYS = object_of(
    customer_shipping_address_country={"enum": ["France", "Japan"]},
    estimated_delivery_time_in_business_days={"type": "integer", "minimum": 1, "maximum": 9},
    requires_signature_on_delivery={"type": "boolean"},
)


def tool_lists():
    """As a request gives them: strict, and not."""
    parameters = CITY | {"properties": CITY["properties"] | {"tags": ONLY_MASKWRIGHT}}
    for strict in (True, False):
        functions = ({"name": name, "parameters": parameters, "strict": strict} for name in "fg")
        yield [{"type": "function", "function": function} for function in functions]


def refusals(sources):
    """The reason for each of the named sources that is refused."""
    assert sources
    reasons = {}
    for name, source in sources.items():
        try:
            source.check(Settings.read())
        except ValueError as error:
            reasons[name] = str(error)
    return reasons


@contextmanager
def running(*flags, **environment):
    """Its log goes to the test's output."""
    command = [ROOT / "ci/engines/serve", ENGINE, sys.prefix, URL.rpartition(":")[2], *flags]
    process = subprocess.Popen(command, env=os.environ | environment, start_new_session=True)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_healthy():
            assert process.poll() is None, "the server exited"
            assert time.monotonic() < deadline, "the server did not start"
            time.sleep(1)
        yield Client()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def is_healthy():
    with suppress(OSError):
        return fetch("/health") is not None
    return False


def fetch(path, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(URL + path, data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as response:
        return response.read().decode()


class Client(openai.OpenAI):
    def __init__(self):
        super().__init__(base_url=f"{URL}/v1", api_key="-", max_retries=0, timeout=PATIENCE_SECONDS)

    def ask(self, prompt="Name a city", **fields):
        defaults = {"model": "smol", "temperature": 0, "max_tokens": 100}
        messages = [{"role": "user", "content": prompt}]
        return self.chat.completions.create(messages=messages, **defaults | fields)

    def text(self, *prompt, **fields):
        """The answer, which must have run to its end."""
        choice = self.ask(*prompt, **fields).choices[0]
        assert choice.finish_reason == "stop", choice
        return choice.message.content

    def valid_json(self, schema, *prompt, **fields):
        text = self.text(*prompt, **with_schema(schema), **fields)
        check(text, schema)
        return text


def check_tokenizer(tokenizer):
    """One of the server's own classes can be read, and its tokens for a text spell that text."""
    text = "Zoë's 12 cats"
    vocabulary = mw.Vocabulary.from_huggingface(tokenizer)
    tokens = tokenizer.encode(text, add_special_tokens=False)
    assert b"".join(map(vocabulary.token_bytes, tokens)).decode().lstrip() == text
    assert vocabulary.stop_tokens == [tokenizer.eos_token_id]


def mistral_file(name):
    return Path(find_spec("mistral_common").origin).parent / "data" / name


def train_ergo_tokenizer(folder):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cats sat on the mats"] * 10),
        model_prefix=folder / "tokenizer",
        control_symbols=[f"<ctrl{number}>" for number in (0, 1, 2, 3, 4, 100)],
        byte_fallback=True,
        hard_vocab_limit=False,
        vocab_size=300,
        pad_id=3,
        minloglevel=2,
    )
    return str(folder / "tokenizer.model")


def check(text, schema):
    jsonschema.validate(json.loads(text), schema)


def with_schema(schema):
    wrapped = {"name": "answer", "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": wrapped}}


def with_regex(pattern, **more):
    fields = {"regex": pattern}
    return {"extra_body": ({"structured_outputs": fields} if ENGINE == "vllm" else fields) | more}


def with_grammar(text):
    fields = {"structured_outputs": {"grammar": text}} if ENGINE == "vllm" else {"ebnf": text}
    return {"extra_body": fields}
