"""The `folder:` provider."""

import asyncio
import os
from unittest import mock

import pytest

from knowq.curate.local_files import LocalFiles
from knowq.curate.search.folder import FolderSearch
from knowq.curate.search.protocol import Query
from knowq.curate.search.wave import search_all
from knowq.research.layout import KnowledgeBase
from tests.support.research import save
from tests.support.web import article, pdf

TEXT = "Grants for heat pumps exist in every region – “up to £7,500” for an older house."


@pytest.fixture
def docs(project):
    save(project / "docs/cake.md", "# Lemon cake\nHeat the oven.")
    return project / "docs"


@pytest.fixture
def curate(knowq, docs):
    return lambda *options: knowq.json("curate", "--search", "folder:docs", *options)


def test_every_format_is_found_and_stored_verbatim(curate, docs, research):
    files = {
        "a b#ü.md": f"---\ntitle: From front matter\n---\n{TEXT}\n",
        "deep/er/b.MD": f"# From a heading\r\n\r\n{TEXT}\r\n".encode("utf-8-sig"),
        "c.txt": f"Notepad\n{TEXT}".encode("utf-16"),
        "d.txt": f"ANSI\n{TEXT}".encode("cp1252"),
        "e.html": article("From HTML", TEXT),
        "annual_report.pdf": pdf([TEXT] * 4),
    }
    urls = [save(docs / name, content).as_uri() for name, content in files.items()]

    result = curate()

    titles = {entry["url"]: entry["title"] for entry in research.candidates}
    expected = [
        "From front matter",
        "From a heading",
        "Notepad",
        "ANSI",
        "From HTML",
        "annual report",
    ]
    assert titles == dict(zip(urls, expected, strict=True))
    assert all(TEXT in research.entry(url)["body"] for url in urls)
    assert research.entry(urls[0])["body"] == files["a b#ü.md"]
    assert (result["open_web"], result["warnings"]) == (False, [])
    assert curate()["cache_hits"] == 6


def test_what_cannot_or_must_not_be_read_is_skipped(curate, docs, project, research):
    good = save(docs / "good.md", TEXT)
    save(docs / ".hidden/notes.md", TEXT)
    save(docs / "candidates-report.html", article("Heat pumps", TEXT))
    save(docs / "broken.pdf", "%PDF-1.4 and no more")
    (docs / "out.md").symlink_to(save(project / "private/secret.md", TEXT))
    (docs / "outside").symlink_to(project / "private")
    (docs / "again.md").symlink_to(good)
    os.mkfifo(docs / "pipe.txt")

    result = curate()

    assert [entry["url"] for entry in research.candidates] == [good.as_uri()]
    assert result["warnings"][0].startswith("Skipped 3 files")
    assert curate()["warnings"] == result["warnings"]


def test_a_folder_with_nothing_to_read_is_named(curate, docs, research):
    (docs / "cake.md").rename(docs / "cake.docx")
    assert curate()["warnings"] == [f"{docs} has no Markdown, text, HTML or PDF file."]


def test_one_scan_answers_all_of_a_curators_queries(docs, research):
    save(docs / "grants.md", TEXT)
    save(docs / "roof.md", "Roofs leak.")
    library = mock.Mock(wraps=LocalFiles(KnowledgeBase(research.root)))
    queries = [Query(text=text, language="en") for text in ("lemons", "grant", "walrus")]
    folder = FolderSearch(docs, library, queries, most_hits=5)

    found = asyncio.run(search_all({"folder:docs": folder}, {"folder:docs": queries}))

    assert [hit.file.name for hit in found.hits] == ["cake.md", "grants.md"]
    assert [search.hits for search in found.searches] == [1, 1, 0]
    assert library.read.call_args_list.count(mock.call(docs / "roof.md")) == 1


def test_an_edited_file_is_read_again(curate, docs, research):
    page = save(docs / "a.html", article("A", TEXT))
    curate()
    save(page, article("A", f"{TEXT} Now more."))
    result = curate()
    assert result["cache_hits"] == 0 and "--fresh" in result["warnings"][0]
    assert curate("--fresh")["warnings"] == []
    entry = research.entry(page.as_uri())
    assert entry["body"].endswith("Now more.")
    assert research.candidates[0]["fetch"]["content_hash"] == entry["content_hash"]


def test_a_german_plan_finds_inflections_and_compounds(curate, docs, research):
    research.plan("Welche Förderungen gibt es für Wärmepumpen in Altbauten?", market="dach")
    save(docs / "flexion.md", "Die Förderung einer Wärmepumpe im Altbau ist hoch.")
    save(docs / "kompositum.md", "Die Wärmepumpenförderung hilft bei der Altbausanierung.")
    save(docs / "anderes.md", "Welche Kuchen gibt es für Kinder in der Schule?")
    curate()
    assert set(research.fetches()) == {"flexion.md", "kompositum.md"}
