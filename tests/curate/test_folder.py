"""The `folder:` provider."""

import os

import pytest

from tests.support.documents import docx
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


def test_every_format_is_found_and_stored(curate, docs, research, knowq):
    files = {
        "a b#ü.md": f"---\ntitle: From front matter\n---\n{TEXT}\n",
        "deep/er/b.MD": f"# From a heading\r\n\r\n{TEXT}\r\n".encode("utf-8-sig"),
        "c.txt": f"Notepad\n{TEXT}".encode("utf-16"),
        "d.txt": f"Plain\n{TEXT}",
        "e.html": article("From HTML", TEXT),
        "annual_report.pdf": pdf([TEXT] * 4),
        "f.rst": f"From Sphinx\n===========\n\n{TEXT}\n",
        "g.adoc": f"= From AsciiDoc\n\n{TEXT}\n",
        "h.mdx": f"---\ntitle: From MDX\n---\n<Note>\n{TEXT}\n</Note>\n",
        "i.docx": docx(("Title", "From Word"), TEXT),
    }
    urls = [save(docs / name, content).as_uri() for name, content in files.items()]

    result = curate()

    titles = {entry["url"]: entry["title"] for entry in research.candidates}
    expected = [
        "From front matter",
        "From a heading",
        "Notepad",
        "Plain",
        "From HTML",
        "annual report",
        "From Sphinx",
        "From AsciiDoc",
        "From MDX",
        "From Word",
    ]
    assert titles == dict(zip(urls, expected, strict=True))
    assert all(TEXT in research.entry(url)["body"] for url in urls)
    assert research.entry(urls[0])["body"] == files["a b#ü.md"]
    assert (result["open_web"], result["warnings"]) == (False, [])
    assert curate()["cache_hits"] == 10
    found = knowq.json("search", "older house", "--kind", "source", "--limit", "20")["items"]
    assert {item["title"] for item in found} == set(expected)


def test_what_cannot_or_must_not_be_read_is_skipped(curate, docs, project, research):
    good = save(docs / "good.md", TEXT)
    save(docs / ".hidden/notes.md", TEXT)
    save(docs / "candidates-report.html", article("Heat pumps", TEXT))
    save(docs / "kept-source-heat-pumps-56b79ba7f1ac.md", TEXT)
    save(docs / "broken.pdf", "%PDF-1.4 and no more")
    (docs / "out.md").symlink_to(save(project / "private/secret.md", TEXT))
    (docs / "outside").symlink_to(project / "private")
    (docs / "again.md").symlink_to(good)
    os.mkfifo(docs / "pipe.txt")
    for name in ("a.png", "b.PNG", "old.doc"):
        save(docs / name, TEXT)

    result = curate()

    assert [entry["url"] for entry in research.candidates] == [good.as_uri()]
    [warning] = result["warnings"]
    assert warning.startswith(f"Skipped 7 files in {docs}: 3 of a kind that is not read (2 .png,")
    assert "4 that could not be read (broken.pdf: the PDF is damaged" in warning
    assert curate()["warnings"] == result["warnings"]


def test_a_folder_with_nothing_to_read_fails(knowq, docs, research):
    (docs / "cake.md").rename(docs / "cake.odt")
    [failure] = knowq.json("curate", "--search", "folder:docs", status=3)["failures"].values()
    assert "holds no document that can be read" in failure and "1 .odt" in failure


def test_an_empty_folder_is_named_and_is_no_failure(knowq, docs, research):
    (docs / "cake.md").unlink()
    result = knowq.json("curate", "--search", "folder:docs")
    assert result["warnings"] == [f"{docs} is empty."] and result["weak_sub_questions"]


def test_a_credential_is_written_nowhere(curate, docs, research):
    token, key = "ghp_" + "a1B2" * 9, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    pem = f"-----BEGIN RSA PRIVATE KEY-----\n{key}\n-----END RSA PRIVATE KEY-----"
    save(docs / "a.md", f"# Grants {token}\n\nApply with {token} for grants. {TEXT}\n\n{pem}\n")
    save(docs / "b.docx", docx(f"{TEXT} The portal takes {token} today."))

    assert curate()["fetched"] == 2

    written = b"".join(path.read_bytes() for path in research.root.rglob("*") if path.is_file())
    assert token[4:].lower().encode() not in written.lower() and key.encode() not in written
    assert "The portal takes *** today." in research.entry((docs / "b.docx").as_uri())["body"]


def test_the_details_say_what_answers_and_what_is_missing(curate, docs, research):
    research.plan("Which grants exist for heat pumps in Wales?")
    save(docs / "a.md", f"---\ndate: 2024-05-06\n---\n# Help\n\n- [A link](x)\n\n**{TEXT}**\n")

    curate()

    told = research.details()
    assert (told.relevance_by, told.unmatched) == ("words", ["Wales"])
    first = told.sources[0]
    assert (first.passage, str(first.published)) == (TEXT, "2024-05-06")
    assert first.matched == ["grants", "heat", "pumps"]


def test_with_the_model_a_source_in_other_words_is_found(knowq, docs, research, model_folder):
    research.plan("Can a shopper be reimbursed?")
    save(docs / "a.md", "# Refunds\n\nCustomers get their money back if they return a purchase.")
    save(docs / "b.md", "# Lunch\n\nThe canteen has 3 soups and 12 sandwiches for a shopper.")

    knowq.with_env(KNOWQ_EMBEDDINGS=model_folder).json("curate", "--search", "folder:docs")

    told = research.details()
    assert (told.relevance_by, told.sources[0].title) == ("words and meaning", "Refunds")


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
