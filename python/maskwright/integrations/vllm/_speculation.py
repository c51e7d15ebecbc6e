"""Describes fast-forward to vLLM. Every process imports this, but only workers the speculator."""

from vllm.v1.worker.gpu.spec_decode.speculator_config import SpeculatorConfig


class Config(SpeculatorConfig):
    speculator_class = f"{__package__}._fast_forward.Speculator"
