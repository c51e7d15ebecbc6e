"""Constrains `generate` of Hugging Face transformers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
import transformers

from maskwright import CompiledGrammar, Matcher, fill_bitmasks
from maskwright.integrations._sequences import Sequences
from maskwright.integrations.torch import DeviceBitmask

if TYPE_CHECKING:
    from numpy.typing import NDArray


class LogitsProcessor(transformers.LogitsProcessor):
    """Keeps each sequence of `model.generate(..., logits_processor=[processor])` in its grammar.

    It follows batches, sampling, beam search and assisted decoding, and starts afresh when it sees
    new prompts. It serves one `generate` call at a time.

    grammars: one for the whole batch, or one for each prompt, with None for no constraint.
    stop_tokens, max_tokens, keep_leading_space: as in `CompiledGrammar.matcher`.
    in_place: mask the scores that `generate` passes, not a copy. That saves an allocation, but
        `output_logits` then shows masked logits, and prompt lookup finds fewer drafts.

    On a GPU, also pass `stopping_criteria=[processor.overlap]`. It never stops anything: it lets
    the masks be made during the forward pass, not after it.
    """

    supports_continuous_batching = False

    def __init__(
        self,
        grammars: CompiledGrammar | Sequence[CompiledGrammar | None],
        *,
        stop_tokens: Iterable[int] | None = None,
        max_tokens: int | None = None,
        keep_leading_space: bool = False,
        in_place: bool = False,
    ) -> None:
        grammars = list(grammars) if isinstance(grammars, Sequence) else [grammars]
        if not all(isinstance(grammar, CompiledGrammar | None) for grammar in grammars):
            raise TypeError("expected what Compiler.compile returns, or a list of such")
        if not any(grammars):
            raise ValueError("no grammar is given")
        options: dict[str, Any] = {
            "stop_tokens": None if stop_tokens is None else list(stop_tokens),
            "max_tokens": max_tokens,
            "keep_leading_space": keep_leading_space,
        }
        self._starts = [partial(each.matcher, **options) if each else None for each in grammars]
        # Started now, so that bad options are refused before the model runs.
        if not all(start().stop_tokens for start in self._starts if start):
            raise ValueError("the vocabulary has no stop token, so no output could end")
        self._size = max(grammar.vocabulary.size for grammar in grammars if grammar)
        self._in_place = in_place
        self._sequences: Sequences | None = None
        self._bitmask: DeviceBitmask | None = None
        self.overlap = _TokenReader()

    @property
    def matchers(self) -> list[Matcher | None]:
        """Each row's matcher. `generate` never shows a processor the last token that it samples."""
        return list(self._sequences.matchers) if self._sequences else []

    def reset(self) -> None:
        """Takes the next ids as new prompts.

        That is needed only for a prompt that looks like a step of the last call: the last prompt,
        any start of its output, and one more token.
        """
        self._sequences = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.FloatTensor:
        ids = self.overlap.read(input_ids)
        if self._sequences is None or not self._sequences.follow(ids):
            self._sequences = Sequences(ids, self._starts)
        bitmask = self._bitmask_for(scores)
        with bitmask.writing(len(scores)):
            _fill(self._sequences, bitmask.host)
        masked = scores if self._in_place else scores.clone()
        bitmask.apply(masked)
        return cast("torch.FloatTensor", masked)

    def _bitmask_for(self, scores: torch.Tensor) -> DeviceBitmask:
        rows, size = len(scores), max(self._size, scores.shape[1])
        shape = (rows, (size + 31) // 32)
        held = self._bitmask
        if held is None or held.tensor.shape != shape or held.tensor.device != scores.device:
            held = self._bitmask = DeviceBitmask(rows, size, scores.device)
        return held


def _fill(sequences: Sequences, bitmask: NDArray[np.int32]) -> None:
    fill_bitmasks(sequences.matchers, bitmask)
    # A row that has left its grammar may only end. An empty mask would make sampling fail.
    for row in sequences.off_grammar():
        matcher = sequences.matchers[row]
        if matcher and not matcher.is_stopped:
            words = bitmask[row].view(np.uint32)
            words[:] = 0
            for token in matcher.stop_tokens:
                words[token // 32] |= 1 << token % 32


class _TokenReader(transformers.StoppingCriteria):
    """Brings the sampled tokens to the CPU.

    `generate` queues the forward pass before it calls a processor, so a plain copy would wait for
    it. Stopping criteria run just after sampling, and this one marks that point in the stream.
    """

    def __init__(self) -> None:
        self._marked: torch.Tensor | None = None
        self._side: torch.cuda.Stream | None = None

    def __call__(self, input_ids: torch.Tensor, scores: Any, **_: Any) -> torch.BoolTensor:
        if input_ids.is_cuda:
            if self._side is None or self._side.device != input_ids.device:
                self._side = torch.cuda.Stream(input_ids.device)
            self._side.wait_stream(torch.cuda.current_stream(input_ids.device))
            self._marked = input_ids
        return cast("torch.BoolTensor", input_ids.new_zeros(len(input_ids), dtype=torch.bool))

    def read(self, input_ids: torch.Tensor) -> NDArray[np.int64]:
        if input_ids is not self._marked:
            return input_ids.cpu().numpy()
        with torch.cuda.stream(self._side):
            return input_ids.cpu().numpy()
