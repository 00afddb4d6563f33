import pytest

from knowq.text.names import names_in, quoted

A, B = "src/a.py", "lerna.json"


@pytest.mark.parametrize(
    "line",
    [
        "src/a.py, lerna.json",
        "src/a.py; lerna.json.",
        "src/a.py、lerna.json（配置）",
        "src/a.py lerna.json",
        "src/a.py, and lerna.json",
        "src/a.py (new, small) and lerna.json - the settings",
        "`src/a.py` `lerna.json`",
        "`src/a.py` (calls `main`) and `lerna.json`",
        "`src/a.py` calls `main`, lerna.json",
        "`src/a.py, lerna.json`",
        "**src/a.py**, **`lerna.json`**",
        "[src/a.py, lerna.json]",
        "['src/a.py', “lerna.json”]",
        "[a](src/a.py), [[lerna.json]]",
        "[src/a.py](https://example.test/blob/main/src/a.py) & lerna.json",
        "- src/a.py - lerna.json",
    ],
)
def test_a_list_reads_the_same_however_it_is_typed(line):
    assert names_in(line) == [A, B]


@pytest.mark.parametrize(
    "name",
    [
        "Makefile",
        "docs/Terms and Conditions.md",
        "docs/Plan - final.md",
        "docs/plan (old).md",
        "app/(auth)/[id]/page.tsx",
        "[locale]/[[...slug]]",
        "docs/Ana's and Bo's.md",
        "src/**/tests/**",
        "pkg/__init__.py",
        "ADR 4",
    ],
)
def test_a_name_with_spaces_or_brackets_stays_whole(name):
    assert names_in(name) == [name]


@pytest.mark.parametrize("name", ["notes/a, b.txt", "Node.js guide/intro.md", "old (2)", "a;b"])
def test_a_name_that_could_be_misread_is_quoted(name):
    assert names_in(f"{quoted(name)}, {quoted(A)}") == [name, A]
