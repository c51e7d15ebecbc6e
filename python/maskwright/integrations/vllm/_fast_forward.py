"""The speculative method `maskwright`, whose drafts are the tokens that a grammar forces.

The matchers live in the scheduler, so the drafts are made there (`Steps.forced_draft`), and only
for requests that have any. This is the worker's half: it makes room for drafts and copies them in.
"""

from __future__ import annotations

from typing import Any

import torch
from vllm.utils.torch_utils import async_tensor_h2d
from vllm.v1.worker.gpu.spec_decode.speculator import BaseSpeculator

from maskwright.integrations.vllm import _hooks


class Speculator(BaseSpeculator):
    """Proposes blanks."""

    def __init__(self, vllm_config: Any, device: torch.device, req_states: Any) -> None:
        if not _hooks.is_selected(vllm_config.structured_outputs_config):
            raise ValueError("fast-forward needs --structured-outputs-config.backend=maskwright")
        if vllm_config.scheduler_config.async_scheduling:
            raise ValueError("Maskwright's fast-forward needs --no-async-scheduling")
        if vllm_config.parallel_config.pipeline_parallel_size > 1:
            raise ValueError("Maskwright's fast-forward does not work with pipeline parallelism")
        self._requests = req_states
        _hooks.pass_drafts_to_worker()

    def init_cudagraph_manager(self, cudagraph_mode: Any) -> None:
        """There is no draft model, and so no graph."""

    def capture(self) -> None:
        """There is no draft model, and so no graph."""

    def propose(self, input_batch: Any, *arguments: Any, **keywords: Any) -> torch.Tensor:
        return torch.zeros_like(self._requests.draft_tokens[: input_batch.num_reqs])

    def take_scheduled_drafts(self, drafts: dict[str, list[int]]) -> None:
        if not drafts:
            return
        table = self._requests.draft_tokens
        rows = [self._requests.req_id_to_index[request_id] for request_id in drafts]
        # The scheduler pads with -1, which must not reach the embedding.
        tokens = [
            [max(token, 0) for token in draft] + [0] * (table.shape[1] - len(draft))
            for draft in drafts.values()
        ]
        rows_on_device = async_tensor_h2d(rows, table.device, torch.int64)
        table[rows_on_device] = async_tensor_h2d(tokens, table.device, table.dtype)
