"""The manual's examples run, its links lead somewhere, and it names every command."""

import re
from pathlib import Path

import pytest

from vitrail.cli.app import COMMANDS, app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = {page: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for page in PAGES}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=name_of)
def test_python_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "vitrail-demo/" in "".join(EXAMPLES[page]):
        app(["demo"], result_action="return_value")
    names = {"__name__": "__main__"}
    for example in EXAMPLES[page]:
        exec(compile(example, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_every_command_and_every_option_shown_exists(capsys):
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    for command in COMMANDS:
        app([command, "--help"], result_action="return_value")
        offered = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) | {"--help"}
        lines = re.findall(rf"vitrail {command}\b[^`#\n]*", manual)
        assert lines, command
        assert set(re.findall(r"--[a-z-]+", " ".join(lines))) <= offered, command
