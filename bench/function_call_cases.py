"""Prints cases for `maskwright eval`, from MaskBench's function-call schemas.

MaskBench has a valid instance for each schema but no prompt, so each prompt states that
instance's fields in plain text.
"""

import argparse
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from compare.cases import instances


def facts(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from facts(member, f"{name} {key}".strip())
    elif isinstance(value, list):
        for number, item in enumerate(value, start=1):
            yield from facts(item, f"{name} {number}")
    else:
        shown = value if isinstance(value, str) else json.dumps(value)
        yield f"The {name.replace('_', ' ')} is {shown}."


def cases(corpus: Path) -> Iterator[dict[str, Any]]:
    for schema, instance in instances(corpus, "Glaiveai2K"):
        prompt = f"Fill in the arguments of a function call. {' '.join(facts(instance))}"
        yield {"prompt": prompt, "schema": schema, "expected": instance}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of MaskBench files, or JSON Lines")
    parser.add_argument("--count", type=int, default=50)
    args = parser.parse_args()
    for case in itertools.islice(cases(args.corpus), args.count):
        print(json.dumps(case))


if __name__ == "__main__":
    main()
