"""Times Maskwright beside its peers. It writes results.md and percentiles.png."""

import argparse
import os
from functools import partial
from pathlib import Path

# One thread each, which must be said before the libraries load.
os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

from transformers import AutoTokenizer

from . import report
from .cases import read_cases
from .engines import PEERS, Maskwright
from .native import run_native, run_program
from .operations import time_operations
from .replay import run_engine

OPERATION_CASES = 200


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder of MaskBench files, or JSON Lines")
    parser.add_argument("tokenizer", help="a Hugging Face name or folder")
    parser.add_argument("--start", type=int, default=0, help="how many cases to skip")
    parser.add_argument("--count", type=int, help="how many cases to read")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rust", help="bench/replay.rs, built")
    parser.add_argument("--c", help="bench/replay.c, built")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    return parser.parse_args()


def main() -> None:
    given = arguments()
    tokenizer = AutoTokenizer.from_pretrained(given.tokenizer)
    cases = read_cases(given.cases, tokenizer, given.start, given.count)
    if not cases:
        raise SystemExit(f"{given.cases} has no grammar with a valid text")
    engines = {"Maskwright": Maskwright} | {name: PEERS[name] for name in given.peers}
    outcomes = {name: run_engine(partial(make, tokenizer), cases) for name, make in engines.items()}
    ours = {"Maskwright": outcomes["Maskwright"]}
    tables = [report.verdicts(outcomes)]
    for peer in given.peers:
        pair = ours | {peer: outcomes[peer]}
        if places := report.passed_by_all(pair):
            tables.append(report.timings(pair, places))

    schemas = [cases[at] for at in report.passed_by_all(ours) if cases[at].kind == "json_schema"]
    if schemas:
        variants = {"Python": {}, 'Python, key_order="any"': {"key_order": "any"}}
        interfaces = {
            name: run_engine(partial(Maskwright, tokenizer, **options), schemas)
            for name, options in variants.items()
        }
        for name, program in ("Rust", given.rust), ("C", given.c):
            if program:
                interfaces[name] = run_native(program, tokenizer, schemas)
        tables.append(report.timings(interfaces, report.passed_by_all(interfaces)))
        if given.rust:
            tables.append(run_program([given.rust, "--threads"], tokenizer, schemas))

    shared = report.passed_by_all(outcomes)
    given.out.mkdir(parents=True, exist_ok=True)
    if shared:
        sample = [cases[at] for at in shared[:OPERATION_CASES]]
        tables.append(report.operations(time_operations(tokenizer, sample, engines)))
        report.plot(outcomes, given.out / "percentiles.png")
    (given.out / "results.md").write_text("\n".join(tables), encoding="utf-8")
    print(*tables, sep="\n")


main()
