"""Times filling and applying a batch of real masks on the CPU, beside XGrammar and llguidance.

Every result is checked. Compiling is not timed. At "first use" Maskwright's caches are empty;
"again" is new matchers for the same schemas, as when a server has seen them before.
"""

from collections.abc import Callable
from functools import partial
from statistics import fmean, median
from time import perf_counter_ns, process_time_ns
from typing import Any

import llguidance.torch
import torch
import xgrammar

import maskwright as mw
from batches import (
    BATCH_SIZES,
    Sequence,
    advance,
    argument_parser,
    batches,
    print_table,
    read_sequences,
)
from compare.engines import Llguidance, Maskwright, XGrammar

Clock = Callable[[], int]

APPLIERS: dict[str, Callable[[torch.Tensor, torch.Tensor], Any]] = {
    "Maskwright": mw.apply_bitmask,
    "XGrammar": xgrammar.apply_token_bitmask_inplace,
    "Llguidance": llguidance.torch.apply_token_bitmask_inplace,
    "plain write": lambda logits, _: logits.fill_(-torch.inf),
}


def microseconds(call: Callable[[], Any], clock: Clock) -> float:
    began = clock()
    call()
    return (clock() - began) / 1000


def time_fills(
    engine: Any, sequences: list[Sequence], bitmask: torch.Tensor, clock: Clock
) -> float:
    times, words = [], bitmask.numpy()
    for matchers, steps in batches(engine, sequences, len(bitmask)):
        fill = engine.filler(matchers, bitmask)
        for tokens in steps:
            times.append(microseconds(fill, clock))
            assert all(words[row, t // 32] >> t % 32 & 1 for row, t in enumerate(tokens))
            advance(engine, matchers, tokens)
    return fmean(times)


def real_bitmasks(engine: Any, sequences: list[Sequence], bitmask: torch.Tensor) -> list[Any]:
    """The first masks of each batch."""
    bitmasks = []
    for matchers, _ in batches(engine, sequences, len(bitmask)):
        engine.filler(matchers, bitmask)()
        bitmasks.append(bitmask.clone())
    return bitmasks


def time_applies(
    name: str, bitmasks: list[torch.Tensor], fresh: torch.Tensor, clock: Clock
) -> float:
    """The mean over the masks of each one's median time. The first call may compile a kernel."""
    logits, medians = fresh.clone(), []
    for bitmask in bitmasks:
        times = []
        for _ in range(7):
            logits.copy_(fresh)
            times.append(microseconds(partial(APPLIERS[name], logits, bitmask), clock))
        medians.append(median(times))
        if name != "plain write":
            allowed = (bitmask[:, :, None] >> torch.arange(32, dtype=torch.int32) & 1).flatten(1)
            assert logits.equal(fresh.masked_fill(allowed[:, : fresh.shape[1]] == 0, -torch.inf))
    return fmean(medians)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cpu-time", action="store_true", help="for one core of a busy machine")
    arguments = parser.parse_args()
    clock = process_time_ns if arguments.cpu_time else perf_counter_ns
    tokenizer = arguments.tokenizer
    peers = {"XGrammar": XGrammar(tokenizer), "Llguidance": Llguidance(tokenizer)}
    sequences = read_sequences(arguments, [Maskwright(tokenizer), *peers.values()])
    bitmasks = [xgrammar.allocate_token_bitmask(size, len(tokenizer)) for size in BATCH_SIZES]
    table = {}
    for bitmask in bitmasks:
        lazy = XGrammar(tokenizer, enable_dynamic_compilation=True)
        engines = {"Maskwright": Maskwright(tokenizer), "XGrammar, lazy masks": lazy} | peers
        for use in ("first use", "again"):
            table[f"batch {len(bitmask)}, {use}"] = {
                name: time_fills(engine, sequences, bitmask, clock)
                for name, engine in engines.items()
            }
    print_table("fill, µs", table)

    table = {}
    for bitmask in bitmasks:
        masks = real_bitmasks(Maskwright(tokenizer), sequences, bitmask)
        for dtype in (torch.float32, torch.bfloat16):
            logits = torch.randn(len(bitmask), len(tokenizer)).to(dtype)
            table[f"batch {len(bitmask)}, {str(dtype).removeprefix('torch.')}"] = {
                name: time_applies(name, masks, logits, clock) for name in APPLIERS
            }
    print_table("apply, µs", table)


if __name__ == "__main__":
    main()
