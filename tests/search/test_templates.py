from knowq.search.documents import Document
from knowq.search.snippets import opening, snippet
from knowq.text.words import english

SAID = "[INSIGHT] Sessions live in Redis\n[RATIONALE] It expires them.\n[TAGS] redis, cache"


def test_a_snippet_has_neither_markers_nor_tags():
    document = Document("id", "Sessions", f"[CONTEXT] Slow logins. {SAID}")

    assert opening(document) == "Slow logins. Sessions live in Redis. It expires them."


def test_a_long_context_gives_way_unless_it_answers():
    document = Document("id", "Sessions", f"[CONTEXT] {'Logins were slow in May. ' * 16}\n{SAID}")

    assert opening(document) == "Sessions live in Redis. It expires them."
    assert snippet(document, {"login": 1}, english()).startswith("Logins were slow")


def test_other_brackets_stay():
    text = "Use [DEFAULT] in `items[TAGS]`, as in [EXAMPLE](example.md)."

    assert opening(Document("id", "Ini", text)) == "Use [DEFAULT] in `items[TAGS]`, as in EXAMPLE."


def test_a_title_among_comments_is_no_snippet():
    comment = f"<!-- {'vale Headings = NO ' * 5}-->"
    text = f"{comment}\n\n# Logs\n\n{comment}\n\n## Context\n\n{'They go to one store. ' * 40}"

    assert "one store" in snippet(Document("id", "Logs", text), {}, english(), closest=0)
