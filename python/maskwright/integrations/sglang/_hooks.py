"""Every change that is made to SGLang's private code, and only once Maskwright is selected."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.runtime_context import get_spec

from maskwright.integrations._serving import is_on, wrap
from maskwright.integrations.sglang._backend import Grammar

Stock = Callable[..., Any]


def install() -> bool:
    """Returns whether fast-forward is on."""
    wrap(
        "sglang.srt.constrained.grammar_manager:GrammarManager._apply_request_reasoning_config",
        _start_request,
    )
    if not is_on("MASKWRIGHT_FAST_FORWARD"):
        return False
    if get_spec().speculative_algorithm != "NGRAM":
        raise ValueError("MASKWRIGHT_FAST_FORWARD needs --speculative-algorithm NGRAM")
    wrap("sglang.srt.speculative.ngram_worker:NGRAMWorker._prepare_draft_tokens", _draft)
    return True


def _start_request(stock: Stock, manager: Any, req: Any) -> None:
    """A backend is not told of a request's stop tokens, and one could cut its output short."""
    stock(manager, req)
    grammar = getattr(req.grammar, "grammar", req.grammar)
    if isinstance(grammar, Grammar) and req.sampling_params.stop_token_ids:
        grammar.add_stop_tokens(req.sampling_params.stop_token_ids)


def _draft(stock: Stock, worker: Any, batch: Any) -> tuple[Any, Any]:
    """Puts a request's forced tokens, where it has any, in place of its tree of n-grams."""
    tokens, ancestors = stock(worker, batch)
    width = worker.draft_token_num
    trees, masks = tokens.reshape(-1, width), ancestors.reshape(-1, width, width)
    for req, tree, mask in zip(batch.reqs, trees, masks, strict=True):
        grammar = req.grammar
        if isinstance(grammar, ReasonerGrammarObject):
            grammar = grammar.grammar if grammar.tokens_after_end >= 0 else None
        if isinstance(grammar, Grammar) and (forced := grammar.draft_forced_tokens(width - 1)):
            # The root is the last token of the output. Spare nodes are guesses like any other.
            tree[1 : 1 + len(forced)] = forced
            mask[:] = np.tri(width)
    return trees.ravel(), masks.ravel()
