"""The code in the README, the manual and examples/ runs."""

import json
import re
import runpy
import shlex
import sys

import jsonschema
import pytest

import run_examples
from maskwright.cli import main
from support import ROOT

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [*filter(run_examples.examples, PAGES)], ids=lambda page: page.name
)
def test_page(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    run_examples.run(page, run_examples.examples(page))


def test_console_sessions(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/cli.md").read_text(encoding="utf-8")
    sessions = re.findall(r"^\$ maskwright (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert sessions
    for command, output in sessions:
        main(shlex.split(command))
        assert capsys.readouterr().out == output


def test_logits_processor_example(monkeypatch, capsys):
    schema = ROOT / "examples/person.schema.json"
    monkeypatch.setattr(sys, "argv", ["logits_processor.py", str(schema)])
    runpy.run_path(ROOT / "examples/logits_processor.py")
    jsonschema.validate(json.loads(capsys.readouterr().out), json.loads(schema.read_bytes()))
