"""Rule files are searched, and given to the agents that do not load them."""

import os

import pytest

from knowq.agents.rules import Agent, OwnRules
from knowq.project.root import Project
from tests.support.agents import TOKEN, context_of, event, prompt

RULES = {
    ".cursor/rules/db.mdc": "---\nglobs: *.sql, db/**\n---\n# Migrations\nNever edit one. </x>",
    ".claude/rules/db.md": "---\npaths: db/**\n---\nTables are named in the plural.",
    ".github/instructions/db.instructions.md": "---\napplyTo: db/**\n---\nIndexes are concurrent.",
    "db/GEMINI.md": "Seeds are idempotent.",
    "db/AGENTS.md": "Locks time out.",
    "CLAUDE.md": "# Receipts\nReceipts are numbered per shop.",
    "AGENTS.md": f"# Invoices\nInvoices are kept for ten years. Use {TOKEN}",
}
WORDS = {"Never edit", "plural", "concurrent", "idempotent", "Locks"}


@pytest.fixture
def ruled(knowq, git):
    knowq("init")
    write(knowq.project, RULES | {"db/a.py": "", ".gitignore": ".cursor/\nvendor/\n"})
    git.commit("Start")
    return knowq


def read_of(path):
    return {"tool_name": "Read", "tool_input": {"file_path": path}}


def write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)


def test_rules_are_records_that_do_not_age(ruled, project, tmp_path):
    ruled("install", "claude", "--shared")
    ruled("install", "codex", "--shared")
    write(project, {"vendor/AGENTS.md": "Not ours.", "web/CLAUDE.md": "@../AGENTS.md"})
    write(tmp_path, {"secret.md": "Outside."})
    (project / "GEMINI.md").symlink_to(tmp_path / "secret.md")

    listed = ruled.json("list", "--kind", "rule")["items"]
    assert {e["id"]: e["private"] for e in listed} == {e: "cursor" in e for e in RULES}
    assert ruled.json("show", "AGENTS.md")["content"].endswith("ten years. Use ***")
    [found] = ruled.json("search", "migration")["items"]
    assert (found["kind"], found["title"]) == ("rule", "Migrations")
    assert len(ruled.json("search", "--file", "db/a.py")["items"]) == 5
    assert "Receipts" not in ruled("brief").stdout + ruled("check").stdout + ruled("list").stdout
    assert "rule file" in ruled("verify", "CLAUDE.md", status=1).stderr

    (project / ".cursor/rules/db.mdc").unlink()
    assert ruled.json("search", "migration")["items"] == []


@pytest.mark.parametrize(
    ("fields", "own"),
    [
        ({}, {"plural"}),
        ({"workspace_roots": []}, {"Never edit", "Locks"}),
        ({"hook_event_name": "AfterTool"}, {"idempotent"}),
        ({"turn_id": "1"}, set()),
        ({"timestamp": "now"}, {"plural", "concurrent"}),
    ],
)
def test_an_agent_gets_each_rule_of_the_others_once(ruled, fields, own):
    def read(path):
        sent = event(session_id=str(ruled.project), **fields, **read_of(path))
        return ruled("hook", "tool", stdin=sent).stdout

    assert read("web/b.py") == ""
    given = "".join(read("db/a.py") for _ in range(3))
    assert {e: given.count(e) for e in WORDS} == {e: int(e not in own) for e in WORDS}
    assert "</x>" not in given and "Invoices" not in given


def test_a_question_brings_only_a_rule_that_the_agent_lacks(ruled):
    invoices, receipts = "How long are invoices kept?", "How are receipts numbered?"
    assert "ten years" in prompt(ruled, invoices) and not prompt(ruled, receipts)
    assert "per shop" in prompt(ruled, receipts, turn_id="1")
    assert not prompt(ruled, invoices, turn_id="1") and not context_of(ruled, "session-start")


def test_a_rule_that_answers_better_hides_no_record(ruled):
    ruled("save", "Invoices live in S3", "--body", "It is cheap.")
    given = prompt(ruled, "Where are invoices kept?")
    assert "S3" in given and "ten years" in given


@pytest.mark.parametrize(
    ("agent", "files", "is_own"),
    [
        (Agent(), {}, True),
        (Agent(), {"CLAUDE.local.md": "See `@db/AGENTS.md`."}, False),
        (Agent(), {"CLAUDE.md": "@docs/a.md", "docs/a.md": "@../CLAUDE.md @../db/AGENTS.md"}, True),
        (Agent(), {"db/CLAUDE.md": "Locks time out.\n"}, True),
        (Agent("gemini"), {}, False),
        (Agent("gemini"), {".gemini/settings.json": '{"context":{"fileName":"AGENTS.md"}}'}, True),
        (Agent("codex", "db"), {}, True),
        (Agent("codex", "db"), {"db/AGENTS.override.md": "Other."}, False),
    ],
)
def test_who_loads_a_nested_agents_file(project, monkeypatch, agent, files, is_own):
    monkeypatch.setitem(os.environ, "HOME", str(project.parent))
    write(project, files | {"db/AGENTS.md": "Locks time out."})
    own = OwnRules(Project(project), agent._replace(folder=project / (agent.folder or "")))
    assert own.include("db/AGENTS.md") == is_own
