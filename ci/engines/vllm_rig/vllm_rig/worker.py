"""vLLM's CPU worker, with attention in plain torch."""

from typing import Any

import torch
from torch import Tensor
from vllm import _cpu_ops
from vllm.v1.worker.cpu_worker import CPUWorker

# isort: split
# The worker's module must come first: it adapts these to the CPU.
from vllm.v1.worker.gpu.sample.gumbel import gumbel_sample
from vllm.v1.worker.gpu.spec_decode.rejection_sampler_utils import rejection_sample

__all__ = ["CPUWorker"]


def store(
    key: Tensor, value: Tensor, keys: Tensor, values: Tensor, slots: Tensor, *_: Any, **__: Any
) -> None:
    block_size, is_used = keys.shape[2], slots >= 0
    used = slots[is_used].long()
    keys[used // block_size, :, used % block_size] = key[: len(slots)][is_used]
    values[used // block_size, :, used % block_size] = value[: len(slots)][is_used]


def attend(
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    output: Tensor,
    query_start_loc: Tensor,
    seq_lens: Tensor,
    scale: float,
    block_table: Tensor,
    **_: Any,
) -> None:
    block_size, starts = key_cache.shape[2], query_start_loc.tolist()
    for row, length in enumerate(seq_lens.tolist()):
        start, end = starts[row], starts[row + 1]
        if start == end or length == 0:
            continue
        blocks = block_table[row, : -(-length // block_size)].long()
        keys, values = (
            cache[blocks].transpose(0, 1).flatten(1, 2)[None, :, :length]
            for cache in (key_cache, value_cache)
        )
        queries = query[None, start:end].transpose(1, 2)
        seen = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
        attended = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=seen, scale=scale, enable_gqa=True
        )
        output[start:end] = attended[0].transpose(0, 1)


torch.ops._C.init_cpu_memory_env = lambda nodes: None
_cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
_cpu_ops.cpu_attn_reshape_and_cache = store
_cpu_ops.cpu_attention_with_kv_cache = attend

# The interpreter pays for each block, so sample the whole vocabulary as one.
for sampler in (gumbel_sample, rejection_sample):
    constants = (65536 if value in (1024, 8192) else value for value in sampler.__code__.co_consts)
    sampler.__code__ = sampler.__code__.replace(co_consts=tuple(constants))
