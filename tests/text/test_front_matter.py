import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from knowq.documents.header import statements
from knowq.documents.links import read_links
from knowq.text.front_matter import FrontMatter, entry


@given(st.lists(st.text('ab0./ -+_é,"', min_size=1, max_size=6), min_size=1, max_size=3))
def test_a_list_reads_as_yaml_reads_it(values):
    lines = entry("files", values)

    assert list(FrontMatter.parse(lines).texts("files")) == values
    assert yaml.load(lines, yaml.BaseLoader)["files"] == values


def test_an_escaped_half_of_a_surrogate_pair_does_not_reach_the_index():
    front = FrontMatter.parse('title: "a\\ud800"\nfiles: ["\\ud83d\\ude00", "\\udc00"]\n')
    assert (front.text("title"), front.texts("files")) == ("a\ufffd", ("😀", "\ufffd"))


@pytest.mark.parametrize(
    "typed",
    [
        "\n\t- a.md\n\t- b.md",
        "\n\xa0\xa0- a.md\n\xa0\xa0-\xa0b.md",
        "\n  - a.md\n - b.md",
        "\n  * a.md\n  * b.md",
        "\n* a.md\n* b.md",
        "\n  - `a.md`\n  - `b.md`",
        "\xa0[a.md, b.md]",
        " a.md, b.md",
        " a.md,b.md",
        " `a.md`, `b.md`",
    ],
)
def test_a_list_as_people_type_it_names_each_file(typed):
    front = FrontMatter.parse(f"files:{typed}\nsupersedes:{typed}\n")

    assert front.texts("files") == ("a.md", "b.md")
    assert read_links(front, "", statements(front, "")).supersedes == ("a.md", "b.md")


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        ("files:\n  - *.py\n  - @app/b.ts", ("*.py", "@app/b.ts")),
        ("files: docs/Deck plan.md", ("docs/Deck plan.md",)),
        ("files:\n  - a.py, b.py", ("a.py, b.py",)),
        ("description: Fares, in cents", ("Fares, in cents",)),
    ],
)
def test_a_name_is_not_taken_apart(lines, texts):
    assert FrontMatter.parse(f"{lines}\n").texts(lines.partition(":")[0]) == texts
