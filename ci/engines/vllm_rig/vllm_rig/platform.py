"""The CPU platform, with the defaults of a GPU and none of the compiled CPU kernels."""

import os
from typing import Any

from vllm.platforms.cpu import CpuPlatform


class Platform(CpuPlatform):
    @classmethod
    def import_kernels(cls) -> None:
        """The CUDA wheel has none for the CPU."""

    @classmethod
    def register_triton_kernel_overrides(cls) -> None:
        """The interpreter runs the GPU's kernels as they are."""

    @classmethod
    def check_and_update_config(cls, config: Any) -> None:
        is_async = config.scheduler_config.async_scheduling
        executor = config.parallel_config.distributed_executor_backend
        super().check_and_update_config(config)
        config.scheduler_config.async_scheduling = is_async
        config.parallel_config.distributed_executor_backend = executor
        config.parallel_config.worker_cls = "vllm_rig.worker.CPUWorker"
        os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "spawn"
