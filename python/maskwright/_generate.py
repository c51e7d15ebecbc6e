"""`generate`: a prompt and a type in, a validated value out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, overload

import numpy as np

from maskwright._decoding import Decoder, Messages, compiler_for, encode_prompt
from maskwright._results import Attempt, Generation, GenerationError, StopReason, Update, Usage
from maskwright._target import Target, describe, target_of

T = TypeVar("T")


@overload
def generate(
    model: Any, tokenizer: Any, prompt: str | Messages, output_type: type[T], **options: Any
) -> Generation[T]: ...
@overload
def generate(
    model: Any, tokenizer: Any, prompt: str | Messages, output_type: Any, **options: Any
) -> Generation[Any]: ...
def generate(
    model: Any, tokenizer: Any, prompt: str | Messages, output_type: Any, **options: Any
) -> Generation[Any]:
    """Has a transformers model answer `prompt`, a text or chat messages, with an `output_type`.

    That is anything Pydantic can describe, a JSON Schema or a `Grammar`. An answer that fails
    validation goes back to the model with its errors. If the last one fails too, this raises
    `GenerationError`.

    max_tokens: the most tokens of one answer, the stop token included; 512 by default.
    finish_in_budget: close the answer in time, and report "cut_short". With False, an answer that
        reaches `max_tokens` is left unfinished, and reports "out_of_tokens".
    reasoning_tokens: the most tokens of free reasoning before the answer; none by default.
    reasoning_end: the text that ends it: "</think>" if that is a token, or else "Answer:".
    check: gets each value, and refuses it by raising `ValueError` or returning False.
    max_attempts: how many answers to ask for at most; 3 by default.
    temperature, seed: how to sample. The default, 0, takes the likeliest token.
    show_schema: add the schema or grammar to the last message; on by default.
    fast_forward: feed forced tokens in one pass; on by default.
    on_update: gets an `Update` each time that the answer or the reasoning grows.

    Other options go to `Grammar.json_schema`, with `extra_keys="forbid"` and
    `whitespace="spaced"` as the defaults.
    """
    own = {name: options.pop(name) for name in Settings.__dataclass_fields__.keys() & options}
    settings, target = Settings(**own), target_of(output_type, options)
    result = Conversation(model, tokenizer, target, settings).ask(prompt)
    if result.attempts[-1].errors and result.stop_reason != "out_of_tokens":
        raise GenerationError(result.attempts)
    return result


@dataclass(frozen=True)
class Settings:
    """The options of `generate`."""

    max_tokens: int = 512
    finish_in_budget: bool = True
    reasoning_tokens: int = 0
    reasoning_end: str | None = None
    check: Callable[[Any], object] | None = None
    max_attempts: int = 3
    temperature: float = 0.0
    seed: int | None = None
    show_schema: bool = True
    fast_forward: bool = True
    on_update: Callable[[Update], object] | None = None

    def __post_init__(self) -> None:
        least = {"max_tokens": 1, "max_attempts": 1, "reasoning_tokens": 0, "temperature": 0}
        for name, bound in least.items():
            if not getattr(self, name) >= bound:
                raise ValueError(f"{name} is {getattr(self, name)}, but must be {bound} or more")


class Conversation:
    """Asks for an answer, and asks again with its errors."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        target: Target,
        settings: Settings,
        *,
        is_constrained: bool = True,
    ) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._target, self._settings = target, settings
        compiler = compiler_for(model, tokenizer)
        self._vocabulary = compiler.vocabulary
        self._compiled = compiler.compile(target.grammar) if is_constrained else None
        self._random = np.random.default_rng(settings.seed)
        self._attempts: list[Attempt] = []

    def ask(self, prompt: str | Messages) -> Generation[Any]:
        """Returns the failed attempts too, and does not raise for them."""
        messages = self._opening(prompt)
        while True:
            attempt = self._attempt(messages)
            value, errors = self._validate(attempt)
            self._attempts.append(replace(attempt, errors=tuple(errors)))
            is_last = len(self._attempts) == self._settings.max_attempts
            if not errors or is_last or attempt.stop_reason == "out_of_tokens":
                return Generation(tuple(self._attempts), value)
            listed = "".join(f"- {error}\n" for error in errors)
            feedback = f"That answer is not valid:\n{listed}Answer again, with this corrected."
            messages.append({"role": "assistant", "content": attempt.text})
            messages.append({"role": "user", "content": feedback})

    def _opening(self, prompt: str | Messages) -> list[Mapping[str, Any]]:
        messages = as_messages(prompt)
        notes = [self._target.instruction] if self._settings.show_schema else []
        if self._settings.reasoning_tokens:
            end = self._reasoning_end()
            notes.append(f'First reason step by step. Then write "{end}" and the answer.')
        note = "\n\n".join(filter(None, notes))
        if not note:
            return list(messages)
        # Not as a system message, which some templates refuse.
        *earlier, last = messages
        if last["role"] == "user" and isinstance(last.get("content"), str):
            return [*earlier, {**last, "content": f"{last['content']}\n\n{note}"}]
        return [*messages, {"role": "user", "content": note}]

    def _attempt(self, messages: Messages) -> Attempt:
        settings, most = self._settings, self._settings.max_tokens
        budget = most if settings.finish_in_budget else None
        matcher = self._compiled.matcher(max_tokens=budget) if self._compiled else None
        may_think = settings.reasoning_tokens > 0
        prompt = encode_prompt(self._tokenizer, messages, may_think=may_think)
        decoder = Decoder(self._model, self._vocabulary, prompt, settings.temperature, self._random)
        decoder.require_room(settings.reasoning_tokens + most)
        reasoning = self._reason(decoder) if may_think else ""
        reasoning_tokens = decoder.free_tokens

        output, pieces = b"", 0
        for output in (
            decoder.write(matcher, most, fast_forward=settings.fast_forward)
            if matcher
            else decoder.write_freely(most)
        ):
            pieces += 1
            self._report(reasoning, _whole_characters(output))

        reason: StopReason = "complete"
        if not (matcher.is_stopped if matcher else pieces < most):
            reason = "out_of_tokens"
        elif matcher and matcher.was_cut_short:
            reason = "cut_short"
        output_tokens = matcher.token_count if matcher else decoder.free_tokens - reasoning_tokens
        usage = Usage(
            len(prompt),
            reasoning_tokens,
            output_tokens,
            decoder.forced_tokens,
            decoder.forward_passes,
        )
        return Attempt(output.decode(errors="replace"), reasoning, reason, usage)

    def _reasoning_end(self) -> str:
        if self._settings.reasoning_end:
            return self._settings.reasoning_end
        has_token = len(self._tokenizer.encode("</think>", add_special_tokens=False)) == 1
        return "</think>" if has_token else "Answer:"

    def _reason(self, decoder: Decoder) -> str:
        """Lets the model write freely, and then finishes the end marker for it."""
        end, text = self._reasoning_end(), ""
        for written in decoder.write_freely(self._settings.reasoning_tokens, until=end.encode()):
            text = _whole_characters(written)
            self._report(text, "")
        begun = max(count for count in range(len(end)) if text.endswith(end[:count]))
        closing = end[begun:] if begun or text[-1:].isspace() else f"\n{end}"
        decoder.pending += self._tokenizer.encode(f"{closing}\n", add_special_tokens=False)
        return text.removesuffix(end[:begun]).strip()

    def _report(self, reasoning: str, text: str) -> None:
        if self._settings.on_update:
            attempt = len(self._attempts) + 1
            self._settings.on_update(Update(attempt, reasoning, text, self._target.is_json))

    def _validate(self, attempt: Attempt) -> tuple[Any, list[str]]:
        if attempt.stop_reason == "out_of_tokens":
            return None, [f"the answer is unfinished after {self._settings.max_tokens} tokens"]
        try:
            value = self._target.parse(attempt.text)
            if self._settings.check and self._settings.check(value) is False:
                return None, ["the value fails the caller's check"]
        except (ValueError, AssertionError) as error:
            return None, describe(error)
        return value, []


def as_messages(prompt: str | Messages) -> Messages:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    is_list = isinstance(prompt, Sequence) and len(prompt) > 0
    if not is_list or not all(isinstance(each, Mapping) and "role" in each for each in prompt):
        raise ValueError("a prompt is a text, or a list of messages that each have a role")
    return prompt


def _whole_characters(output: bytes) -> str:
    """The text of an output that may stop inside a character."""
    return output.decode(errors="ignore")
