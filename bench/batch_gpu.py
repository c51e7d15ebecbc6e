"""Times fill, upload and apply on a GPU beside XGrammar, then a model with and without a grammar.

Every result is checked. `--device cpu` tries the script out; its times mean nothing.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean, median
from time import perf_counter_ns
from typing import Any

import torch
import xgrammar
from transformers import AutoModelForCausalLM, AutoTokenizer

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
from compare.engines import Maskwright, XGrammar
from maskwright.integrations.torch import DeviceBitmask
from maskwright.integrations.transformers import LogitsProcessor

Stages = dict[str, Callable[[], Any]]


class OurPath(Maskwright):
    def stages(self, matchers: list[Any], logits: torch.Tensor) -> tuple[Any, Stages]:
        """The bitmask in CPU memory, and the parts of one step."""
        bitmask = DeviceBitmask(*logits.shape, logits.device)

        def upload() -> None:
            with bitmask.writing(len(matchers)):
                pass

        def step() -> None:
            bitmask.fill(matchers)
            bitmask.apply(logits)

        fill = partial(mw.fill_bitmasks, matchers, bitmask.host)
        apply = partial(bitmask.apply, logits)
        return bitmask.host, {"fill": fill, "upload": upload, "apply": apply, "whole step": step}


class XGrammarPath(XGrammar):
    def stages(self, matchers: list[Any], logits: torch.Tensor) -> tuple[Any, Stages]:
        host = xgrammar.allocate_token_bitmask(*logits.shape)
        host = host.pin_memory() if logits.is_cuda else host
        tensor = host.to(logits.device)
        stages: Stages = {
            "fill": self.filler(matchers, host),
            "upload": partial(tensor.copy_, host, non_blocking=True),
            "apply": partial(xgrammar.apply_token_bitmask_inplace, logits, tensor),
        }
        return host, stages | {"whole step": lambda: [stage() for stage in stages.values()]}


def microseconds(call: Callable[[], Any], device: torch.device) -> float:
    """Until the device has finished."""
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    began = perf_counter_ns()
    call()
    synchronize()
    return (perf_counter_ns() - began) / 1000


def time_stages(
    path: Any, names: list[str], sequences: list[Sequence], fresh: torch.Tensor
) -> dict[str, float]:
    times, logits = defaultdict(list), fresh.clone()
    for matchers, steps in batches(path, sequences, len(fresh)):
        host, stages = path.stages(matchers, logits)
        stages["apply"]()  # Compiles the kernel.
        for tokens in steps:
            logits.copy_(fresh)
            for name in names:
                times[name].append(microseconds(stages[name], fresh.device))
            expected = fresh.to("cpu", copy=True)
            mw.apply_bitmask(expected, host)
            assert logits.cpu().equal(expected)
            assert expected[range(len(tokens)), tokens].isfinite().all()
            advance(path, matchers, tokens)
    return {name: fmean(each) for name, each in times.items()}


def time_decoding(name: str, count: int, device: torch.device) -> dict[str, dict[str, float]]:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).to(device)
    # A string that never closes, so that both runs write `count` tokens.
    pattern = r'[^"\\\x00-\x1f]*'
    compiler = mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))
    processor = LogitsProcessor(compiler.compile(mw.Grammar.regex(pattern)), in_place=True)
    constraint = {"logits_processor": [processor], "stopping_criteria": [processor.overlap]}
    table = {}
    for size in BATCH_SIZES:
        inputs = tokenizer(["Tell a story."] * size, return_tensors="pt").to(device)
        lengths = {"min_new_tokens": count, "max_new_tokens": count}
        free = partial(model.generate, **inputs, **lengths, do_sample=True)
        runs = {"free": free, "constrained": partial(free, **constraint)}
        outputs = runs["constrained"]()[:, inputs.input_ids.shape[1] :]
        assert all(re.fullmatch(pattern, text) for text in tokenizer.batch_decode(outputs))
        rounds = [{key: microseconds(run, device) for key, run in runs.items()} for _ in range(5)]
        row = {key: median(times[key] for times in rounds) / count for key in runs}
        table[f"batch {size}"] = row | {
            "slower by, %": (row["constrained"] / row["free"] - 1) * 100
        }
    return table


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=128, help="how many the model writes")
    parser.add_argument("--device", type=torch.device, default="cuda")
    arguments = parser.parse_args()
    tokenizer = arguments.tokenizer
    peer = XGrammarPath(tokenizer)
    sequences = read_sequences(arguments, [Maskwright(tokenizer), peer])
    table = {}
    for size in BATCH_SIZES:
        logits = torch.randn(size, len(tokenizer), device=arguments.device)
        for name, path in ("Maskwright", OurPath(tokenizer)), ("XGrammar", peer):
            # Maskwright's caches are empty only in the first pass.
            first = time_stages(path, ["whole step"], sequences, logits)
            parts = time_stages(path, ["fill", "upload", "apply"], sequences, logits)
            whole = time_stages(path, ["whole step"], sequences, logits)
            table[f"batch {size}, {name}"] = parts | whole | {"at first use": first["whole step"]}
    print_table("µs", table)
    print_table("µs a step", time_decoding(arguments.model, arguments.tokens, arguments.device))


if __name__ == "__main__":
    main()
