"""Loading tokenizers and models, and the options of the commands that run one."""

import argparse
import os
import sys
from typing import Any

from maskwright._generate import Settings
from maskwright.cli.inputs import at_least

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def add_model_options(parser: argparse.ArgumentParser, *, attempts: int) -> None:
    group = parser.add_argument_group("model")

    def add(name: str, purpose: str, default: Any, **options: Any) -> None:
        group.add_argument(name, default=default, help=f"{purpose} (default: {default})", **options)

    add("--model", "a name on the Hub, or a folder", DEFAULT_MODEL)
    add("--device", "such as cuda", "cpu")
    add("--dtype", "of the weights", "float32", choices=["auto", "float32", "bfloat16", "float16"])
    add("--max-tokens", "for one answer", Settings.max_tokens, type=at_least(1), metavar="N")
    add("--reason", "tokens of reasoning first", 0, type=at_least(0), metavar="N")
    add("--attempts", "the most answers to ask for", attempts, type=at_least(1), metavar="N")
    add("--temperature", "0 takes the likeliest token", 0.0, type=float, metavar="T")
    group.add_argument("--seed", type=at_least(0), metavar="N")
    group.add_argument("--hide-schema", action="store_true", help="leave it out of the prompt")


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(
        max_tokens=args.max_tokens,
        reasoning_tokens=args.reason,
        max_attempts=args.attempts,
        temperature=args.temperature,
        seed=args.seed,
        show_schema=not args.hide_schema,
    )


def load_tokenizer(name: str) -> Any:
    return _load("AutoTokenizer", name)


def load_model(args: argparse.Namespace) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    tokenizer = load_tokenizer(args.model)
    model = _load("AutoModelForCausalLM", args.model, dtype=args.dtype)
    try:
        return model.to(args.device), tokenizer
    except (RuntimeError, AssertionError) as error:  # torch asserts that it was built with CUDA.
        raise ValueError(f"cannot use the device {args.device}: {error}") from None


def _load(loader: str, name: str, **options: Any) -> Any:
    """Calls `from_pretrained` of one of the `Auto` classes of transformers, quietly."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    import transformers

    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, loader).from_pretrained(name, **options)
    except Exception as error:  # Its backends each have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"cannot load {name}: {cause}") from None
