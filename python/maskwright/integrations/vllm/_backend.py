"""Maskwright in the shape of vLLM's `StructuredOutputBackend`."""

from __future__ import annotations

import functools
import json
from collections.abc import Collection
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import check_json_nesting
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
    StructuredOutputOptions,
)
from vllm.v1.structured_output.request import get_structured_output_key
from vllm.v1.structured_output.utils import allocate_token_bitmask

from maskwright import Compiler, Vocabulary
from maskwright.integrations._serving import Constraint, Settings, Source


def check(request: Any, model_config: Any, config: Any, tokenizer: Any) -> None:
    """Refuses a request's `StructuredOutputsParams` in the API server, which answers with a 400."""
    if model_config.is_diffusion:
        raise VLLMValidationError("structured outputs do not work with diffusion models")
    if tokenizer is None:
        raise VLLMValidationError("structured outputs need a tokenizer: drop skip_tokenizer_init")
    if request.json_object is False:
        raise VLLMValidationError("structured_outputs.json_object must be true if it is set")
    # vLLM copies and serialises the request by recursion.
    check_json_nesting(request.json)
    check_json_nesting(request.structural_tag, structural_tag=True)
    settings = _settings(config.disable_any_whitespace)
    try:
        _source(*get_structured_output_key(request)).check(settings)
    except ValueError as error:
        raise VLLMValidationError(f"Invalid structured outputs: {error}") from error


def start_beam_search(vllm_config: Any, request: Any, tokenizer: Any) -> tuple[Any, Any, Any]:
    """What offline beam search needs: it masks in the caller's process."""
    check(request, vllm_config.model_config, vllm_config.structured_outputs_config, tokenizer)
    backend = Backend(vllm_config, tokenizer)
    bitmask = allocate_token_bitmask(1, backend.vocab_size)
    return backend, get_structured_output_key(request), bitmask


class Backend(StructuredOutputBackend):
    def __init__(self, vllm_config: Any, tokenizer: Any) -> None:
        super().__init__(vllm_config, tokenizer, vllm_config.model_config.get_vocab_size())
        self.settings = _settings(vllm_config.structured_outputs_config.disable_any_whitespace)
        vocabulary = Vocabulary.from_huggingface(tokenizer, size=self.vocab_size)
        self.compiler = Compiler(vocabulary, self.settings.limits)

    def compile_grammar(
        self,
        request_type: StructuredOutputOptions,
        grammar_spec: str,
        stop_token_ids: Collection[int] | None = None,
    ) -> Grammar:
        compiled = _source(request_type, grammar_spec).compile(self.compiler, self.settings)
        return Grammar(compiled, stop_token_ids or None)

    def destroy(self) -> None:
        self.compiler.clear_cache()


class Grammar(Constraint, StructuredOutputGrammar):
    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        return self.accept(tokens)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return self.valid_prefix(tokens)

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        self.fill(bitmask.numpy(), batch_index)


@functools.cache
def _settings(compact: bool) -> Settings:
    return Settings.read(compact=compact)


def _source(kind: StructuredOutputOptions, text: str) -> Source:
    match kind:
        case StructuredOutputOptions.JSON:
            return Source("json_schema", text)
        case StructuredOutputOptions.JSON_OBJECT:
            return Source("json_schema", '{"type": "object"}')
        case StructuredOutputOptions.REGEX:
            return Source("regex", text)
        case StructuredOutputOptions.CHOICE:
            return Source("choice", json.loads(text))
        case StructuredOutputOptions.GRAMMAR:
            return Source.context_free(text)
        case StructuredOutputOptions.STRUCTURAL_TAG:
            return Source("structural_tag", text)
    raise ValueError(f"Maskwright does not know requests of the kind {kind.name}")
