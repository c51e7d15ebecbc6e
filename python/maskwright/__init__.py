"""Constrained decoding: which tokens may come next, under a JSON Schema, a regex or a grammar.

A `Compiler` joins a `Vocabulary` and a `Grammar`. Each sequence gets a `Matcher`, which fills a
row of a bitmask; `apply_bitmask` then takes the other tokens out of the logits.
"""

from maskwright._bitmask import allocate_bitmask, allowed_tokens, apply_bitmask
from maskwright._generate import generate
from maskwright._native import VERSION as _VERSION
from maskwright._native import (
    CompiledGrammar,
    Compiler,
    Grammar,
    GrammarError,
    LimitError,
    Limits,
    Matcher,
    accept_tokens,
    fill_bitmasks,
)
from maskwright._results import Attempt, Generation, GenerationError, Update, Usage
from maskwright._vocabulary import Vocabulary

__version__ = _VERSION

__all__ = [
    "Attempt",
    "CompiledGrammar",
    "Compiler",
    "Generation",
    "GenerationError",
    "Grammar",
    "GrammarError",
    "LimitError",
    "Limits",
    "Matcher",
    "Update",
    "Usage",
    "Vocabulary",
    "accept_tokens",
    "allocate_bitmask",
    "allowed_tokens",
    "apply_bitmask",
    "fill_bitmasks",
    "generate",
]
