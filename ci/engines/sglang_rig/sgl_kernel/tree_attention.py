"""Teaches the plain-torch attention backend to verify a tree of drafts."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def register() -> None:
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    backend = "sglang.srt.layers.attention.torch_native_backend.TorchNativeAttnBackend"
    HookRegistry.register(f"{backend}.forward_extend", attend, HookType.AROUND)


def attend(
    stock: Callable[..., Tensor],
    backend: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    layer: Any,
    batch: Any,
    *arguments: Any,
    **keywords: Any,
) -> Tensor:
    if not batch.forward_mode.is_target_verify():
        return stock(backend, query, key, value, layer, batch, *arguments, **keywords)
    from sglang.srt.mem_cache.memory_pool import KVWriteLoc

    backend.kv_layers.layer(layer.layer_id).store(
        layer, KVWriteLoc(batch.out_cache_loc), key, value
    )
    cache, width = backend.kv_layers.read(layer.layer_id), batch.spec_info.draft_token_num
    queries = query.reshape(-1, width, layer.tp_q_head_num, layer.qk_head_dim).transpose(1, 2)
    trees = batch.spec_info.custom_mask.view(-1, width, width)
    outputs = []
    for row, length in enumerate(batch.seq_lens.tolist()):
        slots = backend.req_to_token_pool.req_to_token[
            batch.req_pool_indices[row], : length + width
        ]
        keys, values = (table[slots].transpose(0, 1) for table in (cache.key(), cache.value()))
        seen = torch.cat([torch.ones(width, length, dtype=torch.bool), trees[row]], dim=1)
        attended = torch.nn.functional.scaled_dot_product_attention(
            queries[row], keys, values, attn_mask=seen, scale=layer.scaling, enable_gqa=True
        )
        outputs.append(attended.transpose(0, 1).flatten(1))
    return torch.cat(outputs)
