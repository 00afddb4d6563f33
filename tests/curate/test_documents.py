"""Each format's text, title and date."""

import pytest

from knowq.curate.local_files import read_document
from knowq.documents import word
from knowq.documents.markdown import prose_of
from knowq.research.cache import Unavailable
from tests.support.documents import docx, run

PROPOSAL = """\
PEP: 9001
Title: Quieter ``pumps``
  at night
Created: 13-Mar-2025

.. include:: /etc/passwd

.. a comment
   in two lines

Abstract
========

See :pep:`8`, `the guide
<https://a.example>`_ and Python_ for ``__init__`` [1]_ and 10\\ :sup:`6` litres::

    hum(level=3)

.. warning:: It is
   *loud*.

.. code-block:: python
   :linenos:

   stop()

=====  ====
Model  dB
=====  ====
Mini   40
=====  ====

.. _Python: https://b.example
"""
HANDBOOK = """\
= Pump handbook
Ann Author
v1.0, 2024-05-06
:product: Mini

// a comment
include::/etc/passwd[]

[[care]]
== Care

(((index)))The {product} is [line-through]#not# quiet; see <<noise,the table>>
and https://a.example[the guide].

[source,sh]
----
== hum
----

////
hidden
////
* One
"""
PAGE = """\
---
title: "Pumps: a guide"
date: 2024-05-06
---
import { Tabs } from '@theme/Tabs';

<Tabs items={[{a: 1}]}
  label="Setup">
  Use `<Pump />` if 1 < 2, and import duties are paid. {/* hidden */}
</Tabs>

```jsx
import Pump from 'pump';
```
"""


def read(text, name):
    document = read_document(text.encode() if isinstance(text, str) else text, name)
    return document.title, document.date, prose_of(document.text).split("\n\n")


@pytest.mark.parametrize("name", ["a.rst", "a.txt", "a.RST.txt"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_proposal_in_restructuredtext(name, line_end):
    title, date, blocks = read(PROPOSAL.replace("\n", line_end), name)
    assert (title, date) == ("Quieter pumps at night", "2025-03-13")
    assert blocks[2:] == [
        "# Abstract",
        "See PEP 8, the guide and Python for __init__ and 10^6 litres:",
        "| hum(level=3)",
        "Warning: It is loud.",
        "| stop()",
        "| Model | dB\n| Mini | 40",
    ]


def test_asciidoc():
    title, date, blocks = read(HANDBOOK, "a.adoc")
    assert (title, date) == ("Pump handbook", "2024-05-06")
    assert blocks[2:] == [
        "# Care",
        "The Mini is quiet; see the table and the guide.",
        "| == hum",
        "- One",
    ]


def test_mdx():
    title, date, blocks = read(PAGE, "a.mdx")
    assert (title, date) == ("Pumps: a guide", "2024-05-06")
    assert blocks[1:] == [
        "Setup",
        "Use <Pump /> if 1 < 2, and import duties are paid.",
        "| import Pump from 'pump';",
    ]


def test_word_is_read_with_its_changes_accepted():
    raised = '<w:vertAlign w:val="superscript"/>'
    runs = [
        *(run("Take 10"), run("6", raised), run(" never", "<w:strike/>"), run("x", "<w:vanish/>")),
        f"<w:del>{run(' old')}</w:del><w:ins>{run(' litres.')}</w:ins>",
    ]
    cells = "".join(f"<w:tc><w:p>{run(text)}</w:p></w:tc>" for text in ("Mini", "40"))
    parts = {
        "docProps/core.xml": "<p><title>Template</title><modified>2024-05-06</modified></p>",
        "word/styles.xml": '<s><style styleId="Titel"><name val="Title"/></style></s>',
    }
    body = [f"<w:p>{''.join(runs)}</w:p>", f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"]

    document = read_document(docx(("Titel", "Pumps"), *body, parts=parts), "a.docx")

    assert (document.title, document.date) == ("Pumps", "2024-05-06")
    assert (
        document.text == "# Pumps\n\nTake 10^6 ~~never~~ litres.\n\n| Mini | 40 |\n| --- | --- |\n"
    )


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"not a zip", "damaged"),
        (docx("Text")[:-40], "damaged"),
        (b"\xd0\xcf\x11\xe0", "password"),
        (docx("a" * 100_000), "over the limit"),
        (docx("<w:p>" * 2000 + "</w:p>" * 2000), "too complex"),
        (docx(parts={"word/styles.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "damaged"),
        (docx(), "no text"),
    ],
    ids=range(7),
)
def test_a_word_file_that_cannot_be_read_says_why(data, why, monkeypatch):
    monkeypatch.setattr(word, "MAX_UNPACKED", 50_000)
    with pytest.raises(Unavailable, match=why):
        read_document(data, "a.docx")


def test_markdown_loses_its_markup_but_no_meaning():
    text = (
        "> [!NOTE]\n> A **bold** [link](a_(b)) is ~~not~~ 10<sup>6</sup>[^1] &amp; `a_b*`,\n"
        "> as is List<String>.<!-- hidden -->\n\n![alt](a.png)\n\n1. snake_case_name\n2. 2 * 3 * 4"
    )
    assert prose_of(text) == (
        "A bold link is 10^6 & a_b*, as is List<String>.\n\n- snake_case_name\n- 2 * 3 * 4"
    )


def test_placeholders_are_no_credentials():
    text = "Use postgres://user:password@host/db?key=name and ghp_" + "x" * 36
    assert read_document(text.encode(), "a.md").text == text
