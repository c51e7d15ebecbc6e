"""Maskwright in the shape of SGLang's `BaseGrammarBackend`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving
from sglang.srt.utils.device import is_pin_memory_available

from maskwright import CompiledGrammar, Compiler, Vocabulary, apply_bitmask
from maskwright.integrations._serving import (
    Constraint,
    Settings,
    Source,
    allow_only,
    fill_rows,
    prepare_encoder,
)


def create(
    tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None, fast_forwards: bool
) -> BaseGrammarBackend:
    """The backend that the server's flags describe."""
    flags = get_serving()
    if flags.constrained_json_whitespace_pattern is not None:
        raise ValueError(
            "Maskwright does not take --constrained-json-whitespace-pattern: "
            "set `whitespace`, `indent` or `separators` in MASKWRIGHT_OPTIONS"
        )
    settings = Settings.read(
        compact=flags.constrained_json_disable_any_whitespace,
        max_whitespace=flags.constrained_json_max_whitespace_cnt,
    )
    backend = Backend(tokenizer, vocab_size, eos_token_ids, settings)
    outermost = backend
    # SGLang does this for its own backends only.
    if flags.reasoning_parser:
        parser = ReasoningParser(flags.reasoning_parser, False, tokenizer=tokenizer)
        if parser.detector.get_think_end_token_ids(tokenizer):
            outermost = ReasonerGrammarBackend(
                backend, parser, tokenizer, enable_strict_thinking=flags.enable_strict_thinking
            )
    if fast_forwards:
        prepare_encoder(backend.compiler)
    return outermost


class Masks:
    """SGLang asks any one grammar of a batch for these, or the backend if there is none."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        shape = (batch_size, (vocab_size + 31) // 32)
        return torch.full(
            shape, -1, dtype=torch.int32, device="cpu", pin_memory=is_pin_memory_available()
        )

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        # Logits that are padded to the size of a CUDA graph have more rows than the mask.
        apply_bitmask(logits[: len(vocab_mask)], vocab_mask)


class Backend(Masks, BaseGrammarBackend):
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(
        self, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None, settings: Settings
    ) -> None:
        super().__init__(cache_limit_bytes=max(settings.limits.cache_bytes, 1))
        # Every token at which the scheduler ends a request.
        stop_tokens = {
            tokenizer.eos_token_id,
            *(eos_token_ids or ()),
            *(getattr(tokenizer, "additional_stop_token_ids", None) or ()),
        }
        vocabulary = Vocabulary.from_huggingface(
            tokenizer, size=vocab_size, stop_tokens=_in_range(stop_tokens, vocab_size) or None
        )
        self.settings = settings
        self.compiler = Compiler(vocabulary, settings.limits)

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        schema = "true" if key_string == "$$ANY$$" else key_string
        return self._compile(Source("json_schema", schema), "json")

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._compile(Source("regex", key_string), "regex")

    def dispatch_ebnf(self, key_string: str) -> BaseGrammarObject:
        source = Source.context_free(key_string)
        return self._compile(source, "lark" if source.kind == "lark" else "ebnf")

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._compile(Source("structural_tag", key_string), "structural_tag")

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        vocabulary = self.compiler.vocabulary.with_special_tokens(token_ids)
        self.compiler = Compiler(vocabulary, self.settings.limits)

    def compile_framed_grammar(
        self, grammar: Grammar, frame: Callable[[dict[str, Any]], dict[str, Any]]
    ) -> BaseGrammarObject:
        return self._compile(grammar.source.framed(frame), "structural_tag")

    def reset(self) -> None:
        super().reset()
        self.compiler.clear_cache()

    def _compile(self, source: Source, metrics_label: str) -> BaseGrammarObject:
        try:
            compiled = source.compile(self.compiler, self.settings)
        except ValueError as error:
            return InvalidGrammarObject(str(error))
        return Grammar(source, compiled, GrammarStats(dispatch_type=metrics_label))


class Grammar(Constraint, Masks, BaseGrammarObject):
    def __init__(self, source: Source, compiled: CompiledGrammar, stats: GrammarStats) -> None:
        BaseGrammarObject.__init__(self)
        Constraint.__init__(self, compiled, stop_tokens=None)
        self.source = source
        self.grammar_stats = stats
        # The forced tokens of the latest draft, by their place in the output.
        self._drafted: dict[int, int] = {}

    def add_stop_tokens(self, tokens: Collection[int]) -> None:
        """Call this before the first token."""
        vocabulary = self.compiled.vocabulary
        self.stop_tokens = {*vocabulary.stop_tokens, *_in_range(tokens, vocabulary.size)}
        self.reset()

    def draft_forced_tokens(self, most: int) -> list[int]:
        """Masks will allow only these, or the model could prefer a shorter token and lose them."""
        forced = self.forced_tokens(most)
        self._drafted = dict(enumerate(forced, self.matcher.token_count)) if forced else {}
        return forced

    def accept_token(self, token: int) -> None:
        if not self.accept((token,)):
            raise ValueError(self.failure or f"the grammar does not allow token {token} here")
        self.current_token = token

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self.is_stopped or not self.accept(tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        if self._drafted and (token := self._drafted.get(self.matcher.token_count)) is not None:
            allow_only(token, vocab_mask.numpy(), idx)
        else:
            self.fill(vocab_mask.numpy(), idx)

    @staticmethod
    def fill_vocab_mask_batched(entries: list[Any], vocab_mask: torch.Tensor) -> None:
        grammars, rows = [], []
        for row, grammar in entries:
            if type(grammar) is Grammar:
                grammars.append(grammar)
                rows.append(row)
            else:
                grammar.fill_vocab_mask(vocab_mask, row)
        fill_rows(grammars, vocab_mask.numpy(), rows)

    def copy(self) -> Grammar:
        """The same grammar at its start, as SGLang's cache expects."""
        stats = dataclasses.replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return Grammar(self.source, self.compiled, stats)

    def memory_size_bytes(self) -> int:
        return self.compiled.memory_usage()


def _in_range(tokens: Collection[int | None], size: int) -> list[int]:
    return [token for token in tokens if token is not None and 0 <= token < size]
