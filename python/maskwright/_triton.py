"""The kernel that applies bitmasks on CUDA and ROCm.

Triton's argument types are not Python types, so mypy leaves this file alone.
"""

# mypy: ignore-errors

import torch
import triton
import triton.language as tl

WORDS_PER_PROGRAM = 128


@triton.jit(do_not_specialize=["row_count", "mask_width", "mask_stride"])
def mask_logits(
    logits: tl.tensor,
    bitmask: tl.tensor,
    rows: tl.tensor,
    row_count: int,
    width: int,
    stride: tl.int64,  # `int` is 32 bits here, too few for the last logits of long prompts.
    mask_width: int,
    mask_stride: int,
    words_per_program: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    if rows is not None:
        row = tl.load(rows + row).to(tl.int64)
    if (row >= 0) & (row < row_count):
        # A column of words against a row of bits. From `tokens // 32`, Triton for ROCm would not
        # see that 32 neighbours share a word.
        word_index = tl.program_id(1) * words_per_program + tl.arange(0, words_per_program)[:, None]
        bits = tl.arange(0, 32)[None, :]
        tokens = word_index * 32 + bits
        words = tl.load(bitmask + row * mask_stride + word_index, word_index < mask_width, other=0)
        # Reading and writing whole words, where a store for each banned token would do, keeps the
        # condition the same along a run of logits. That lets Triton use 16-byte accesses.
        touched = (words != -1) & (tokens < width)
        addresses = logits + row * stride + tokens
        old = tl.load(addresses, touched & (words != 0))
        allowed = ((words >> bits) & 1) != 0
        tl.store(addresses, tl.where(allowed, old, float("-inf")), touched)


def apply_with_triton(
    logits: torch.Tensor, bitmask: torch.Tensor, rows: torch.Tensor | None
) -> None:
    row_count, width = logits.shape
    grid = (row_count if rows is None else len(rows), triton.cdiv(width, 32 * WORDS_PER_PROGRAM))
    mask_logits[grid](
        logits,
        bitmask,
        rows,
        row_count,
        width,
        logits.stride(0),
        bitmask.shape[1],
        bitmask.stride(0),
        WORDS_PER_PROGRAM,
    )
