"""The kernel that applies bitmasks on CUDA and ROCm.

Triton's argument types are not Python types, so mypy leaves this file alone.
"""

# mypy: ignore-errors

import torch
import triton
import triton.language as tl

TOKENS_PER_PROGRAM = 4096


@triton.jit(do_not_specialize=["row_count", "mask_width", "mask_stride"])
def mask_logits(
    logits: tl.tensor,
    bitmask: tl.tensor,
    rows: tl.tensor,
    row_count: int,
    width: int,
    stride: int,
    mask_width: int,
    mask_stride: int,
    tokens_per_program: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    if rows is not None:
        row = tl.load(rows + row).to(tl.int64)
    if (row >= 0) & (row < row_count):
        tokens = tl.program_id(1) * tokens_per_program + tl.arange(0, tokens_per_program)
        word_index = tokens // 32
        words = tl.load(bitmask + row * mask_stride + word_index, word_index < mask_width, other=0)
        # Reading and writing whole words, where a store for each banned token would do, keeps the
        # condition the same along a run of logits. That lets Triton use 16-byte accesses.
        touched = (words != -1) & (tokens < width)
        addresses = logits + row * stride + tokens
        old = tl.load(addresses, touched & (words != 0))
        allowed = ((words >> (tokens % 32)) & 1) != 0
        tl.store(addresses, tl.where(allowed, old, float("-inf")), touched)


def apply_with_triton(
    logits: torch.Tensor, bitmask: torch.Tensor, rows: torch.Tensor | None
) -> None:
    row_count, width = logits.shape
    grid = (row_count if rows is None else len(rows), triton.cdiv(width, TOKENS_PER_PROGRAM))
    mask_logits[grid](
        logits,
        bitmask,
        rows,
        row_count,
        width,
        logits.stride(0),
        bitmask.shape[1],
        bitmask.stride(0),
        TOKENS_PER_PROGRAM,
    )
