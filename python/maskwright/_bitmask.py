"""Making, reading and applying bitmasks. Token `t` is bit `t % 32` of word `t // 32`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from maskwright import _native

if TYPE_CHECKING:
    from collections.abc import Iterable

    import torch
    from numpy.typing import NDArray

    Bitmask = NDArray[np.int32] | torch.Tensor


def allocate_bitmask(rows: int, size: int) -> NDArray[np.int32]:
    """A bitmask for `rows` sequences and a vocabulary of `size` tokens. It allows everything."""
    return np.full((rows, (size + 31) // 32), -1, dtype=np.int32)


def allowed_tokens(bitmask: Bitmask, row: int = 0) -> list[int]:
    """The ids of the tokens that one row allows."""
    rows = np.atleast_2d(np.asarray(bitmask))
    if rows.dtype not in (np.int32, np.uint32):
        raise TypeError(f"the bitmask must be int32, not {rows.dtype}")
    if not -len(rows) <= row < len(rows):
        raise ValueError(f"row {row} is outside the {len(rows)} rows")
    words = np.ascontiguousarray(rows[row], dtype="<i4")
    bits = np.unpackbits(words.view(np.uint8), bitorder="little")
    tokens: list[int] = np.flatnonzero(bits).tolist()
    return tokens


def apply_bitmask(
    logits: NDArray[np.floating[Any]] | torch.Tensor,
    bitmask: Bitmask,
    rows: Iterable[int] | torch.Tensor | None = None,
) -> None:
    """Sets the logits of the tokens that are not allowed to minus infinity, in place.

    Row `r` of `bitmask` applies to row `r` of `logits`, for every row of the logits or only for
    those in `rows`. Logits past the end of the mask are padding, and are not allowed.

    `logits` is a NumPy array or a torch tensor on any device, with one or two dimensions. On a
    GPU, a bitmask and `rows` that are already there are used without a copy or a synchronisation.
    """
    if isinstance(logits, np.ndarray) or not hasattr(logits, "is_cpu"):
        _native.apply_bitmask(logits, bitmask, rows)
    else:
        from maskwright import _torch

        _torch.apply_bitmask(logits, bitmask, rows)
