"""Tables in Markdown, and the plot."""

from collections import Counter
from pathlib import Path

import matplotlib.figure
import matplotlib.ticker
import numpy as np

from .replay import Outcome

TIMED = ("first mask", "step", "step again")
VERDICTS = ("pass", "refused", "blocks valid", "allows invalid", "hangs or crashes")
Outcomes = dict[str, list[Outcome]]


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows]) + "\n"


def figure(micros: float) -> str:
    return f"{micros:,.{2 if micros < 1 else 1 if micros < 100 else 0}f}"


def passed_by_all(outcomes: Outcomes) -> list[int]:
    rows = enumerate(zip(*outcomes.values(), strict=True))
    return [place for place, row in rows if all(outcome.verdict == "pass" for outcome in row)]


def microseconds(outcomes: list[Outcome], places: list[int], timed: str) -> np.ndarray:
    return np.array([time for place in places for time in outcomes[place].times[timed]]) / 1000


def verdicts(outcomes: Outcomes) -> str:
    counts = {name: Counter(each.verdict for each in own) for name, own in outcomes.items()}
    rows = [[name, *(f"{own[verdict]:,}" for verdict in VERDICTS)] for name, own in counts.items()]
    return table(["", *VERDICTS], rows)


def timings(outcomes: Outcomes, places: list[int]) -> str:
    def cell(own: list[Outcome], timed: str) -> str:
        times = microseconds(own, places, timed)
        return " / ".join(map(figure, [times.mean(), *np.percentile(times, [50, 99])]))

    rows = [[name, *(cell(own, timed) for timed in TIMED)] for name, own in outcomes.items()]
    return table([f"{len(places):,} cases; µs, mean / p50 / p99", *TIMED], rows)


def operations(means: dict[str, dict[str, float]]) -> str:
    def row(name: str) -> list[str]:
        return [name, *(figure(own[name]) if name in own else "" for own in means.values())]

    return table(["mean µs", *means], list(map(row, means["Maskwright"])))


def plot(outcomes: Outcomes, path: Path) -> None:
    places, percentiles = passed_by_all(outcomes), [25, 50, 75, 90, 95, 99, 99.9]
    sheet = matplotlib.figure.Figure(figsize=(9, 3.4), layout="constrained")
    for axes, timed in zip(sheet.subplots(1, 2), ("step", "first mask"), strict=True):
        for name, own in outcomes.items():
            times = np.percentile(microseconds(own, places, timed), percentiles)
            axes.plot([f"p{each}" for each in percentiles], times, marker="o", label=name)
        axes.set(title=f"{timed.capitalize()}, µs (lower is better)", yscale="log")
        axes.yaxis.set_major_formatter(matplotlib.ticker.StrMethodFormatter("{x:,.0f}"))
        axes.grid(alpha=0.3)
    sheet.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    sheet.savefig(path, dpi=110)
