"""Judging the answers of `maskwright eval`, exactly as they were written, and adding them up."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from maskwright._results import Generation, Usage
from maskwright.cli.cases import Case, parse_strictly
from maskwright.cli.output import table

_NORMAL_95 = 1.959964


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Outcome:
    """One case in one mode. A score is None where it does not apply."""

    line: int
    parsed: bool | None
    field_accuracy: float | None
    valid: bool = False
    out_of_tokens: bool = False
    cut_short: bool = False
    text: str | None = None
    usage: Usage = field(default_factory=Usage)
    cold: Timing | None = None
    warm: Timing | None = None
    # Why the case could not be run.
    refusal: str | None = None


def refused(case: Case, refusal: str) -> Outcome:
    parsed, accuracy = False if case.is_json else None, 0.0 if case.expected else None
    return Outcome(case.line, parsed, accuracy, refusal=refusal)


def judge(case: Case, result: Generation[Any], cold: Timing, warm: Timing | None) -> Outcome:
    # The text alone decides, even where it ran out of tokens.
    values = _results(parse_strictly if case.is_json else str, result.text)
    accuracy = None
    if case.expected:
        accuracy = fmean(_field_scores(case.expected[0], values[0])) if values else 0.0
    return Outcome(
        line=case.line,
        parsed=bool(values) if case.is_json else None,
        field_accuracy=accuracy,
        valid=bool(_results(case.validate, result.text)),
        out_of_tokens=result.stop_reason == "out_of_tokens",
        cut_short=result.stop_reason == "cut_short",
        text=result.text,
        usage=result.usage,
        cold=cold,
        warm=warm,
    )


def _results(read: Callable[[str], Any], text: str) -> list[Any]:
    """What `read` makes of the text, or nothing if it refuses it."""
    try:
        return [read(text)]
    except ValueError:
        return []


def _field_scores(expected: Any, actual: Any) -> Iterator[bool]:
    """Whether each leaf of `expected` is in the same place in `actual`."""
    missing = object()
    if isinstance(expected, dict) and expected:
        members = actual if isinstance(actual, dict) else {}
        for key, value in expected.items():
            yield from _field_scores(value, members.get(key, missing))
    elif isinstance(expected, list) and expected:
        items = dict(enumerate(actual)) if isinstance(actual, list) else {}
        for index, value in enumerate(expected):
            yield from _field_scores(value, items.get(index, missing))
    else:
        yield expected == actual and isinstance(expected, bool) == isinstance(actual, bool)


def rate(scores: Sequence[float | None]) -> dict[str, float] | None:
    """The mean of scores from 0 to 1, with its Wilson interval. Each case counts once."""
    known = [score for score in scores if score is not None]
    if not known:
        return None
    mean, weight = fmean(known), _NORMAL_95**2 / len(known)
    centre = (mean + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    return {"rate": mean, "low": max(centre - margin, 0.0), "high": min(centre + margin, 1.0)}


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    def mean(values: Sequence[float]) -> float | None:
        return fmean(values) if values else None

    colds = [outcome.cold for outcome in outcomes if outcome.cold]
    warms = [outcome.warm for outcome in outcomes if outcome.warm]
    usages = [outcome.usage for outcome in outcomes if not outcome.refusal]
    rates = ["parsed", "valid", "field_accuracy", "out_of_tokens", "cut_short"]
    return {
        **{name: rate([getattr(outcome, name) for outcome in outcomes]) for name in rates},
        "prompt_tokens": mean([usage.prompt_tokens for usage in usages]),
        "generated_tokens": mean(
            [usage.reasoning_tokens + usage.output_tokens for usage in usages]
        ),
        "forward_passes": mean([usage.forward_passes for usage in usages]),
        "cold_seconds": mean([timing.seconds for timing in colds]),
        "warm_seconds": mean([timing.seconds for timing in warms]),
        "cold_cpu_seconds": mean([timing.cpu_seconds for timing in colds]),
        "warm_cpu_seconds": mean([timing.cpu_seconds for timing in warms]),
    }


def report(summaries: Mapping[str, Mapping[str, Any]]) -> str:
    def cell(name: str, value: Any) -> str:
        if isinstance(value, dict):
            return f"{value['rate']:.0%} ({value['low'] * 100:.0f}-{value['high'] * 100:.0f})"
        return "-" if value is None else f"{value:.{2 if name.endswith('seconds') else 1}f}"

    rows = [
        [name.replace("_", " "), *(cell(name, summary[name]) for summary in summaries.values())]
        for name in next(iter(summaries.values()))
    ]
    return table([["", *summaries], *rows])
