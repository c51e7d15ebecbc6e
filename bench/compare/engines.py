"""Each engine's quickest Python calls, behind one shape."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import glrmask
import llguidance.hf
import numpy as np
import xgrammar

import maskwright as mw


class Cursor(NamedTuple):
    """One sequence. `fill` writes the next mask into the engine's `mask`."""

    fill: Callable[[], Any]
    accept: Callable[[int], Any]
    # For an engine that leaves the stop token out of its masks.
    can_stop: Callable[[], bool] | None = None


class Maskwright:
    def __init__(self, tokenizer: Any, **options: Any) -> None:
        self.compiler = mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))
        self.mask = mw.allocate_bitmask(1, len(tokenizer))[0]
        self.options = options

    def compile(self, kind: str, text: str) -> mw.CompiledGrammar:
        return self.compiler.compile(getattr(mw.Grammar, kind)(text, **self.options))

    def start(self, compiled: mw.CompiledGrammar) -> Cursor:
        matcher = compiled.matcher()
        return Cursor(partial(matcher.fill_bitmask, self.mask), matcher.accept)


class Llguidance:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = llguidance.hf.from_tokenizer(tokenizer)
        self.mask = mw.allocate_bitmask(1, len(tokenizer))[0]

    def compile(self, kind: str, text: str) -> llguidance.LLMatcher:
        grammar = llguidance.grammar_from(kind, text)
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return matcher

    def start(self, compiled: llguidance.LLMatcher) -> Cursor:
        matcher = compiled.deep_copy()
        where = (self.mask.ctypes.data, self.mask.nbytes)
        return Cursor(partial(matcher.unsafe_compute_mask_ptr, *where), matcher.consume_token)


class XGrammar:
    """With lazy masks, since it otherwise compiles for seconds."""

    def __init__(self, tokenizer: Any) -> None:
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer))
        self.compiler = xgrammar.GrammarCompiler(
            info, max_threads=1, cache_limit_bytes=2**29, enable_dynamic_compilation=True
        )
        self.tensor = xgrammar.allocate_token_bitmask(1, len(tokenizer))
        self.mask = self.tensor.numpy()[0]

    def compile(self, kind: str, text: str) -> xgrammar.CompiledGrammar:
        if kind == "json_schema":
            return self.compiler.compile_json_schema(text, strict_mode=False)
        return getattr(self.compiler, f"compile_{'grammar' if kind == 'gbnf' else kind}")(text)

    def start(self, compiled: xgrammar.CompiledGrammar) -> Cursor:
        matcher = xgrammar.GrammarMatcher(compiled)
        return Cursor(partial(matcher.fill_next_token_bitmask, self.tensor), matcher.accept_token)


class Glrmask:
    def __init__(self, tokenizer: Any) -> None:
        ours = mw.Vocabulary.from_huggingface(tokenizer)
        texts = {token: text for token in range(ours.size) if (text := ours.token_bytes(token))}
        self.vocabulary = glrmask.Vocab.from_id_to_bytes(texts)
        self.mask = np.zeros(-(-len(tokenizer) // 32), dtype=np.int32)
        # Its first compile also indexes the vocabulary.
        self.compile("json_schema", "{}")

    def compile(self, kind: str, text: str) -> Any:
        return getattr(glrmask.Grammar, f"from_{kind}")(text).compile(self.vocabulary)

    def start(self, compiled: Any) -> Cursor:
        state = compiled.start()
        fill = partial(state.fill_mask, self.mask[: compiled.mask_len()])
        return Cursor(fill, state.commit_token, state.is_accepting)


PEERS = {"llguidance": Llguidance, "xgrammar": XGrammar, "glrmask": Glrmask}
