"""The manual's commands work.

On the README and the tutorial, `sh` and `python` blocks run in order in an empty folder. Lines that
install, place and route, or need a board are left out. On every page, each `hwmwc` line of an `sh`
or `console` block must at least parse.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from hwmwc.cli import COMMANDS, main
from tests.cli.commands import hwmwc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("boards/**/*.md"))]
NOT_RUN = re.compile(r"(git|cd|pip|\./run|\.|source|sudo|hwmwc (build|flash)) |.*(/dev/|\.ci/)")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def lines(language, text):
    joined = text.replace("\\\n", " ").splitlines()
    if language == "console":
        return [line[2:] for line in joined if line.startswith("$ ")]
    return [line for line in joined if line.strip()] if language == "sh" else []


def hwmwc_arguments(line):
    """The arguments of a plain call of hwmwc, or None for any other line."""
    if line.startswith("hwmwc ") and not re.search(r"[|<>&;$*]", line.partition(" #")[0]):
        return shlex.split(line, comments=True)[1:]
    return None


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_the_page_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    variables, commands = {}, 0
    for language, text in blocks(ROOT / name):
        if language == "python":
            exec(text, variables)
        for line in lines(language, text):
            if language != "sh" or NOT_RUN.match(line):
                continue
            commands += 1
            # In this process where possible, to import the libraries once.
            if arguments := hwmwc_arguments(line):
                hwmwc(*arguments)
            else:
                subprocess.run(line, shell=True, check=True)
    assert commands


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_parse_and_links_lead_somewhere(page):
    for block in blocks(page):
        for name, *arguments in filter(None, map(hwmwc_arguments, lines(*block))):
            if name != "--help":
                assert name in COMMANDS
                main.get_command(click.Context(main), name).make_context(name, arguments)
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_command_reference_is_complete():
    reference = (ROOT / "docs/commands.md").read_text("utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in reference] == []
