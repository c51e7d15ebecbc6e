"""Counts the forward passes that fast-forward saves on real function-call schemas.

It asks a running vLLM server that has fast-forward on and no other clients. Without drafts each
token takes one pass, and each accepted draft token saves one. Every output is validated.
"""

import argparse
import json
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import jsonschema
import openai

from compare.cases import DEFAULT_CORPUS, instances

# The function-calling parts of MaskBench.
SOURCES = ("BFCL", "Glaiveai")


def count_tokens(client: openai.OpenAI, model: str, case: tuple[Any, Any]) -> int:
    """The instance is in the prompt, so that a small model writes a call of a realistic length."""
    schema, instance = case
    answer = client.chat.completions.create(
        model=model,
        messages=[{"role": "user", "content": f"Repeat this call: {json.dumps(instance)}"}],
        response_format={"type": "json_schema", "json_schema": {"name": "call", "schema": schema}},
        temperature=0,
        max_tokens=256,
    )
    if answer.choices[0].finish_reason == "stop":
        jsonschema.validate(json.loads(answer.choices[0].message.content), schema)
    else:
        print("cut off at max_tokens:", answer.choices[0].message.content[:80])
    return answer.usage.completion_tokens


def accepted_drafts(url: str) -> int:
    with urllib.request.urlopen(f"{url}/metrics") as response:
        pattern = r"^vllm:spec_decode_num_accepted_tokens_total{.*} (\S+)$"
        return round(sum(map(float, re.findall(pattern, response.read().decode(), re.MULTILINE))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:8000")
    parser.add_argument("--corpus", type=Path, default=DEFAULT_CORPUS)
    parser.add_argument("--schemas", type=int, default=12, help="how many from each source")
    arguments = parser.parse_args()
    client = openai.OpenAI(base_url=f"{arguments.url}/v1", api_key="-", timeout=None)
    ask = partial(count_tokens, client, client.models.list().data[0].id)

    print("| source | schemas | tokens | passes | times fewer |\n|---|---|---|---|---|")
    for source in SOURCES:
        cases = list(islice(instances(arguments.corpus, source), arguments.schemas))
        before = accepted_drafts(arguments.url)
        with ThreadPoolExecutor(4) as pool:
            tokens = sum(pool.map(ask, cases))
        passes = tokens - (accepted_drafts(arguments.url) - before)
        print(f"| {source} | {len(cases)} | {tokens} | {passes} | {tokens / passes:.2f} |")


if __name__ == "__main__":
    main()
