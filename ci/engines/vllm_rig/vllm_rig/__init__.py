"""For tests only: runs vLLM's CUDA wheel with no GPU.

Triton's interpreter runs the real model runner, bitmask kernel and rejection sampler.
"""


def platform_class() -> str:
    return "vllm_rig.platform.Platform"
