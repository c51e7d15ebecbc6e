"""The settings for which the servers have no flag. They come from the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from maskwright import Grammar, Limits
from maskwright._options import writing_options

NAME = "maskwright"

_SWITCH_VALUES = {"": False, "0": False, "false": False, "1": True, "true": True}


@dataclass(frozen=True)
class Settings:
    """How every request's grammar is read."""

    json_options: dict[str, Any]
    limits: Limits

    @classmethod
    def read(cls, *, compact: bool = False, max_whitespace: int | None = None) -> Settings:
        """The arguments are the server's own flags. A layout in the environment replaces them."""
        layout = {"whitespace": "compact"} if compact else {"max_whitespace": max_whitespace}
        options = writing_options(_keywords("MASKWRIGHT_OPTIONS", Grammar.json), **layout)
        return cls(options, Limits(**_keywords("MASKWRIGHT_LIMITS", Limits)))


def is_on(variable: str) -> bool:
    value = os.environ.get(variable, "").strip()
    if value.lower() not in _SWITCH_VALUES:
        raise ValueError(f"{variable} must be 0 or 1, not {value!r}")
    return _SWITCH_VALUES[value.lower()]


def replaces_xgrammar() -> bool:
    return is_on("MASKWRIGHT_REPLACE_XGRAMMAR")


def _keywords(variable: str, takes_them: Callable[..., object]) -> dict[str, Any]:
    """A variable's JSON object, tried out so that a mistake fails the start, not each request."""
    try:
        keywords = json.loads(os.environ.get(variable, "").strip() or "{}")
        if not isinstance(keywords, dict):
            raise TypeError("expected a JSON object")
        takes_them(**keywords)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{variable}: {error}") from error
    return keywords
