"""`maskwright sample`."""

import argparse
import bisect
import random
import string

from maskwright import CompiledGrammar, Compiler, Matcher, allocate_bitmask, allowed_tokens
from maskwright.cli import grammars, inputs
from maskwright.cli.output import Status, print_json
from maskwright.cli.texts import STOP_TOKEN, byte_vocabulary

SUMMARY = "Print random outputs that follow a grammar, with no model"
EXAMPLES = """\
  maskwright sample schema.json --count 100 --seed 1
  maskwright sample models.py:Invoice --indent 2
  maskwright sample --kind regex --inline '[A-Z]{3}-\\d{4}'
"""

# Uniform bytes would give noise. These weights give words, and containers with a few members.
_LIKELY = {
    **dict.fromkeys(string.punctuation + string.ascii_uppercase + "\n", 0.02),
    **dict.fromkeys(string.digits + "[]{}", 0.1),
    **dict.fromkeys(string.ascii_lowercase + ' ",', 0.3),
    "\\": 0.002,
}
_WEIGHTS = [_LIKELY.get(chr(byte), 0.002) for byte in range(256)] + [0.1]
# These move on in the grammar. A backslash or part of a character would only seem to.
_WAYS_OUT = {*range(0x80), STOP_TOKEN} - {ord("\\")}
_CHANCE_TO_MOVE_ON = 0.15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grammar", metavar="GRAMMAR", help=grammars.GRAMMAR_HELP)
    positive = inputs.at_least(1)
    parser.add_argument("-n", "--count", type=positive, default=5, help="(default: 5)")
    parser.add_argument("--seed", type=int, help="for the same outputs each time")
    parser.add_argument("--max-bytes", type=positive, default=4096, help="(default: 4096)")
    grammars.add_grammar_options(parser)


def run(args: argparse.Namespace) -> Status:
    grammar = grammars.load_grammar(args, for_writing=True)
    compiled, rng = Compiler(byte_vocabulary()).compile(grammar), random.Random(args.seed)
    try:
        compiled.matcher(max_tokens=args.max_bytes + 1)
    except ValueError as error:
        raise ValueError(f"--max-bytes is too small (a token is a byte here): {error}") from None
    for _ in range(args.count):
        text = sample(compiled, rng, args.max_bytes)
        if args.json:
            print_json({"text": text})
        else:
            print(text)
    return Status.SUCCESS


def sample(compiled: CompiledGrammar, rng: random.Random, max_bytes: int) -> str:
    """One output of a grammar that is compiled for the byte vocabulary."""
    matcher = compiled.matcher(max_tokens=max_bytes + 1)
    before: list[int] = []
    while not matcher.is_stopped:
        allowed = _allowed(matcher)
        # Nothing else would end a field like `[^;]+` soon.
        if allowed != before or rng.random() > _CHANCE_TO_MOVE_ON:
            matcher.accept(_pick(allowed, rng))
        elif ways_out := [token for token in allowed if _moves_on(matcher, token, allowed)]:
            matcher.accept(_pick(ways_out, rng))
        else:
            # Leaving takes several bytes, as in `.*\.json`, and a tight budget knows which.
            guide = _with_least_budget(compiled, matcher.tokens, max_bytes + 1)
            seen = set(allowed) - {STOP_TOKEN}
            while not (ways_out := sorted(set(_allowed(matcher)) - seen)):
                token = _pick(_allowed(guide), rng)
                guide.accept(token)
                matcher.accept(token)
            matcher.accept(_pick(ways_out, rng))
        before = allowed
    return matcher.output.decode()


def _pick(tokens: list[int], rng: random.Random) -> int:
    return rng.choices(tokens, [_WEIGHTS[token] for token in tokens])[0]


def _with_least_budget(compiled: CompiledGrammar, tokens: list[int], most: int) -> Matcher:
    """A matcher that has accepted `tokens`, and can only finish in the shortest way."""

    def fits(budget: int) -> bool:
        try:
            return compiled.matcher(max_tokens=budget).validate(tokens) == len(tokens)
        except ValueError:  # No output at all fits.
            return False

    least = bisect.bisect_left(range(most), True, lo=len(tokens) + 1, key=fits)
    matcher = compiled.matcher(max_tokens=least)
    for token in tokens:
        matcher.accept(token)
    return matcher


def _allowed(matcher: Matcher) -> list[int]:
    bitmask = allocate_bitmask(1, len(_WEIGHTS))
    matcher.fill_bitmask(bitmask)
    return allowed_tokens(bitmask)


def _moves_on(matcher: Matcher, token: int, allowed: list[int]) -> bool:
    after = matcher.fork()
    return token in _WAYS_OUT and after.accept(token) and _allowed(after) != allowed
