"""Runs the Python code blocks of a Markdown page in order, as one script.

A block that cannot run by itself has the line `<!-- not run: REASON -->` before it.
"""

import argparse
import re
from pathlib import Path

BLOCK = re.compile(r"^(<!-- not run: .* -->\n+)?```python\n((?s:.*?))^```", re.MULTILINE)


def examples(page: Path) -> list[str]:
    """Each block's code, padded so that a traceback gives the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    blocks = (block for block in BLOCK.finditer(text) if not block[1])
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def run(page: Path, codes: list[str]) -> None:
    names = {"__name__": "__main__"}
    for code in codes:
        exec(compile(code, page, "exec"), names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--first", action="store_true", help="run only the first block")
    arguments = parser.parse_args()
    codes = examples(arguments.page)
    if not codes:
        parser.error(f"{arguments.page} has no Python to run")
    run(arguments.page, codes[:1] if arguments.first else codes)
