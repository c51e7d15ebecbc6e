"""Every change that is made to vLLM's private code. vLLM has no registry of backends.

Each wrapper hands over to the stock method unless Maskwright is selected. If one does not fit,
nothing is raised until Maskwright is selected; then the start fails.
"""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any, Literal, get_args

from maskwright.integrations._serving import NAME, prepare_encoder, replace, replaces_xgrammar, wrap
from maskwright.integrations.vllm._steps import Steps

TESTED_VERSIONS = ("0.36.0",)

Stock = Callable[..., Any]

_logger = logging.getLogger("maskwright")
_state = SimpleNamespace(was_named=False, misfit=None)


@functools.cache
def install() -> None:
    admit_name()
    with _noting_misfit():
        wrap("vllm.sampling_params:SamplingParams._validate_structured_outputs", _validate_request)
        wrap("vllm.v1.structured_output:StructuredOutputManager.__init__", _start_manager)
        from vllm.v1.worker.gpu.spec_decode.speculator_config import register_speculative_method

        register_speculative_method(NAME, f"{__package__}._speculation.Config")
    if _state.was_named or replaces_xgrammar():
        _select()


@functools.cache
def admit_name() -> None:
    """Widens `StructuredOutputsConfig.backend`, a `Literal` in a pydantic dataclass."""
    with _noting_misfit():
        from pydantic.dataclasses import rebuild_dataclass
        from vllm.config.structured_outputs import StructuredOutputsConfig as Config

        field = Config.__dataclass_fields__["backend"]
        field.type = Literal[(*get_args(field.type), NAME)]
        Config.__annotations__["backend"] = field.type
        Config.__pydantic_fields__["backend"].annotation = field.type
        for validator in Config.__pydantic_decorators__.model_validators.values():
            validator.func = _config_validator(validator.func)
        rebuild_dataclass(Config, force=True)
    if _state.misfit:
        # vLLM will refuse the name in its own words, so this is the last chance to say why.
        _logger.warning(_misfit_message())


def pass_drafts_to_worker() -> None:
    """For fast-forward. Only then is the model runner imported."""
    with _requiring_fit():
        wrap("vllm.v1.worker.gpu.model_runner:GPUModelRunner.update_requests", _update_requests)


def _config_validator(stock: Stock) -> Stock:
    """vLLM's own refuses the whitespace option for names that it does not know."""

    def validate(config: Any) -> Any:
        if config.backend == NAME:
            _state.was_named = True
            _select()
        return config if is_selected(config) else stock(config)

    return validate


def _select() -> None:
    """Beam search is wrapped only now, because importing it takes a worker about a second."""
    owner = "vllm.entrypoints.generate.beam_search.offline:BeamSearchOfflineMixin"
    with _requiring_fit():
        wrap(f"{owner}._init_beam_search_structured_output", _start_beam_search)


@contextmanager
def _noting_misfit() -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, KeyError, TypeError) as error:
        _state.misfit = error


@contextmanager
def _requiring_fit() -> Iterator[None]:
    with _noting_misfit():
        yield
    _check_fit()


def _check_fit() -> None:
    if _state.misfit:
        raise RuntimeError(_misfit_message()) from _state.misfit


def _misfit_message() -> str:
    return (
        f"Maskwright cannot serve with vLLM {version('vllm')}: {_state.misfit}. "
        f"It is tested with vLLM {', '.join(TESTED_VERSIONS)}."
    )


def is_selected(config: Any) -> bool:
    """Whether a `StructuredOutputsConfig`, if there is one, asks for Maskwright."""
    name = config and config.backend
    selected = name == NAME or (name in ("auto", "xgrammar") and replaces_xgrammar())
    if selected:
        _check_fit()
    return selected


def _validate_request(
    stock: Stock, params: Any, model_config: Any, structured_outputs_config: Any, tokenizer: Any
) -> None:
    if params.structured_outputs and is_selected(structured_outputs_config):
        from maskwright.integrations.vllm._backend import check

        check(params.structured_outputs, model_config, structured_outputs_config, tokenizer)
        params.structured_outputs._backend = NAME
    else:
        stock(params, model_config, structured_outputs_config, tokenizer)


def _start_manager(stock: Stock, manager: Any, vllm_config: Any) -> None:
    stock(manager, vllm_config)
    config, model = vllm_config.structured_outputs_config, vllm_config.model_config
    if not is_selected(config) or model.skip_tokenizer_init or model.runner_type == "pooling":
        return
    with _requiring_fit():
        from maskwright.integrations.vllm._backend import Backend

        steps = Steps(manager, vllm_config)
        replace(manager, "grammar_bitmask", steps.grammar_bitmask)
        if steps.fast_forwards:
            replace(manager, "trim_spec_tokens", steps.forced_draft)
        backends = manager.backends
    # Now and not at the first request, when indexing the vocabulary would hold up the others.
    backend = Backend(vllm_config, manager.tokenizer)
    # The Rust frontend writes a name of its own choice into each request.
    names = get_args(type(config).__dataclass_fields__["backend"].type)
    backends.update(dict.fromkeys(names, backend))
    if steps.fast_forwards:
        prepare_encoder(backend.compiler)


def _start_beam_search(stock: Stock, llm: Any, structured_outputs: Any, tokenizer: Any) -> Any:
    vllm_config = llm.llm_engine.vllm_config
    if not is_selected(vllm_config.structured_outputs_config):
        return stock(llm, structured_outputs, tokenizer)
    from maskwright.integrations.vllm._backend import start_beam_search

    return start_beam_search(vllm_config, structured_outputs, tokenizer)


def _update_requests(stock: Stock, runner: Any, scheduler_output: Any) -> None:
    stock(runner, scheduler_output)
    # The worker reads only the length of a draft from the scheduler, and keeps the ids itself.
    if take_drafts := getattr(runner.speculator, "take_scheduled_drafts", None):
        take_drafts(scheduler_output.scheduled_spec_decode_tokens)
