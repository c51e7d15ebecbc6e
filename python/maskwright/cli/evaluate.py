"""`maskwright eval`."""

import argparse
import time
from dataclasses import asdict, replace
from typing import Any

from maskwright._decoding import compiler_for
from maskwright._generate import Conversation, Settings
from maskwright._results import Generation
from maskwright._target import target_of
from maskwright.cli import grammars, inputs, models, scores
from maskwright.cli.cases import Case, read_cases
from maskwright.cli.output import Status, note, print_json
from maskwright.cli.scores import Outcome, Timing

SUMMARY = "Compare a model's answers with and without the constraint"
EXAMPLES = """\
  maskwright eval cases.jsonl --grammar schema.json --max-tokens 64
  maskwright eval cases.jsonl --modes budget,no-fast-forward --json

Each line of CASES is {"prompt": ..., "expected": ..., "schema": ...}. The prompt is a
text or a list of messages. "expected" is optional, and so is "schema" with --grammar.
"""

_MODES: dict[str, dict[str, Any]] = {
    "unconstrained": {},
    "constrained": {"finish_in_budget": False},
    "budget": {},
    "no-fast-forward": {"fast_forward": False},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", help="JSON Lines, or - for standard input")
    parser.add_argument("--grammar", help=f"for cases with no schema: {grammars.GRAMMAR_HELP}")
    purpose = f"some of {','.join(_MODES)} (default: the first three)"
    parser.add_argument("--modes", type=_modes, default=list(_MODES)[:3], help=purpose)
    parser.add_argument("--limit", type=inputs.at_least(1), metavar="N", help="the first N cases")
    parser.add_argument("--cold-only", action="store_true", help="skip each case's second run")
    grammars.add_grammar_options(parser)
    models.add_model_options(parser, attempts=1)


def _modes(text: str) -> list[str]:
    modes = list(dict.fromkeys(text.split(",")))
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(_MODES)}")
    return modes


def run(args: argparse.Namespace) -> Status:
    from tqdm import tqdm

    inputs.refuse_two_readers(args.cases, args.grammar)
    cases, settings = read_cases(args), models.settings_of(args)
    model, tokenizer = models.load_model(args)
    runner = _Runner(model, tokenizer, is_repeated=not args.cold_only)
    outcomes: dict[str, list[Outcome]] = {mode: [] for mode in args.modes}
    # The modes take turns, so that a busy machine slows them all alike.
    for case in tqdm(cases, unit="case", leave=False, disable=None):
        for mode in args.modes:
            outcomes[mode].append(runner.run(case, mode, replace(settings, **_MODES[mode])))

    summaries = {mode: scores.summarise(each) for mode, each in outcomes.items()}
    for mode, each in outcomes.items():
        for outcome in filter(lambda outcome: outcome.refusal, each):
            note(f"line {outcome.line} counts as failed in {mode}: {outcome.refusal}")
    if args.json:
        details = {mode: [asdict(outcome) for outcome in each] for mode, each in outcomes.items()}
        print_json({"cases": len(cases), "summary": summaries, "outcomes": details})
    else:
        print(scores.report(summaries))
        print(f"\nn = {len(cases)}; 95% Wilson intervals; tokens, passes and seconds per case")
    return Status.SUCCESS


class _Runner:
    def __init__(self, model: Any, tokenizer: Any, *, is_repeated: bool) -> None:
        self._model, self._tokenizer, self._is_repeated = model, tokenizer, is_repeated
        self._compiler = compiler_for(model, tokenizer)
        # The model's first pass is slow, and that should not count against one mode.
        first = Settings(max_tokens=2, max_attempts=1, finish_in_budget=False)
        Conversation(model, tokenizer, target_of(True, {}), first).ask("Hello")

    def run(self, case: Case, mode: str, settings: Settings) -> Outcome:
        """Runs a case with empty caches, and again with full ones."""
        self._compiler.clear_cache()
        try:
            result, cold = self._timed(case, mode, settings)
            warm = self._timed(case, mode, settings)[1] if self._is_repeated else None
        except ValueError as error:  # Such as a budget that no answer fits.
            return scores.refused(case, str(error))
        return scores.judge(case, result, cold, warm)

    def _timed(self, case: Case, mode: str, settings: Settings) -> tuple[Generation[Any], Timing]:
        wall, cpu = time.perf_counter(), time.process_time()
        target = replace(target_of(case.output_type, case.options), parse=case.validate)
        is_constrained = mode != "unconstrained"
        conversation = Conversation(
            self._model, self._tokenizer, target, settings, is_constrained=is_constrained
        )
        result = conversation.ask(case.prompt)
        return result, Timing(time.perf_counter() - wall, time.process_time() - cpu)
