"""Which files a rule concerns, however its globs are written."""

import pytest

from knowq.documents.rules import read_rule

PATHS = ["db/a.sql", "db/old/b.ts", "web/c.ts", "web/d.tsx", "app/[id]/e.js", "xdb/f.py"]


def concerned(root, front, name=".cursor/rules/a.mdc"):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(f"---\n{front}\nalwaysApply: false\n---\nText.")
    return "".join(e.rpartition("/")[2][0] for e in PATHS if read_rule(root, name).concerns(e))


@pytest.mark.parametrize(
    ("front", "files"),
    [
        *((f"globs: {e}", "ab") for e in ("db/**", "db/", "db", "./db/**/*", "'/db/**' # all")),
        *((f"globs: {e}", "") for e in ("", "[]", "null", "{", "*a" * 40 + "b")),
        ("globs: *.sql, web/**", "acd"),
        ("globs:\xa0“*.sql”,\xa0web/*.ts", "ac"),
        ('globs: ["**/*.{ts, tsx}", "!db/**"]', "cd"),
        ("paths:\n  - db/*.sql\n  # - web/**\n  - 'app/[id]/**'", "ae"),
        ("paths:\n  * 'db/*.sql'\n* web/*.ts", "ac"),
        ("globs: * ", "abcdef"),
        ("paths:\n- '**/[ab].*'", "ab"),
        ('applyTo: "**/*.py,db/*.sql"', "af"),
        ("applyTo: '**'", "abcdef"),
    ],
)
def test_globs(tmp_path, front, files):
    assert concerned(tmp_path, front) == files


def test_a_rule_in_a_subfolder_concerns_that_folder(tmp_path):
    assert concerned(tmp_path, "description: All", "db/AGENTS.md") == "ab"
    assert concerned(tmp_path, "globs: *.ts", "db/.cursor/rules/a.mdc") == "b"
    assert concerned(tmp_path, "description: All", "AGENTS.md") == ""
