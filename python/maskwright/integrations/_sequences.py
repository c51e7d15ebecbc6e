"""Keeps a matcher in step with each row of a decoding loop that shows nothing but its token ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from maskwright import Matcher, accept_tokens

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Ids = NDArray[np.int64]


class Sequences:
    """The rows of one generation.

    Rows may change places and split, as beams do, and go back, as drafts do. A row that leaves
    its grammar (padding after the end, a hopeless beam, a wrong draft) keeps its matcher where it
    left, in case it goes back.

    starts: for each prompt, what starts its matcher, or None for no constraint. The rows of one
        prompt are adjacent.
    """

    def __init__(self, prompts: Ids, starts: Sequence[Callable[[], Matcher] | None]) -> None:
        if len(prompts) % len(starts):
            raise ValueError(f"{len(starts)} grammars do not fit a batch of {len(prompts)} rows")
        self._rows_per_prompt = len(prompts) // len(starts)
        self._prompt_length = prompts.shape[1]
        self._ids = prompts.copy()
        self.matchers = [
            start() if start else None for start in starts for _ in range(self._rows_per_prompt)
        ]

    def off_grammar(self) -> list[int]:
        """The rows that hold a token that their grammar does not allow."""
        generated = self._ids.shape[1] - self._prompt_length
        rows = enumerate(self.matchers)
        return [row for row, matcher in rows if matcher and matcher.token_count < generated]

    def follow(self, ids: Ids) -> bool:
        """Moves on to `ids`. False if they are not a step of this generation, but new prompts.

        In a step, each row is the start of an earlier row and then one token.
        """
        earlier_length, length = self._ids.shape[1], ids.shape[1]
        if len(ids) != len(self._ids) or not self._prompt_length < length <= earlier_length + 1:
            return False
        earlier, stems = self._ids[:, : length - 1], ids[:, :-1]
        if not np.array_equal(earlier, stems) and not self._regroup(earlier, stems):
            return False

        kept = length - 1 - self._prompt_length
        on_grammar = [_go_back(matcher, kept) for matcher in self.matchers]
        last_tokens = ids[:, -1].tolist()
        for row, (matcher, token) in enumerate(zip(on_grammar, last_tokens, strict=True)):
            if matcher and token >= matcher.vocabulary.size:  # Only the model knows this padding.
                on_grammar[row] = None
        accept_tokens(on_grammar, last_tokens)
        self._ids = ids.copy()
        # A loop goes back only to a token that it chose under the mask.
        return length > earlier_length or not self.off_grammar()

    def _regroup(self, earlier: Ids, stems: Ids) -> bool:
        """Gives each row a fork of the matcher of the row that it continues."""

        def keys(ids: Ids) -> list[tuple[int, bytes]]:
            return [(row // self._rows_per_prompt, ids[row].tobytes()) for row in range(len(ids))]

        matcher_of, wanted = dict(zip(keys(earlier), self.matchers, strict=True)), keys(stems)
        if not all(key in matcher_of for key in wanted):
            return False
        self.matchers = [parent.fork() if (parent := matcher_of[key]) else None for key in wanted]
        return True


def _go_back(matcher: Matcher | None, count: int) -> Matcher | None:
    """The matcher after its first `count` tokens, or None if it did not take that many."""
    if matcher is None or (excess := matcher.token_count - count) < 0:
        return None
    if excess:
        matcher.rollback(excess)
    return matcher
