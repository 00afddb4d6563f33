"""Titles, dates, names and blocks."""

import pytest

from knowq.documents.markdown import Block, prose_of
from knowq.documents.reader import read_document
from knowq.system.errors import KnowqError
from knowq.text.dates import read_date


def read(text, name="Generator restart.md"):
    return read_document(text.encode(), name)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("## Steps\n\nPull the lever.", "Generator restart"),
        ("#plant #power\n\nPull the lever.", "Generator restart"),
        ("## How to restart the generator\n", "How to restart the generator"),
        ("## Use diesel\n\n### Status\n\nAccepted", "Use diesel"),
        ("# Steps\n", "Steps"),
        ("# Context:\n\nIt stalls.\n\n# Decision:\n", "Generator restart"),
        ("It is in the yard.\n\n## Restart the generator\n", "Generator restart"),
        ("## Before a generator restart\n\nLook.\n\n## After it\n", "Generator restart"),
        ("## Steps\n\n## Signs\n\n## Title\n\nIt is on the door.", "Generator restart"),
        ("#Use diesel\n", "Use diesel"),
    ],
)
def test_a_section_is_no_title(text, title):
    assert read(text).title == title


def test_a_document_has_other_names():
    front = (
        "aliases: [[Genset]]\ntags:\n- plant/power\n- 'on call'\ndescription: >\n  After a\n  cut"
    )
    assert read(f"---\n{front}\n---\n# Steps").names == (
        *("Generator restart", "Genset", "plant/power", "on call", "After a cut\n"),
    )


@pytest.mark.parametrize(
    ("text", "date"),
    [
        *((each, "") for each in ("Decision 12, 2024", "Market 3 2024", "12 mayors 2024")),
        *((each, "") for each in ("03-04-2024", "2024-02-30", "2024-13-05")),
        *((each, "2024-03-05") for each in ("5th of March, 2024", "5. März 2024", "2024/3/5")),
        *(
            (each, "2024-03-05")
            for each in ("5 de marzo de 2024", "ADR 7, Mar. 5 2024", "20240305")
        ),
        ("Decision 12, 2024-03-05", "2024-03-05"),
        ("3/3/2024", "2024-03-03"),
    ],
)
def test_only_a_month_s_name_makes_a_date(text, date):
    assert read_date(text) == date


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_chinese_in_utf16_is_read(codec):
    text = "# 决定\n\n张三说：“……………………等等”。张张张张张张，“数据”“报表”…“最新”\n"
    assert read_document(f"\ufeff{text}".encode(codec), "a.md").text == text


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.rst", "a.adoc"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Text\nCafé".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("Text".encode("utf-16-le"), "byte-order mark"),
        ("Text\n".encode("utf-16") + b"Added with echo\n", "another encoding was added"),
    ],
)
def test_no_encoding_is_guessed(name, data, cause):
    with pytest.raises(KnowqError, match=f"^{name}.*{cause}"):
        read_document(data, name)


def test_blocks_stand_under_their_headings():
    text = "# Pay\n## On call\nIt is:\n- 40 a\n  night\n  - more\n\nDay | Pay\n-|-\nSun | 9 | net\n"
    assert read(f"{text}## Tools\n~~~\npay  now\n~~~").blocks[2:] == [
        Block("paragraph", ("It is:",), ("Pay", "On call")),
        Block("list", ("40 a night", "more"), ("Pay", "On call")),
        Block("table", ("Day | Pay", "Sun | 9 | net"), ("Pay", "On call")),
        Block("heading", ("Tools",), ("Pay",)),
        Block("code", ("pay now",), ("Pay", "Tools")),
    ]


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("Open with `<!--`.\n\nClose with `-->`.", "Open with <!--.\n\nClose with -->."),
        ("Use ``<!-- ` `` and `-->` here.", "Use <!-- ` and --> here."),
        ("Type \\<!-- and then --> here.", "Type <!-- and then --> here."),
        ("<!-- never closed\n\nKept.", "<!-- never closed\n\nKept."),
        ("<!--\nOne\n\nTwo\n-->\nKept.", "Kept."),
        ("2*3*4 in __init__ is *not* __very bold__", "2*3*4 in __init__ is not very bold"),
        ("See [[Pumps]] and [[Plant|the plant]].", "See Pumps and the plant."),
    ],
)
def test_markup_hides_no_text(text, prose):
    assert prose_of(text) == prose


def test_a_list_of_any_depth_loses_no_text():
    prose = prose_of("".join("  " * depth + "- b\n" for depth in range(60)) + "\nKept.")
    assert (prose.count("b"), prose[-5:]) == (60, "Kept.")


def test_asciidoc_with_underlined_headings():
    text = (
        "pump(1)\n=======\n\nOPTIONS\n-------\n--quiet::\n\tSee linkgit:hum[7] for <level>.\n\n"
        "Limits\n++++++\nAt most 40.\n\n------------\n$ pump\n--------\n\nMore\n~~~~\nKept.\n"
    )
    document = read(text, "a.adoc")
    assert (document.title, prose_of(document.text).split("\n\n")[1:]) == (
        "pump(1)",
        [
            *("# OPTIONS", "--quiet: See hum(7) for <level>.", "# Limits", "At most 40."),
            *("| $ pump", "# More", "Kept."),
        ],
    )


@pytest.mark.parametrize(
    ("text", "title"),
    [("==\xa0Pumps ==\n\n=== Sizes ===\n", "Pumps"), ("== Terms\n\n== Sizes\n", "plant")],
)
def test_an_asciidoc_chapter_is_titled_by_the_heading_over_all_of_it(text, title):
    assert read(text, "plant.adoc").title == title


def test_an_asciidoc_table_keeps_its_columns():
    text = '[cols="1,1,2"]\n|===\n|Model\n|dB\n|Note\n\n.2+|Mini |40 a|Quiet\n2+|Off\n|===\n'
    assert read(text, "a.adoc").blocks[0].lines == (
        *("Model | dB | Note", "Mini | 40 | Quiet", "Mini | Off | Off"),
    )


def test_a_line_of_tildes_in_a_text_file_is_no_fence():
    assert prose_of(read("Pumps\n~~~~~\n\nThey hum.", "a.txt").text) == "# Pumps\n\nThey hum."


def test_sphinx_stays_readable_and_reads_no_file(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hidden")
    text = f"""\
.. |name| replace:: *Mini* pump

The |name| of |release| has :py:func:`~pump.start` and :ref:`limits <max>`.

.. include:: {secret}
.. raw:: html
   :file: {secret}
.. csv-table::
   :file: {secret}

.. versionadded:: 2.1
   It hums.

.. my:widget:: Valve
   :size: 3

   - It shuts.
"""
    prose = prose_of(read(text, "a.rst").text)
    assert prose.startswith("The Mini pump of release has pump.start and limits.")
    assert prose.endswith("Versionadded: 2.1 It hums.\n\nWidget: Valve\n\n- It shuts.")
    assert "hidden" not in prose


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", "One queue\n=========\n\n:Date: 2024-03-15\n:Status: Rejected\n"),
        ("a.txt", "PEP: 7\nTitle: One queue\nStatus: Rejected\nCreated: 15-Mar-2024\n\nText.\n"),
    ],
)
def test_a_no_break_space_hides_no_field(name, text):
    document = read(text.replace(" ", "\xa0"), name)
    assert (document.title, document.status) == ("One queue", "rejected")
    assert document.date == "2024-03-15"
