"""Each engine's quickest Python calls, behind one shape."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import llguidance.hf
import llguidance.numpy
import numpy as np
import xgrammar

import maskwright as mw


class Cursor(NamedTuple):
    """One sequence. `fill` writes the next mask into the engine's `mask`."""

    fill: Callable[[], Any]
    accept: Callable[[int], Any]
    # For an engine that leaves the stop token out of its masks.
    can_stop: Callable[[], bool] | None = None


class BatchEngine:
    """One that can fill a batch. Its `filler` gives the call that does, into a torch tensor."""

    compile: Callable[[str, str], Any]
    new_matcher: Callable[[Any], Any]
    accept: Callable[[Any, int], bool]

    def start(self, schema: str) -> Any:
        return self.new_matcher(self.compile("json_schema", schema))


class Maskwright(BatchEngine):
    new_matcher = staticmethod(mw.CompiledGrammar.matcher)
    accept = staticmethod(mw.Matcher.accept)

    def __init__(self, tokenizer: Any, **options: Any) -> None:
        self.compiler = mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))
        self.mask = mw.allocate_bitmask(1, len(tokenizer))[0]
        self.options = options

    def compile(self, kind: str, text: str) -> mw.CompiledGrammar:
        return self.compiler.compile(getattr(mw.Grammar, kind)(text, **self.options))

    def cursor(self, compiled: mw.CompiledGrammar) -> Cursor:
        matcher = compiled.matcher()
        return Cursor(partial(matcher.fill_bitmask, self.mask), matcher.accept)

    def filler(self, matchers: list[Any], bitmask: Any) -> Callable[[], None]:
        return partial(mw.fill_bitmasks, matchers, bitmask.numpy())


class Llguidance(BatchEngine):
    new_matcher = staticmethod(llguidance.LLMatcher.deep_copy)
    accept = staticmethod(llguidance.LLMatcher.consume_token)

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = llguidance.hf.from_tokenizer(tokenizer)
        self.mask = mw.allocate_bitmask(1, len(tokenizer))[0]

    def compile(self, kind: str, text: str) -> llguidance.LLMatcher:
        grammar = llguidance.grammar_from(kind, text)
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return matcher

    def cursor(self, compiled: llguidance.LLMatcher) -> Cursor:
        matcher = compiled.deep_copy()
        where = (self.mask.ctypes.data, self.mask.nbytes)
        return Cursor(partial(matcher.unsafe_compute_mask_ptr, *where), matcher.consume_token)

    @cached_property
    def executor(self) -> llguidance.LLExecutor:
        return llguidance.LLExecutor()

    def filler(self, matchers: list[Any], bitmask: Any) -> Callable[[], None]:
        rows = [(matcher, row) for row, matcher in enumerate(matchers)]
        fill = llguidance.numpy.fill_next_token_bitmask_par
        return partial(fill, self.executor, rows, bitmask.numpy())


class XGrammar(BatchEngine):
    """By default it works its masks out while it compiles."""

    new_matcher = xgrammar.GrammarMatcher
    accept = staticmethod(xgrammar.GrammarMatcher.accept_token)

    def __init__(self, tokenizer: Any, **options: Any) -> None:
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer))
        self.compiler = xgrammar.GrammarCompiler(info, **options)
        self.tensor = xgrammar.allocate_token_bitmask(1, len(tokenizer))
        self.mask = self.tensor.numpy()[0]

    def compile(self, kind: str, text: str) -> xgrammar.CompiledGrammar:
        if kind == "json_schema":
            return self.compiler.compile_json_schema(text, strict_mode=False)
        return getattr(self.compiler, f"compile_{'grammar' if kind == 'gbnf' else kind}")(text)

    def cursor(self, compiled: xgrammar.CompiledGrammar) -> Cursor:
        matcher = xgrammar.GrammarMatcher(compiled)
        return Cursor(partial(matcher.fill_next_token_bitmask, self.tensor), matcher.accept_token)

    @cached_property
    def batch(self) -> xgrammar.BatchGrammarMatcher:
        return xgrammar.BatchGrammarMatcher()

    def filler(self, matchers: list[Any], bitmask: Any) -> Callable[[], None]:
        return partial(self.batch.batch_fill_next_token_bitmask, matchers, bitmask)


class Glrmask:
    def __init__(self, tokenizer: Any) -> None:
        import glrmask  # The batch benchmarks run without it.

        self.grammars = glrmask.Grammar
        ours = mw.Vocabulary.from_huggingface(tokenizer)
        texts = {token: text for token in range(ours.size) if (text := ours.token_bytes(token))}
        self.vocabulary = glrmask.Vocab.from_id_to_bytes(texts)
        self.mask = np.zeros(-(-len(tokenizer) // 32), dtype=np.int32)
        # Its first compile also indexes the vocabulary.
        self.compile("json_schema", "{}")

    def compile(self, kind: str, text: str) -> Any:
        return getattr(self.grammars, f"from_{kind}")(text).compile(self.vocabulary)

    def cursor(self, compiled: Any) -> Cursor:
        state = compiled.start()
        fill = partial(state.fill_mask, self.mask[: compiled.mask_len()])
        return Cursor(fill, state.commit_token, state.is_accepting)


# With lazy masks, since it otherwise compiles for seconds.
LAZY = {"max_threads": 1, "cache_limit_bytes": 2**29, "enable_dynamic_compilation": True}
PEERS = {"llguidance": Llguidance, "xgrammar": partial(XGrammar, **LAZY), "glrmask": Glrmask}
