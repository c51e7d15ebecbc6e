"""Prints what vLLM's offline API writes for a regex: by sampling, then by beam search."""

import sys

from huggingface_hub import hf_hub_download
from vllm import LLM, SamplingParams
from vllm.sampling_params import BeamSearchParams, StructuredOutputsParams

if __name__ == "__main__":
    config = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "config.json")
    llm = LLM(
        config.removesuffix("config.json"),
        structured_outputs_config={"backend": "maskwright"},
        dtype="float32",
        enforce_eager=True,
        max_model_len=128,
        max_num_seqs=2,
        kv_cache_memory_bytes=100_000_000,
        compilation_config={"custom_ops": ["none"]},
        kernel_config={"enable_jit_warmup": False},
    )
    constraint = StructuredOutputsParams(regex=sys.argv[1])
    sampled = llm.generate("Pick:", SamplingParams(structured_outputs=constraint))
    beams = BeamSearchParams(beam_width=2, max_tokens=4, structured_outputs=constraint)
    searched = llm.beam_search([{"prompt": "Pick:"}], beams)
    print("answers:", sampled[0].outputs[0].text, searched[0].sequences[0].text)
