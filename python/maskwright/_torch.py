"""Applies bitmasks to torch tensors: in Rust on the CPU, in Triton on a GPU, else in torch."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Any

import torch

from maskwright import _native

Rows = Iterable[int] | torch.Tensor | None
Kernel = Callable[[torch.Tensor, torch.Tensor, torch.Tensor | None], None]

# torch for Windows comes without Triton.
_HAS_TRITON = find_spec("triton") is not None


def apply_bitmask(logits: torch.Tensor, bitmask: Any, rows: Rows) -> None:
    if logits.requires_grad:
        logits = logits.detach()
    if logits.is_cpu:
        bfloat16 = logits.dtype == torch.bfloat16
        rows = _checked(rows).tolist() if isinstance(rows, torch.Tensor) else rows
        bits = logits.view(torch.int16) if bfloat16 else logits
        _native.apply_bitmask(bits, bitmask, rows, bfloat16)
    elif logits.is_cuda and _HAS_TRITON:
        from maskwright._triton import apply_with_triton

        with torch.cuda.device(logits.device):
            apply_on_device(apply_with_triton, logits, bitmask, rows)
    else:
        apply_on_device(apply_with_torch, logits, bitmask, rows)


def apply_on_device(kernel: Kernel, logits: torch.Tensor, bitmask: Any, rows: Rows) -> None:
    """Checks the arguments, moves them to the device of the logits, and runs `kernel`."""
    bitmask = torch.as_tensor(bitmask, device=logits.device)
    if not logits.is_floating_point():
        raise TypeError(f"the logits must be floating-point, not {logits.dtype}")
    if bitmask.dtype != torch.int32:
        raise TypeError(f"the bitmask must be int32, not {bitmask.dtype}")
    logits, bitmask = _as_matrix(logits, "the logits"), _as_matrix(bitmask, "the bitmask")
    if rows is None:
        if len(bitmask) < len(logits):
            raise ValueError(f"row {len(bitmask)} is outside the {len(bitmask)} rows")
        kernel(logits, bitmask[: len(logits)], None)
    else:
        count = min(len(logits), len(bitmask))
        kernel(logits[:count], bitmask[:count], _row_numbers(rows, count, logits.device))


def _as_matrix(tensor: torch.Tensor, name: str) -> torch.Tensor:
    if tensor.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions")
    if tensor.shape[-1] > 1 and tensor.stride(-1) != 1:
        raise ValueError(f"{name} must be contiguous within each row")
    matrix = tensor if tensor.ndim == 2 else tensor[None]
    if len(matrix) > 1 and matrix.stride(0) < matrix.shape[1]:
        raise ValueError(f"{name} must have contiguous rows, one after another")
    return matrix


def _checked(rows: torch.Tensor) -> torch.Tensor:
    if rows.ndim != 1 or rows.dtype not in (torch.int32, torch.int64):
        raise TypeError("rows must be int32 or int64, with one dimension")
    return rows


def _row_numbers(
    rows: Iterable[int] | torch.Tensor, count: int, device: torch.device
) -> torch.Tensor:
    if isinstance(rows, torch.Tensor):
        if _checked(rows).device == device:
            # To read them would synchronise, so the kernels skip those that are out of range.
            return rows.contiguous()
        rows = rows.tolist()
    numbers = list(map(operator.index, rows))
    for row in numbers:
        if not 0 <= row < count:
            raise ValueError(f"row {row} is outside the {count} rows")
    return torch.tensor(numbers, dtype=torch.int32, device=device)


def apply_with_torch(
    logits: torch.Tensor, bitmask: torch.Tensor, rows: torch.Tensor | None
) -> None:
    bits = torch.arange(32, dtype=torch.int32, device=logits.device)
    allowed = ((bitmask[:, :, None] >> bits) & 1).flatten(1)
    # Negative padding trims a mask that is wider than the logits.
    banned = torch.nn.functional.pad(allowed, (0, logits.shape[1] - allowed.shape[1])) == 0
    if rows is not None:
        numbers = torch.arange(len(logits), device=logits.device)
        banned &= (numbers[:, None] == rows).any(dim=1, keepdim=True)
    logits.masked_fill_(banned, -torch.inf)
