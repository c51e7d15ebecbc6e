"""For tests only: stands in for SGLang's compiled kernels.

Every name can be imported. Those that are not written out here fail when they are called.
"""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor


def __getattr__(name: str) -> Callable[..., None]:
    if name.startswith("__"):
        raise AttributeError(name)

    def missing(*_: Any, **__: Any) -> None:
        raise NotImplementedError(f"sgl_kernel.{name} is not in the CPU rig")

    return missing


def assign_req_to_token_pool_cpu(
    rows: Tensor, table: Tensor, starts: Tensor, ends: Tensor, slots: Tensor, width: int
) -> None:
    for in_table, in_slots in _spans(rows, starts, ends):
        table[in_table] = slots[in_slots]


def assign_extend_cache_locs_cpu(
    rows: Tensor, table: Tensor, starts: Tensor, ends: Tensor, slots: Tensor, width: int
) -> None:
    for in_table, in_slots in _spans(rows, starts, ends):
        slots[in_slots] = table[in_table]


def fill_accept_out_cache_loc_cpu(accepted: Tensor, slots: Tensor, out: Tensor, *_: Any) -> None:
    nodes = accepted[accepted >= 0]
    out[: len(nodes)] = slots[nodes]


def copy_all_layer_kv_cache_cpu(
    addresses: Tensor, strides: Tensor, targets: Tensor, sources: Tensor
) -> None:
    # No source lies before its target, so copying in order overwrites nothing that is still needed.
    moves = list(zip(targets.tolist(), sources.tolist(), strict=True))
    for address, stride in zip(addresses.tolist(), strides.tolist(), strict=True):
        for target, source in moves:
            ctypes.memmove(address + target * stride, address + source * stride, stride)


def verify_tree_greedy_cpu(
    predicts: Tensor,
    accept_index: Tensor,
    accept_token_num: Tensor,
    candidates: Tensor,
    retrive_index: Tensor,
    retrive_next_token: Tensor,
    retrive_next_sibling: Tensor,
    target_predict: Tensor,
) -> None:
    for row, places in enumerate(retrive_index):
        node, depth = 0, 0
        while True:
            accept_index[row, depth], accept_token_num[row] = places[node], depth
            predicts[places[node]] = wanted = target_predict[row, node]
            node = retrive_next_token[row, node]
            while node >= 0 and candidates[row, node] != wanted:
                node = retrive_next_sibling[row, node]
            depth += 1
            if node < 0 or depth == accept_index.shape[1]:
                break


def _spans(rows: Tensor, starts: Tensor, ends: Tensor) -> Iterator[tuple[tuple[int, slice], slice]]:
    """Each row's span in a table, and where it lies when the spans are laid end to end."""
    place = 0
    for row, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True):
        yield (row, slice(start, end)), slice(place, place + end - start)
        place += end - start
