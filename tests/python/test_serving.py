"""The parts of the server plugins that need no server. tests/servers has the rest."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pytest

import maskwright as mw
from maskwright.integrations._serving import (
    Constraint,
    Settings,
    Source,
    fill_rows,
    is_on,
    replace,
    wrap,
)
from maskwright.integrations.vllm._steps import Steps
from support import ROOT, STOP, byte_vocabulary, matches

SIZE = STOP + 1
ANYTHING = "anything"


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    monkeypatch.delenv("MASKWRIGHT_OPTIONS", raising=False)
    monkeypatch.delenv("MASKWRIGHT_LIMITS", raising=False)


def constraint(pattern="ab[cd]", stop_tokens=None):
    compiled = mw.Compiler(byte_vocabulary()).compile_source("regex", pattern)
    return Constraint(compiled, stop_tokens)


def doomed():
    """One that has taken tokens until the next mask goes past a limit."""
    tokens = [b"a" * 8 if byte == 0 else bytes([byte]) for byte in range(256)]
    vocabulary = mw.Vocabulary.from_bytes(tokens, size=SIZE, stop_tokens=[STOP])
    compiler = mw.Compiler(vocabulary, mw.Limits(step_work=3_000))
    compiled = compiler.compile_source("gbnf", 'root ::= root root | root root root | "a"')
    scout, bitmask = compiled.matcher(), mw.allocate_bitmask(1, SIZE)
    with pytest.raises(mw.LimitError):
        all(scout.fill_bitmask(bitmask) or scout.accept(ord("a")) for _ in range(10_000))
    result = Constraint(compiled, None)
    assert result.accept(scout.tokens)
    return result


def rows_of(bitmask):
    """Each row as text, with `$` for the stop token."""
    return [
        ANYTHING
        if (row == -1).all()
        else "".join("$" if token == STOP else chr(token) for token in mw.allowed_tokens(row))
        for row in bitmask
    ]


def blank(rows):
    return np.zeros_like(mw.allocate_bitmask(rows, SIZE))


def test_accepts_all_or_nothing():
    subject = constraint()
    assert subject.accept([])
    assert not subject.accept(b"abx")
    assert subject.accept([*b"abc", STOP, ord("x")])
    assert subject.is_terminated()
    subject.rollback(2)
    assert not subject.is_terminated()
    assert subject.valid_prefix([ord("d"), STOP, STOP]) == [ord("d"), STOP]
    subject.reset()
    assert subject.valid_prefix([*b"abx"]) == [*b"ab"]


def test_a_requests_stop_token_is_not_text():
    subject, bitmask = constraint("a[,;]", stop_tokens={STOP, ord(",")}), blank(3)
    subject.fill_draft(b"a;", bitmask, 0)
    assert rows_of(bitmask) == ["a", ";", ",$"]


@pytest.mark.parametrize(
    ("draft", "rows"),
    [
        ([], ["a"]),
        ([*b"abd"], ["a", "b", "cd", "$"]),
        ([*b"axb"], ["a", "b", ANYTHING, ANYTHING]),
        ([ord("a"), -1, -1], ["a", "b", ANYTHING, ANYTHING]),
        ([*b"abc", STOP, STOP], ["a", "b", "cd", "$", ANYTHING, ANYTHING]),
    ],
)
def test_drafts(draft, rows):
    subject, bitmask = constraint(), blank(len(rows) + 2)
    subject.fill_draft(draft, bitmask, 1)
    assert rows_of(bitmask) == ["", *rows, ""]
    assert subject.matcher.tokens == []


def test_a_failure_raises_nothing_and_spares_the_batch(caplog):
    failing, stopped, bitmask = doomed(), constraint(""), blank(4)
    assert stopped.accept([STOP])
    fill_rows([failing, constraint(), stopped], bitmask, [2, 0, 3])
    assert rows_of(bitmask) == ["a", "", ANYTHING, ANYTHING]
    assert "step_work" in failing.failure

    failing.rollback(1)
    failing.fill_draft(b"a", bitmask, 0)
    assert rows_of(bitmask) == [ANYTHING] * 4
    assert failing.valid_prefix([STOP]) == failing.forced_tokens(8) == []
    assert not failing.accept([STOP])
    assert len(caplog.records) == 1


def test_misuse_by_the_server_fails_one_request_too():
    subject = constraint()
    assert not subject.accept([SIZE])
    assert "outside" in subject.failure


def test_the_first_space_is_output():
    vocabulary = mw.Vocabulary.from_bytes([b"a", b" a", b" "], drops_leading_space=True)
    subject = Constraint(mw.Compiler(vocabulary).compile_source("regex", "a"), None)
    assert not subject.accept([1])
    assert subject.accept([0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('root ::= "a"', "gbnf"),
        ('\ufeff# a: comment\r\nroot\r\n  ::= "a"\r\n', "gbnf"),
        ('root[capture="a:b"] ::= "a"', "gbnf"),
        ('start: "::="', "lark"),
        ('// not ::= this\nstart: "a"\n  | ["::="]\n  | /::=/', "lark"),
    ],
)
def test_gbnf_or_lark(text, expected):
    assert Source.context_free(text).kind == expected


@pytest.mark.parametrize(
    ("source", "content"),
    [
        (Source("json_schema", '\ufeff{"const": 9007199254740993}'), "9007199254740993"),
        (Source("regex", 'a"+'), 'a""'),
        (Source("gbnf", 'root ::= "a"'), "a"),
        (Source("lark", 'start: "a"'), "a"),
    ],
)
def test_framing(source, content):
    def frame(node):
        tag = {"type": "tag", "begin": "<", "content": node, "end": ">"}
        return {"type": "structural_tag", "format": tag}

    grammar = mw.Grammar.structural_tag(source.framed(frame).content)
    assert matches(grammar, f"<{content}>")
    assert not matches(grammar, content)


@pytest.mark.parametrize(
    ("options", "flags", "allowed", "refused"),
    [
        ("", {}, '{"a":  1}', '{"a":1,"b":2}'),
        ('{"extra_keys": "schema"}', {}, '{"a":1,"b":2}', "[]"),
        ("", {"compact": True}, '{"a":1}', '{"a": 1}'),
        ("", {"max_whitespace": 1}, '{"a": 1}', '{"a":  1}'),
        ('{"indent": null, "extra_keys": null}', {"compact": True}, '{"a":1}', '{"a":1,"b":2}'),
        ('{"whitespace": "spaced"}', {"compact": True}, '{"a": 1}', '{"a":1}'),
    ],
)
def test_settings(monkeypatch, byte_compiler, options, flags, allowed, refused):
    monkeypatch.setenv("MASKWRIGHT_OPTIONS", options)
    source = Source("json_schema", json.dumps({"type": "object", "properties": {"a": True}}))
    grammar = source.compile(byte_compiler, Settings.read(**flags)).grammar
    assert matches(grammar, allowed)
    assert not matches(grammar, refused)


def test_limits_apply_to_the_check(monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_LIMITS", '{"grammar_bytes": 3}')
    with pytest.raises(mw.LimitError, match="grammar_bytes"):
        Source("regex", "abcd").check(Settings.read())


@pytest.mark.parametrize("variable", ["MASKWRIGHT_OPTIONS", "MASKWRIGHT_LIMITS"])
@pytest.mark.parametrize("value", ["{", "[]", '{"nonsense": 1}', '{"indent": -1, "nesting": -1}'])
def test_a_bad_setting_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ValueError, match=variable):
        Settings.read()


def test_a_switch_is_not_guessed(monkeypatch):
    monkeypatch.setenv("SWITCH", "off")
    with pytest.raises(ValueError, match="SWITCH must be 0 or 1"):
        is_on("SWITCH")


class Server:
    def greet(self, name):
        return f"hello {name}"


def test_wrapping_is_checked_and_happens_once(monkeypatch):
    def loudly(stock, server, name):
        return stock(server, name) + "!"

    monkeypatch.setattr(Server, "greet", Server.greet)
    with pytest.raises(TypeError, match=r"Server.greet takes \['name'\], not \['title'\]"):
        wrap(f"{__name__}:Server.greet", lambda stock, server, title: None)
    wrap(f"{__name__}:Server.greet", loudly)
    wrap(f"{__name__}:Server.greet", loudly)
    assert Server().greet(name="you") == "hello you!"


def test_replacing_is_checked():
    server = Server()
    with pytest.raises(TypeError, match=r"Server.greet takes \['name'\], not \['title'\]"):
        replace(server, "greet", lambda title: title)
    with pytest.raises(AttributeError, match="wave"):
        replace(server, "wave", lambda name: name)
    replace(server, "greet", lambda name: name)
    assert (server.greet("you"), Server().greet("you")) == ("you", "hello you")


def test_entry_points_load_without_heavy_imports():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    points = [EntryPoint("maskwright", group["maskwright"], "") for group in groups.values()]
    script = "".join(f"from {point.module} import {point.attr}\n" for point in points)
    script += "import sys; assert not {'torch', 'vllm', 'sglang'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def vllm_steps(method):
    """For a manager whose reasoning rows allow only `r`, and drafts of up to two tokens."""

    def stock_bitmask(requests, ids, drafts):
        bitmask = blank(3 * len(ids))
        bitmask[:, ord("r") // 32] = 1 << ord("r") % 32
        return bitmask

    manager = SimpleNamespace(
        grammar_bitmask=stock_bitmask, reasoner_cls=object, enable_in_reasoning=False
    )
    config = SimpleNamespace(
        num_spec_tokens_for_verification=2,
        scheduler_config=SimpleNamespace(max_num_seqs=4),
        model_config=SimpleNamespace(get_vocab_size=lambda: SIZE),
        speculative_config=SimpleNamespace(custom_method=method),
    )
    return Steps(manager, config)


def vllm_request(pattern, reasoning_ended=True, bad_words=None):
    structured = SimpleNamespace(grammar=constraint(pattern), reasoning_ended=reasoning_ended)
    params = SimpleNamespace(bad_words=bad_words, allowed_token_ids=None)
    return SimpleNamespace(structured_output_request=structured, sampling_params=params)


@pytest.mark.parametrize(("method", "draft_row"), [(None, "xy"), ("maskwright", "x")])
def test_vllm_batch(method, draft_row):
    requests = {
        "plain": vllm_request("p"),
        "reasoning": vllm_request("q", reasoning_ended=False),
        "drafting": vllm_request("[xy]z"),
    }
    bitmask = vllm_steps(method).grammar_bitmask(requests, [*requests], {"drafting": [ord("x")]})
    rows = rows_of(bitmask)
    assert (len(rows), rows[0], rows[3:6], rows[6:8]) == (9, "p", ["r"] * 3, [draft_row, "z"])


@pytest.mark.parametrize(
    ("request_fields", "draft"),
    [({}, b"ab"), ({"reasoning_ended": False}, b""), ({"bad_words": ["b"]}, b"")],
)
def test_vllm_forced_drafts(request_fields, draft):
    request = vllm_request("abc", **request_fields)
    assert vllm_steps("maskwright").forced_draft(request, [0, 0]) == [*draft]
