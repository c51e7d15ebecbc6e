"""Runs a transformers model on one sequence, a token at a time or several at once."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from maskwright._bitmask import allocate_bitmask, allowed_tokens, apply_bitmask
from maskwright._native import Compiler, Matcher
from maskwright._vocabulary import Vocabulary, spell

Messages = Sequence[Mapping[str, Any]]

_compilers: WeakKeyDictionary[Any, dict[tuple[int, ...], Compiler]] = WeakKeyDictionary()


def compiler_for(model: Any, tokenizer: Any) -> Compiler:
    """The compiler for a model, kept for as long as its tokenizer lives."""
    configured = model.generation_config.eos_token_id
    stops = {
        tokenizer.eos_token_id,
        *(configured if isinstance(configured, list) else [configured]),
    }
    stop_tokens = sorted(stops - {None})
    if not stop_tokens:
        raise ValueError("neither the model nor the tokenizer has a stop token")
    size = max(model.config.get_text_config().vocab_size, len(tokenizer))
    known, key = _compilers.setdefault(tokenizer, {}), (len(tokenizer), size, *stop_tokens)
    if key not in known:
        vocabulary = Vocabulary.from_huggingface(tokenizer, size=size, stop_tokens=stop_tokens)
        known[key] = Compiler(vocabulary)
    return known[key]


def encode_prompt(tokenizer: Any, messages: Messages, *, may_think: bool) -> list[int]:
    if getattr(tokenizer, "chat_template", True) is None:
        return list(tokenizer.encode("".join(f"{each['content']}\n\n" for each in messages)))
    # Templates of reasoning models read `enable_thinking`, and the others ignore it.
    options = {"add_generation_prompt": True, "enable_thinking": may_think, "return_dict": False}
    return list(tokenizer.apply_chat_template(list(messages), **options))


class Decoder:
    """Tokens wait in `pending` until logits are needed, and then take one forward pass together."""

    def __init__(
        self,
        model: Any,
        vocabulary: Vocabulary,
        prompt: list[int],
        temperature: float,
        random: np.random.Generator,
    ) -> None:
        if model.config.is_encoder_decoder:
            raise ValueError("only decoder-only models are supported; see LogitsProcessor")
        self.pending = list(prompt)
        self.forward_passes = 0
        self.forced_tokens = 0
        self.free_tokens = 0
        self._model, self._vocabulary = model, vocabulary
        self._temperature, self._random = temperature, random
        self._bitmask = allocate_bitmask(1, vocabulary.size)
        parameters = inspect.signature(model.forward).parameters
        # transformers is renaming this argument, and the field of the output with it.
        self._cache_name = "cache" if "cache" in parameters else "past_key_values"
        self._arguments: dict[str, Any] = {"use_cache": True, self._cache_name: None}
        if "logits_to_keep" in parameters:
            self._arguments["logits_to_keep"] = 1

    def require_room(self, tokens: int) -> None:
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if context and len(self.pending) + tokens > context:
            raise ValueError(
                f"a prompt of {len(self.pending)} tokens and {tokens} more to generate "
                f"do not fit the model's context of {context}"
            )

    def write(self, matcher: Matcher, most: int, *, fast_forward: bool) -> Iterator[bytes]:
        """Generates under `matcher` until it stops or has `most` tokens. Yields the text so far."""
        text = b""
        while not matcher.is_stopped and matcher.token_count < most:
            forced = matcher.forced_tokens() if fast_forward else []
            forced = forced[: min(matcher.validate(forced), most - matcher.token_count)]
            if not forced:
                matcher.fill_bitmask(self._bitmask)
                forced = self._only_choice(matcher) if fast_forward else []
            self.forced_tokens += len(forced)
            for token in forced or [self._sample(is_masked=True)]:
                if not matcher.accept(token):
                    raise ValueError("the model gives every allowed token a probability of zero")
                self.pending.append(token)
                if not matcher.is_stopped:
                    text += spell(self._vocabulary, token, is_first=matcher.token_count == 1)
            yield text

    def write_freely(self, most: int, until: bytes | None = None) -> Iterator[bytes]:
        """Generates up to `most` tokens with no mask. Yields the text so far.

        The token that stops it, or completes `until`, is counted but not fed to the model.
        """
        text = b""
        for count in range(most):
            token = self._sample(is_masked=False)
            self.free_tokens += 1
            text += spell(self._vocabulary, token, is_first=count == 0)
            if token in self._vocabulary.stop_tokens or (until and until in text):
                return
            self.pending.append(token)
            yield text

    def _only_choice(self, matcher: Matcher) -> list[int]:
        """The one token that the mask leaves, if so. Stop tokens count as one."""
        if np.count_nonzero(self._bitmask) > max(len(matcher.stop_tokens), 1):
            return []
        allowed = allowed_tokens(self._bitmask)
        return allowed[:1] if len(allowed) == 1 or set(allowed) <= set(matcher.stop_tokens) else []

    def _sample(self, *, is_masked: bool) -> int:
        logits = self._forward()
        if is_masked:
            apply_bitmask(logits, self._bitmask)
        if self._temperature > 0:
            # The maximum after Gumbel noise is a sample of the softmax.
            return int(
                np.argmax(logits + self._temperature * self._random.gumbel(size=len(logits)))
            )
        return int(np.argmax(logits))

    def _forward(self) -> NDArray[np.float32]:
        import torch

        # Once they have a state, recurrent models such as Mamba misread several tokens at once.
        has_state = any(getattr(self._arguments[self._cache_name], "is_linear", ()))
        with torch.inference_mode():
            ids = torch.tensor([self.pending], device=self._model.device)
            for part in ids.split(1, dim=1) if has_state else [ids]:
                output = self._model(input_ids=part, **self._arguments)
                self._arguments[self._cache_name] = getattr(output, self._cache_name)
                self.forward_passes += 1
        self.pending.clear()
        return np.array(output.logits[0, -1].float().cpu().numpy())
