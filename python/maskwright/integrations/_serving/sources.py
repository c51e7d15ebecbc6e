"""A request's grammar, before it is checked."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from maskwright import CompiledGrammar, Compiler, Grammar
from maskwright.integrations._serving.settings import Settings

# A line on which `::=` comes before any colon, literal or comment, a rule's [options] aside.
_GBNF_RULE = re.compile(r"""^(?:[^\n:"'/#\[]|\[[^\n\]]*+\])*+::=""", re.MULTILINE)


class Source(NamedTuple):
    """The name of a constructor of `Grammar`, and its argument."""

    kind: str
    content: Any

    @classmethod
    def context_free(cls, text: str) -> Source:
        """Both servers take GBNF and Lark in one field."""
        return cls("gbnf" if _GBNF_RULE.search(text) else "lark", text)

    def check(self, settings: Settings) -> None:
        """Raises `ValueError` for every fault that does not depend on the vocabulary."""
        constructor = getattr(Grammar, self.kind)
        constructor(self.content, limits=settings.limits, **self._options(settings))

    def compile(self, compiler: Compiler, settings: Settings) -> CompiledGrammar:
        return compiler.compile_source(self.kind, self.content, **self._options(settings))

    def framed(self, frame: Callable[[dict[str, Any]], dict[str, Any]]) -> Source:
        """The structural tag that `frame` builds around a node for this grammar."""
        # A schema goes in as text, because `json.loads` would round its numbers.
        placeholder = "\0schema"
        node = {
            "json_schema": {"type": "json_schema", "json_schema": placeholder},
            "regex": {"type": "regex", "pattern": self.content},
            "gbnf": {"type": "grammar", "grammar": self.content},
            "lark": {"type": "grammar", "grammar": self.content, "syntax": "lark"},
        }[self.kind]
        tag = json.dumps(frame(node))
        if self.kind == "json_schema":
            tag = tag.replace(json.dumps(placeholder), self.content.removeprefix("\ufeff"))
        return Source("structural_tag", tag)

    def _options(self, settings: Settings) -> dict[str, Any]:
        return settings.json_options if self.kind in ("json_schema", "structural_tag") else {}
