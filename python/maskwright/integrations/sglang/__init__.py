"""The SGLang plugin: `sglang serve --model-path MODEL --grammar-backend maskwright`."""

from importlib.metadata import version
from typing import Any

from maskwright.integrations._serving import NAME, replaces_xgrammar

TESTED_VERSIONS = ("1.0.1",)


def register() -> None:
    """The entry point. SGLang calls it in every process, whichever backend is selected."""
    # SGLang only logs a plugin's exceptions, and would then go on to serve with XGrammar.
    try:
        names = [NAME, "xgrammar"] if replaces_xgrammar() else [NAME]
    except ValueError as error:
        raise SystemExit(str(error)) from error
    try:
        from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
        from sglang.srt.server_args import add_grammar_backend_choices
    except ImportError as error:
        raise (SystemExit if "xgrammar" in names else RuntimeError)(misfit(error)) from error
    add_grammar_backend_choices([NAME])
    for name in names:
        register_grammar_backend(name, _create_backend)


def misfit(error: Exception) -> str:
    return (
        f"Maskwright cannot serve with SGLang {version('sglang')}: {error}. "
        f"It is tested with SGLang {', '.join(TESTED_VERSIONS)}."
    )


def _create_backend(
    server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None
) -> Any:
    try:
        from maskwright.integrations.sglang import _backend, _hooks

        fast_forwards = _hooks.install()
    except (ImportError, AttributeError, TypeError) as error:
        raise RuntimeError(misfit(error)) from error
    return _backend.create(tokenizer, vocab_size, eos_token_ids, fast_forwards)
