"""Takes an engine through the cases, timing each step and checking each verdict."""

import multiprocessing
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from time import perf_counter_ns
from typing import Any

from .cases import Case

MOST_SECONDS = 30


@dataclass
class Outcome:
    """A verdict, and nanoseconds by what was timed. Only the times of a `pass` are used."""

    verdict: str
    times: dict[str, list[int]] = field(default_factory=dict)


def takes(engine: Any, compiled: Any, tokens: list[int], times: list[int]) -> bool:
    """Whether each token is in the mask when its turn comes."""
    (fill, accept, can_stop), mask = engine.cursor(compiled), engine.mask
    fill()
    for token in tokens[:-1]:
        if not int(mask[token // 32]) >> token % 32 & 1:
            return False
        began = perf_counter_ns()
        accept(token)
        fill()
        times.append(perf_counter_ns() - began)
    return can_stop() if can_stop else bool(int(mask[tokens[-1] // 32]) >> tokens[-1] % 32 & 1)


def run_case(engine: Any, case: Case) -> Outcome:
    try:
        began = perf_counter_ns()
        compiled = engine.compile(case.kind, case.grammar)
        engine.cursor(compiled).fill()
        times = {"first mask": [perf_counter_ns() - began], "step": [], "step again": []}
        passes = [(case.valid[0], times["step"]), (case.valid[0], times["step again"])]
        passes += [(tokens, []) for tokens in case.valid[1:]]
        taken = [takes(engine, compiled, *each) for each in passes]
        if any(takes(engine, compiled, tokens, []) for tokens in case.invalid):
            return Outcome("allows invalid")
    except Exception:  # The peers refuse with every type of exception.
        return Outcome("refused")
    return Outcome("pass" if all(taken) else "blocks valid", times)


def work(make: Callable[[], Any], cases: list[Case], pipe: Connection) -> None:
    engine = make()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The peers warn of each keyword that they drop.
    for case in cases:
        pipe.send(run_case(engine, case))


def run_engine(make: Callable[[], Any], cases: list[Case]) -> list[Outcome]:
    """In a process of its own, so that caches start empty. One that dies or hangs is replaced."""
    outcomes: list[Outcome] = []
    processes = multiprocessing.get_context("fork")
    while rest := cases[len(outcomes) :]:
        reader, writer = processes.Pipe(duplex=False)
        worker = processes.Process(target=work, args=(make, rest, writer))
        worker.start()
        writer.close()
        try:
            for _ in rest:
                if not reader.poll(MOST_SECONDS):
                    raise TimeoutError
                outcomes.append(reader.recv())
        except (EOFError, TimeoutError):
            outcomes.append(Outcome("hangs or crashes"))
        worker.kill()
        worker.join()
    return outcomes
