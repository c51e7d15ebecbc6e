"""The `maskwright` command."""

import io
import json
import os
import re
import subprocess
import sys

import jsonschema
import pytest

from maskwright.cli import main, models, scores
from stand_ins import ScriptedModel
from support import PERSON, PERSON_TEXT

ADA = '{"name": "Ada", "age": 36, "pets": []}'
FILES = {
    "person.json": json.dumps(PERSON, indent=2),
    "digits.regex": r"\d+",
    "lines.gbnf": 'root ::= line+\nline ::= [a-z]+ "\\n"',
    "pair.lark": 'start: WORD "=" WORD\nWORD: /[a-z]+/',
    "colours.txt": "red\ndark (blue)",
    "tag.json": '{"type": "structural_tag", "format": {"type": "const_string", "value": "hi"}}',
    "models.py": """
from __future__ import annotations
from typing import Annotated
from pydantic import AfterValidator, BaseModel

def even(number):
    assert number % 2 == 0, "it is odd"
    return number

class Count(BaseModel):
    n: Annotated[int, AfterValidator(even)]
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command among FILES, and gives its status, output and error output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return main(arguments), *capsys.readouterr()

    return run


@pytest.fixture
def script(monkeypatch, tokenizer):
    def script(*replies):
        model = ScriptedModel(tokenizer, *replies)
        monkeypatch.setattr(models, "load_model", lambda args: (model, tokenizer))

    return script


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_files_as_people_save_them(run, tmp_path, start, line_end, end):
    def saved(text):
        return (start + (text + end).replace("\n", line_end)).encode()

    for name, text, *options in [
        ("person.json", PERSON_TEXT),
        ("digits.regex", "12"),
        ("lines.gbnf", "ab\ncd"),
        ("pair.lark", "a=b"),
        ("tag.json", "hi"),
        ("colours.txt", "dark (blue)", "--kind=choice"),
    ]:
        (tmp_path / name).write_bytes(saved(FILES[name]))
        assert run("check", name, "-", *options, stdin=saved(text))[0] == 0, name
        assert run("check", name, "", *options)[0] == 1, name


@pytest.mark.parametrize(
    ("grammar", "text", "message"),
    [
        (
            "digits.regex",
            "1é",
            "refused 'é' at byte 1 (line 1, column 2), after '1'; expected '0'-'9', the end",
        ),
        (
            "pair.lark",
            "a=",
            "the text ends too soon, at byte 2 (line 1, column 3), after 'a='; expected 'a'-'z'",
        ),
        (
            "lines.gbnf",
            "a\nb1",
            "refused '1' at byte 3 (line 2, column 2), after 'b'; expected '\\n', 'a'-'z'",
        ),
        (
            "person.json",
            '{"nick',
            """refused 'i' at byte 3 (line 1, column 4), after '{"n'; expected 'ame"'""",
        ),
    ],
)
def test_check_shows_the_first_fault(run, grammar, text, message):
    status, out, _ = run("check", grammar, text)
    assert (status, out.splitlines()[-1]) == (1, message)
    result = json.loads(run("check", grammar, text, "--json")[1])
    assert not result["matches"]
    assert f"byte {result['fault']['offset']} " in message


def test_check_lists_what_is_not_enforced(run):
    schema = json.dumps({"pattern": r"(a)\1", "format": "colour"}).encode()
    status, out, _ = run("check", "-", "--on-unsupported=relax", stdin=schema)
    assert status == 0
    assert re.search("note: .*colour", out)
    assert re.search("not enforced: .*backreference", out)


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["check", "absent.json"], b"", "absent.json: No such file"),
        (["check", "."], b"", "Is a directory"),
        (["check", "colours.txt"], b"", "pass --kind"),
        (["check", "-"], b'{"type": ', "standard input: "),
        (["check", "-"], "{}".encode("utf-16"), "not UTF-8"),
        (["check", "-", "-"], b"{}", "only one argument"),
        (["check", "--kind=regex", "--inline", "a("], b"", "column 2"),
        (["check", "models.py:Absent"], b"", "cannot load models.py:Absent"),
        (["sample", "person.json", "--max-bytes=3"], b"", "--max-bytes"),
        (["explain", "digits.regex", "1", "--tokenizer=./absent"], b"", "cannot load ./absent"),
        (["eval", "-"], b"", "holds no cases"),
        (["eval", "-"], b'\n{"prompt": "a"}', 'line 2: it has no "schema"'),
        (["eval", "-"], b'{"prompt": 1, "schema": {}}', "line 1: a prompt is"),
        (["eval", "-"], b'{"prompt": "a", "schema": {"pattern": "{a}"}}', "cannot judge"),
        (["eval", "-"], b"{", "line 1: not JSON"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, stdin, message):
    status, out, err = run(*arguments, stdin=stdin)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("name", "reference"),
    [("shop", ["shop/orders.py:Order"]), ("store", ["--kind=type", "store.orders:Order"])],
)
def test_a_type_that_imports_from_its_project(run, tmp_path, name, reference):
    (tmp_path / name).mkdir()
    (tmp_path / name / "shop_units.py").write_text("Count = int")
    module = "shop_units" if name == "shop" else "store.shop_units"
    (tmp_path / name / "orders.py").write_text(f"from {module} import Count\nOrder = list[Count]")
    assert [run("check", *reference, text)[0] for text in ("[1]", "[true]")] == [0, 1]


def test_explain(run):
    text = ADA.replace("36", "360")
    status, out, _ = run("explain", "person.json", text, "--whitespace=spaced", "--json")
    result = json.loads(out)
    steps = [(step["text"], step["verdict"]) for step in result["steps"]]
    assert (status, result["fault"]["offset"]) == (1, text.index("0"))
    assert ("age", "forced") in steps
    assert steps[-3:] == [("3", "chosen"), ("6", "chosen"), ("0", "refused")]
    status, out, _ = run("explain", "digits.regex", "12")
    assert (status, out.splitlines()[1].split()[2:]) == (0, ["chosen", "'1'"])


def test_sample(run):
    status, out, _ = run("sample", "person.json", "-n", "40", "--seed", "1")
    values = [json.loads(line) for line in out.split("\n")[:-1]]
    assert (status, len(values)) == (0, 40)
    for value in values:
        jsonschema.validate(value, PERSON)
    assert {len(value["pets"]) for value in values} == {0, 1, 2}
    assert run("sample", "person.json", "-n", "40", "--seed", "1")[1] == out
    for line in run("sample", "lines.gbnf", "--max-bytes=5", "--json")[1].splitlines():
        assert re.fullmatch(r"(?=(?s:.{,5})\Z)([a-z]+\n)+", json.loads(line)["text"])


def test_samples_stay_short(run):
    for regex in ["[^;]+;[a-z]+@", r".*\.json"]:
        lines = run("sample", "--kind=regex", "--inline", regex, "--seed=1", "--json")[1]
        texts = [json.loads(line)["text"] for line in lines.splitlines()]
        assert all(re.fullmatch(regex, text) and len(text) < 80 for text in texts)


def test_generate(run, script):
    script(ADA)
    assert run("generate", "person.json", "-", stdin=b"Who?") == (0, ADA + "\n", "")
    assert json.loads(run("generate", "person.json", "Who?", "--json")[1])["value"]["age"] == 36
    script("1" * 20)
    assert run("generate", "digits.regex", "Count.", "--max-tokens=4")[:2] == (3, "111\n")


def test_a_pipe_gets_only_the_repaired_answer(run, script):
    script('{"n": 1}', '{"n": 2}')
    assert run("generate", "models.py:Count", "How many?")[:2] == (0, '{"n": 2}\n')
    status, out, err = run("generate", "models.py:Count", "How many?", "--attempts=1")
    assert (status, out) == (1, "")
    assert "it is odd" in err


def test_eval_judges_answers_as_they_are(run, script):
    case = {"prompt": "Who?", "schema": PERSON, "expected": {"name": "Ada", "age": 37}}

    def rates(reply, *options):
        script(reply)
        out = run("eval", "-", "--json", *options, stdin=json.dumps(case).encode())[1]
        names = ["parsed", "valid", "field_accuracy", "out_of_tokens"]
        summaries = json.loads(out)["summary"].values()
        return [[summary[name]["rate"] for name in names] for summary in summaries]

    assert rates(ADA) == [[1, 1, 0.5, 0]] * 3
    assert rates(f"```json\n{ADA}\n```", "--modes=unconstrained") == [[0, 0, 0, 0]]
    assert rates(ADA.replace("36", "360"), "--modes=unconstrained") == [[1, 0, 0.5, 0]]
    long = ADA.replace("Ada", "1" * 12)
    assert rates(long, "--max-tokens=22") == [[0, 0, 0, 1], [0, 0, 0, 1], [1, 1, 0, 0]]


def test_eval_counts_retries(run, script, tokenizer):
    script("warming up", '{"n": 1}', '{"n": 2}')
    options = ["--grammar=models.py:Count", "--modes=budget", "--attempts=2"]
    out = run("eval", "-", *options, stdin=b'{"prompt": "How many?"}\r\n')[1]
    assert re.search(r"valid +\| 100% \(21-100\)", out)
    each = len(tokenizer.encode('{"n": 1}')) + 1
    assert re.search(rf"generated tokens +\| {2 * each}.0", out)


def test_wilson_interval():
    assert scores.rate([1] * 81 + [0] * 182) == pytest.approx(
        {"rate": 0.308, "low": 0.2553, "high": 0.3662}, abs=1e-4
    )


def test_runs_as_a_module_without_torch_and_writes_utf_8():
    code = "import runpy, sys; sys.modules['torch'] = None; runpy.run_module('maskwright')"
    command = [sys.executable, "-c", code, "sample", "--kind=choice", "--inline", "é", "-n1"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output(command, env=environment).decode() == "é\n"
