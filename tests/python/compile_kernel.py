"""Compiles real launches of the Triton kernel for an H100 and an MI300, and reads the results.

That needs no GPU. It has its own process because Triton cannot both interpret and compile in one.
"""

import re
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from maskwright._triton import apply_with_triton, mask_logits

# For each target: its assembly, any store to global memory, and a 16-byte one.
TARGETS = [
    (GPUTarget("cuda", 90, 32), "ptx", r"st\.global\S*", r"st\.global\.v4\.b32"),
    (GPUTarget("hip", "gfx942", 64), "amdgcn", r"(?:global|buffer)_store_\w+", r".*dwordx4"),
]
WIDTH = 128_256
# The type of the logits, the length of the prompts that they are the last of, and the rows.
LAUNCHES = [
    (torch.float32, 1, torch.tensor([1])),
    (torch.float16, 1, torch.tensor([1], dtype=torch.int32)),
    (torch.bfloat16, 20_000, None),
]


def compile_launch(target, *arguments):
    """Triton types and specialises the arguments as it would on a GPU, but runs nothing."""
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: target,
            get_current_stream=lambda device: None,
            get_current_target=lambda: target,
        )
    )
    kernels = []

    def run(*arguments, grid, warmup):
        kernels.append(type(mask_logits).run(mask_logits, *arguments, grid=grid, warmup=True))

    mask_logits.run = run
    apply_with_triton(*arguments)
    return kernels[0]


for target, assembly, any_store, wide_store in TARGETS:
    for dtype, length, rows in LAUNCHES:
        logits = torch.empty(2, length, WIDTH, dtype=dtype, device="meta")[:, -1]
        bitmask = torch.empty(2, WIDTH // 32, dtype=torch.int32)
        kernel = compile_launch(target, logits, bitmask, rows)
        assert logits.stride(0) < 2**31 or kernel.src.signature["stride"] == "i64"
        stores = re.findall(any_store, kernel.asm[assembly])
        assert stores
        assert all(re.fullmatch(wide_store, store) for store in stores), (dtype, set(stores))
