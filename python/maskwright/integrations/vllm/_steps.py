"""A decoding step's masks for the whole batch, in place of the manager's loop over rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from maskwright import allocate_bitmask
from maskwright.integrations._serving import NAME, allow_only, fill_rows

if TYPE_CHECKING:
    from maskwright.integrations._serving.constraint import Bitmask


class Steps:
    """Stands in for two methods of one `StructuredOutputManager`."""

    def __init__(self, manager: Any, vllm_config: Any) -> None:
        self._stock_bitmask = manager.grammar_bitmask
        self._waits_for_reasoning = bool(manager.reasoner_cls) and not manager.enable_in_reasoning
        self._most_drafts: int = vllm_config.num_spec_tokens_for_verification
        rows = vllm_config.scheduler_config.max_num_seqs * (1 + self._most_drafts)
        self._bitmask = allocate_bitmask(rows, vllm_config.model_config.get_vocab_size())
        speculation = vllm_config.speculative_config
        self.fast_forwards = speculation is not None and speculation.custom_method == NAME

    def grammar_bitmask(
        self,
        requests: Mapping[str, Any],
        structured_output_request_ids: Sequence[str],
        scheduled_spec_decode_tokens: Mapping[str, list[int]],
    ) -> Bitmask | None:
        """For each request a block of rows: one for each place in a draft, and one after it."""
        ids, drafts = structured_output_request_ids, scheduled_spec_decode_tokens
        if not ids:
            return None
        block = 1 + self._most_drafts
        bitmask = self._bitmask[: len(ids) * block]
        grammars, rows, reasoning = [], [], {}
        for row, request_id in zip(range(0, len(bitmask), block), ids, strict=True):
            request = requests[request_id].structured_output_request
            if self._waits_for_reasoning and not request.reasoning_ended:
                reasoning[request_id] = row
            elif draft := drafts.get(request_id):
                request.grammar.fill_draft(draft, bitmask, row)
                if self.fast_forwards:
                    _narrow_to(draft, bitmask, row)
            else:
                grammars.append(request.grammar)
                rows.append(row)
        fill_rows(grammars, bitmask, rows)
        if reasoning:
            # Where reasoning ends, perhaps inside a draft, is for vLLM's parsers to say.
            masks = self._stock_bitmask(requests, list(reasoning), drafts)
            for place, row in enumerate(reasoning.values()):
                bitmask[row : row + block] = masks[place * block : (place + 1) * block]
        return bitmask

    def forced_draft(self, request: Any, spec_tokens: list[int]) -> list[int]:
        """The request's forced tokens, in place of the blanks that the speculator proposed."""
        structured, params = request.structured_output_request, request.sampling_params
        if structured is None or (self._waits_for_reasoning and not structured.reasoning_ended):
            return []
        if params.bad_words or params.allowed_token_ids:
            # They could ban a forced token, where another split of the text would get through.
            return []
        forced: list[int] = structured.grammar.forced_tokens(len(spec_tokens))
        return forced


def _narrow_to(draft: list[int], bitmask: Bitmask, row: int) -> None:
    """Otherwise the model could prefer a shorter token, and lose the rest of the draft."""
    for place, token in enumerate(draft):
        if token >= 0:
            allow_only(token, bitmask, row + place)
