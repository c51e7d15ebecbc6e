"""Compiles the Triton kernel for an H100 and an MI300, which needs no GPU, and reads the result.

It has its own process because Triton cannot both interpret and compile in one.
"""

import re

import triton
from triton.backends.compiler import GPUTarget

from maskwright._triton import TOKENS_PER_PROGRAM, mask_logits

# As at a launch on a whole tensor whose width is a multiple of 16.
ALIGNED = ["logits", "bitmask", "width", "stride"]
# For each target: its assembly, any store to global memory, and a 16-byte one.
TARGETS = [
    (GPUTarget("cuda", 90, 32), "ptx", r"st\.global\S*", r"st\.global\.v4\.b32"),
    (GPUTarget("hip", "gfx942", 64), "amdgcn", r"(?:global|buffer)_store_\w+", r".*dwordx4"),
]

for target, assembly, any_store, wide_store in TARGETS:
    for dtype, rows in [("fp32", "*i64"), ("fp16", "*i32"), ("bf16", "constexpr")]:
        types = {"logits": f"*{dtype}", "bitmask": "*i32", "rows": rows}
        signature = {name: types.get(name, "i32") for name in mask_logits.arg_names}
        signature["tokens_per_program"] = "constexpr"
        constants = {"tokens_per_program": TOKENS_PER_PROGRAM}
        constants |= {"rows": None} if rows == "constexpr" else {}
        hints = {(mask_logits.arg_names.index(n),): [["tt.divisibility", 16]] for n in ALIGNED}
        source = triton.compiler.ASTSource(mask_logits, signature, constants, hints)
        stores = re.findall(any_store, triton.compile(source, target).asm[assembly])
        assert stores
        assert all(re.fullmatch(wide_store, store) for store in stores), (dtype, set(stores))
