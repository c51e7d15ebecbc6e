"""A matcher that is safe to call from a server's engine loop, where an exception kills the server.

Nothing here raises. A constraint that fails allows every token in its masks, so that the sampler
meets no row of minus infinity, and then refuses whichever is sampled. Both servers answer a refusal
by failing that one request.
"""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from maskwright import CompiledGrammar, Compiler, Grammar, LimitError, Matcher, fill_bitmasks

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Bitmask = NDArray[np.int32]

_EVERYTHING = -1

_logger = logging.getLogger("maskwright")


class Constraint:
    """One request's place in its grammar. After a stop token it constrains nothing."""

    def __init__(self, compiled: CompiledGrammar, stop_tokens: Collection[int] | None) -> None:
        self.compiled = compiled
        self.stop_tokens = stop_tokens
        self.is_stopped = False
        self.failure: str | None = None

    @cached_property
    def matcher(self) -> Matcher:
        """Made on first use: it pins the compiler's caches, and servers store unused copies."""
        # Both servers decode the output after the prompt, so no decoder drops its first space.
        return self.compiled.matcher(stop_tokens=self.stop_tokens, keep_leading_space=True)

    def is_terminated(self) -> bool:
        return self.is_stopped

    def accept(self, tokens: Sequence[int]) -> bool:
        """Takes all of `tokens` or none. Those after a stop token are ignored."""
        if self.failure:
            return False
        try:
            matcher = self.matcher
            for taken, token in enumerate(tokens):
                if self.is_stopped:
                    break
                if not matcher.accept(token):
                    matcher.rollback(taken)
                    return False
                self.is_stopped = matcher.is_stopped
        except Exception as error:
            self._fail(error)
            return False
        return True

    def valid_prefix(self, tokens: list[int]) -> list[int]:
        """The tokens that would be accepted in a row, up to the first stop token."""
        if self.is_stopped or self.failure:
            return []
        try:
            return tokens[: self.matcher.validate(tokens[: self._draft_length(tokens) + 1])]
        except Exception as error:
            self._fail(error)
            return []

    def forced_tokens(self, most: int) -> list[int]:
        if self.is_stopped or self.failure:
            return []
        try:
            return self.matcher.forced_tokens()[:most]
        except Exception as error:
            self._fail(error)
            return []

    def rollback(self, count: int) -> None:
        if self.failure:
            return
        try:
            self.matcher.rollback(count)
            self.is_stopped = self.matcher.is_stopped
        except Exception as error:
            self._fail(error)

    def reset(self) -> None:
        vars(self).pop("matcher", None)
        self.is_stopped, self.failure = False, None

    def fill(self, bitmask: Bitmask, row: int) -> None:
        if not (self.is_stopped or self.failure):
            try:
                return self.matcher.fill_bitmask(bitmask, row)
            except Exception as error:
                self._fail(error)
        bitmask[row] = _EVERYTHING

    def fill_draft(self, draft: Sequence[int], bitmask: Bitmask, row: int) -> None:
        """Fills `len(draft) + 1` rows from `row` on: the present mask, then that after each token.

        The rows after a refused token, a stop token or negative padding allow everything.
        """
        filled = 0
        if not (self.is_stopped or self.failure):
            try:
                tokens = draft[: self._draft_length(draft)]
                self.matcher.fill_draft(tokens, bitmask, row)
                filled = len(tokens) + 1
            except Exception as error:
                self._fail(error)
        if filled <= len(draft):
            bitmask[row + filled : row + len(draft) + 1] = _EVERYTHING

    def _draft_length(self, tokens: Sequence[int]) -> int:
        """How many tokens come before any padding or stop token."""
        stop_tokens = self.matcher.stop_tokens
        for count, token in enumerate(tokens):
            if token < 0 or token in stop_tokens:
                return count
        return len(tokens)

    def _fail(self, error: Exception) -> None:
        self.is_stopped, self.failure = False, str(error) or repr(error)
        is_unexpected = not isinstance(error, LimitError)
        _logger.error("Maskwright is failing one request: %s", error, exc_info=is_unexpected)


def fill_rows(constraints: Sequence[Constraint], bitmask: Bitmask, rows: Sequence[int]) -> None:
    """Does `constraints[i].fill(bitmask, rows[i])` for each `i`, in one native call."""
    try:
        matchers = [None if c.is_stopped or c.failure else c.matcher for c in constraints]
        fill_bitmasks(matchers, bitmask, rows)
    except Exception:
        # One by one, to learn whose failure it is.
        for constraint, row in zip(constraints, rows, strict=True):
            constraint.fill(bitmask, row)


def allow_only(token: int, bitmask: Bitmask, row: int) -> None:
    words = bitmask[row].view(np.uint32)
    words.fill(0)
    words[token // 32] = 1 << token % 32


def prepare_encoder(compiler: Compiler) -> None:
    """The first call for forced tokens builds the tokenizer's encoder, which would stall a step."""
    compiler.compile(Grammar.regex("a")).matcher().forced_tokens()
