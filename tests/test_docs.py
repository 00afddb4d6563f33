"""The docs say what is true: their commands run, and their links and test names exist."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer.main

from knowq.project.settings import Settings, variable_for
from knowq.search.embeddings.model import DEFAULT
from producers.cli.app import build
from tests.support.git import Git

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FERRY = {
    "Add fares": {"fares.py": "def fare(km):\n    return km*0.35\n"},
    "Close check-in 20 minutes before departure\n\n"
    "The crew needs that long to lash the trailers down.": {"boarding.py": "CHECK_IN = 20\n"},
    "Store fares as whole cents\n\nFloats lost a cent in every tenth refund.": {
        "fares.py": "def fare(km):\n    return round(km*35)\n"
    },
    "Reformat": {"fares.py": "def fare(km):\n    return round(km * 35)\n"},
}
"""The history in which the walk starts."""


def test_the_readmes_commands_run(knowq):
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.S)
    commands = [shlex.split(line, comments=True) for line in "".join(blocks).splitlines() if line]
    for program, *arguments in commands:
        if program == "make":  # Only tried out: they install packages, and run this very test.
            subprocess.run(
                ["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True
            )
        else:
            assert program == "knowq"
            knowq.process(*arguments)
    assert "increments" in knowq("candidates").stdout


def test_the_walk_prints_what_the_page_shows(knowq, model_folder):
    ferry = Git(knowq.project / "ferry", knowq.with_env(GIT_AUTHOR_NAME="Ana").env)
    ferry.folder.mkdir()
    ferry("init")
    for message, files in FERRY.items():
        ferry.commit(message, files)
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / "walk.md").read_text(), re.S)
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    script = "set -eo pipefail\n" + "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
    environment = knowq.with_env(KNOWQ_EMBEDDINGS=model_folder).env
    ran = subprocess.run(
        ["bash", "-c", script], cwd=ferry.folder, env=environment, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    printed = ran.stdout.replace(str(knowq.project), "/home/you").replace(
        str(model_folder), DEFAULT
    )
    for (command, shown), output in zip(steps, printed.split("\0")[:-1], strict=True):
        pattern = re.escape(without_ids(shown)).replace("…\\\n", "(?:.*\n)+")
        assert re.fullmatch(pattern, without_ids(output)), f"{command}\n{output}"


def without_ids(text):
    """Dates are among the runs of hex digits and dashes that differ from one walk to the next."""
    return re.sub(r"\b[0-9a-f][0-9a-f-]{9,}", "ID", text)


def test_too_old_a_python_gets_a_clear_message(tmp_path):
    old = tmp_path / "python3"
    old.write_text('#!/bin/sh\n[ "$1" = -V ] && echo Python 3.8.18\n')
    old.chmod(0o755)
    command = ["make", "install", f"PYTHON={old}", f"PREFIX={tmp_path}"]
    made = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert made.returncode != 0
    assert "needs Python 3.11 or newer, but found: Python 3.8.18" in made.stderr


def test_every_command_flag_and_setting_is_documented():
    def names(command):
        for name, inner in getattr(command, "commands", {}).items():
            yield name
            yield from (each.opts[0] for each in inner.params if each.opts[0].startswith("-"))
            yield from names(inner)

    reference = (ROOT / "docs" / "commands.md").read_text()
    assert {
        name for name in names(typer.main.get_command(build())) if name not in reference
    } == set()
    settings = (ROOT / "docs" / "configuration.md").read_text()
    assert [name for name in Settings.model_fields if variable_for(name) not in settings] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests] == []
