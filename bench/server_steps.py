"""Times a decoding step of 256 requests through a server's own grammar code, with no model.

Run it in the environment of vLLM or SGLang. A step fills every row and accepts every token; each
token is checked against its row. Times are CPU time over all threads. Compiling is not timed.
"""

import os
from importlib.util import find_spec
from statistics import fmean
from time import process_time_ns
from typing import Any

from batches import Sequence, argument_parser, batches, print_table, read_sequences

BATCH_SIZE = 256
BACKENDS = ("maskwright", "xgrammar")


class Vllm:
    def __init__(self, backend: str, tokenizer: Any) -> None:
        from huggingface_hub import hf_hub_download
        from vllm import EngineArgs
        from vllm.config import StructuredOutputsConfig
        from vllm.plugins import load_general_plugins
        from vllm.v1.structured_output import StructuredOutputManager

        load_general_plugins()
        # Any model's config will do: no weights are loaded.
        model = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "config.json")
        self.config = EngineArgs(
            model=model.removesuffix("config.json"),
            tokenizer=tokenizer.name_or_path,
            hf_overrides={"vocab_size": len(tokenizer)},
            max_num_seqs=BATCH_SIZE,
            structured_outputs_config=StructuredOutputsConfig(backend=backend),
        ).create_engine_config()
        self.manager = StructuredOutputManager(self.config)

    def start(self, schema: str) -> Any:
        from vllm.exceptions import VLLMValidationError
        from vllm.sampling_params import SamplingParams, StructuredOutputsParams
        from vllm.v1.request import Request

        params = SamplingParams(structured_outputs=StructuredOutputsParams(json=schema))
        config, tokenizer = self.config, self.manager.tokenizer
        try:
            params.verify(config.model_config, None, config.structured_outputs_config, tokenizer)
        except VLLMValidationError as error:
            raise ValueError(schema) from error
        request = Request(str(id(params)), [0], params, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        return request

    def accept(self, request: Any, token: int) -> bool:
        return self.manager.accept_tokens(request, [token])

    def fill(self, requests: list[Any]) -> Any:
        by_id = {request.request_id: request for request in requests}
        return self.manager.grammar_bitmask(by_id, list(by_id), {})


class Sglang:
    def __init__(self, backend: str, tokenizer: Any) -> None:
        from sglang.srt.constrained.base_grammar_backend import create_grammar_backend
        from sglang.srt.plugins import load_plugins
        from sglang.srt.runtime_context import get_context
        from sglang.srt.sampling.grammar_mask import build_grammar_mask

        load_plugins()
        self.size, self.build_mask = len(tokenizer), build_grammar_mask
        with get_context().override_server_args(grammar_backend=backend):
            stop_tokens = {tokenizer.eos_token_id}
            self.backend = create_grammar_backend(None, tokenizer, self.size, stop_tokens)

    def start(self, schema: str) -> Any:
        grammar = self.backend.dispatch_json(schema)
        if hasattr(grammar, "error_message"):
            raise ValueError(grammar.error_message)
        return grammar

    def accept(self, grammar: Any, token: int) -> bool:
        try:
            grammar.accept_token(token)
        except ValueError:
            return False
        return not grammar.is_terminated()

    def fill(self, grammars: list[Any]) -> Any:
        return self.build_mask(grammars, vocab_size=self.size, device="cpu").vocab_mask.numpy()


def time_steps(server: Any, sequences: list[Sequence]) -> float:
    """The mean of a step, in microseconds."""
    times = []
    for requests, steps in batches(server, sequences, BATCH_SIZE):
        for tokens in steps:
            began = process_time_ns()
            bitmask = server.fill(requests)
            all_accepted = all(map(server.accept, requests, tokens))
            times.append((process_time_ns() - began) / 1000)
            assert all_accepted
            assert all(bitmask[row, t // 32] >> t % 32 & 1 for row, t in enumerate(tokens))
    return fmean(times)


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    os.environ.pop("MASKWRIGHT_REPLACE_XGRAMMAR", None)
    kind = Vllm if find_spec("vllm") else Sglang
    servers = {backend: kind(backend, arguments.tokenizer) for backend in BACKENDS}
    sequences = read_sequences(arguments, list(servers.values()))
    times = {
        backend: {run: time_steps(server, sequences) for run in ("first use", "again")}
        for backend, server in servers.items()
    }
    print_table(f"µs a step, {len(sequences)} schemas", times)


if __name__ == "__main__":
    main()
