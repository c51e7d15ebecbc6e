"""What `generate` returns, reports along the way, and raises."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")

StopReason = Literal["complete", "cut_short", "out_of_tokens"]


@dataclass(frozen=True)
class Usage:
    """What was spent. `output_tokens` counts the stop token and the forced tokens."""

    prompt_tokens: int = 0
    reasoning_tokens: int = 0
    output_tokens: int = 0
    forced_tokens: int = 0
    forward_passes: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Attempt:
    """One answer of the model, with the errors that validation found in it."""

    text: str
    reasoning: str
    stop_reason: StopReason
    usage: Usage
    errors: tuple[str, ...] = ()


class GenerationError(ValueError):
    """No attempt gave a valid value. `attempts` holds them all."""

    def __init__(self, attempts: Sequence[Attempt]) -> None:
        super().__init__(attempts)
        self.attempts = tuple(attempts)

    def __str__(self) -> str:
        count, errors = len(self.attempts), "; ".join(self.attempts[-1].errors)
        return f"no valid answer in {count} attempt{'s' * (count != 1)}: {errors}"


@dataclass(frozen=True)
class Generation(Generic[T]):
    """The last attempt's answer, and the attempts that led to it."""

    attempts: tuple[Attempt, ...]
    _value: Any = field(default=None, repr=False)

    @property
    def value(self) -> T:
        """The typed value. An answer that ran out of tokens has none: `GenerationError`."""
        if self.attempts[-1].errors:
            raise GenerationError(self.attempts)
        value: T = self._value
        return value

    @property
    def text(self) -> str:
        return self.attempts[-1].text

    @property
    def reasoning(self) -> str:
        return self.attempts[-1].reasoning

    @property
    def stop_reason(self) -> StopReason:
        """ "cut_short" is valid, but `max_tokens` closed it before the model would have."""
        return self.attempts[-1].stop_reason

    @property
    def usage(self) -> Usage:
        """The total over all attempts."""
        return sum((attempt.usage for attempt in self.attempts), Usage())


@dataclass(frozen=True)
class Update:
    """An answer as far as it is written. `attempt` counts from 1, and each starts afresh."""

    attempt: int
    reasoning: str
    text: str
    is_json: bool

    @property
    def partial(self) -> Any:
        """The JSON value so far, not validated, or None. For other grammars, the text."""
        if not self.is_json:
            return self.text

        from pydantic_core import from_json

        try:
            return from_json(self.text, allow_partial="trailing-strings")
        except ValueError:  # No value has begun, or it is a number or a word that has not ended.
            return None
