"""The kernel that links the nodes of a tree of drafts."""

import torch
from torch import Tensor


def reconstruct_indices_from_tree_mask(
    tree_mask: Tensor,
    lengths: Tensor,
    positions: Tensor,
    index: Tensor,
    first_child: Tensor,
    next_sibling: Tensor,
    rows: int,
    width: int,
) -> None:
    ancestors = tree_mask.view(rows, width, width).tril(-1)
    positions[:] = (lengths[:, None] + ancestors.sum(-1)).flatten()
    index[:] = torch.arange(rows * width).view(rows, width)
    first_child.fill_(-1)
    next_sibling.fill_(-1)
    for row in range(rows):
        for node in range(width - 1, 0, -1):
            parent = ancestors[row, node].nonzero().max()
            next_sibling[row, node] = first_child[row, parent]
            first_child[row, parent] = node
