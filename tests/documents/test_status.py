"""A record's status, in the ways that teams write it."""

import pytest

from knowq.documents.reader import read_document

CONTEXT = "## Context\n\nThe draft was rejected.\n"


def read(text):
    return read_document(text.encode(), "0007-berths.md")


def places(said):
    yield f"# Berths\n\n## Status\n\n{said}\n\n{CONTEXT}"
    yield f"# Berths\n\n- **Status:** {said}\n- Deciders: the port\n\n{CONTEXT}"
    yield f"# Berths\n\n| Owner | Ann |\n|-|-|\n| Status | {said} |\n\n{CONTEXT}"
    yield f"# Berths\n\n**Status**\n\n{said}\n\nText.\n\n{CONTEXT}"
    yield f"---\nstatus: '{said}'\n---\n# Berths\n\n{CONTEXT}"


WORDS = {
    "current": [
        *("Accepted", "✅ APPROVED", "✅", "_Adopted_ (lazy consensus) & implemented", "Final"),
        *("Accepted on 5 March 2024 by the board", "This ADR has been accepted.", "[[Active]]"),
        *("Accepted, pending rollout", "Partially implemented", "Superseded, in part, by ADR 9"),
        *("Proposed → Accepted", "Accepted, replaced ADR 3", "Amended by ADR 9", "已接受"),
        "Decided",
        *("Accepted. The old plan (superseded in 2021) is gone", "[Accepted](https://a.example)"),
    ],
    "proposed": [
        "On hold",
        "Not yet approved",
        "To be approved",
        "Awaiting approval",
        "Draft 2",
        "Accepted or Rejected",
    ],
    "rejected": [
        *("Not approved", "**Not** accepted", "Cancelled", "Withdrawn by its author"),
        *("Rejected as part of the review", "Rejected, partly because of its cost"),
        "Approved, then withdrawn",
    ],
    "reverted": ["Reverted", "Accepted (rolled back on 2024-03-05)", "Accepted; later reverted"],
    "deprecated": ["No longer valid", "Accepted -> Deprecated", "已弃用"],
    "superseded": ["Superseded as part of ADR 9", "已被 ADR-9 取代", "Accepted. Replaced by ADR 9"],
    "unknown": [
        *(
            "Inactive",
            "Unapproved",
            "Never accepted",
            "Not active",
            "Approval pending",
            "❌",
            "TBD",
        ),
        *(
            "Accepted?",
            "Approved: no",
            "Final draft",
            "Parked",
            "未通过",
            "承認待ち",
            "Nicht akzeptiert",
            "Invalid",
        ),
        *("Accepted, then shelved", "Accepted → Frozen", "Will be accepted once it is tested"),
    ],
}


@pytest.mark.parametrize("status", WORDS)
def test_only_a_word_that_is_known_to_be_current_is(status):
    found = {(said, read(text).status) for said in WORDS[status] for text in places(said)}
    assert found == {(said, status) for said in WORDS[status]}


def test_an_unknown_status_keeps_its_own_word():
    assert read("# B\n\nStatus: **Needs legal review** (2024-03-05)").status_word == (
        "Needs legal review"
    )


@pytest.mark.parametrize("opening", ["## Status\n\n", "Status:\n", "**Status:**\n\n"])
@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("- [x] Accepted\n- [ ] Superseded", "current"),
        ("- [ ] Proposed\n- [ ] Accepted\n- [X] Rejected", "rejected"),
        ("[ ] Accepted [x] Frozen [ ] Rejected", "unknown"),
        ("☐ Proposed ☒ Approved ☐ Rejected", "current"),
        ("- [ ] Accepted\n- [ ] Rejected", "proposed"),
        ("- 2024-01-05 proposed\n- 2024-02-01 accepted", "current"),
        ("- 2024-02-01: Accepted\n- 2024-01-05: Rejected", "current"),
        ("- Accepted: 5 Jan 2024\n- Deprecated: 1 Feb 2024", "deprecated"),
        ("2024-01-05 Accepted\n2024-02-01 Proposed", "proposed"),
        ("2024-01-05 Accepted\n2024-02-01 Frozen", "unknown"),
        ("2024-01-05 Rejected\n2024-02-01 Amended by ADR 9", "rejected"),
        (
            "\n| Date | Status |\n|-|-|\n| 2024-02-01 | Reverted |\n| 2024-01-05 | Done |",
            "reverted",
        ),
        (
            "Accepted. This takes the place of the plan that we had, which is\nsuperseded.",
            "current",
        ),
        ("Accepted, as the first plan was\nsuperseded by events.", "current"),
        ("Accepted. We keep ADR 3 only as history, and mark it there as\nSuperseded.", "current"),
        ("Accepted by the whole board after its review\nSuperseded by ADR 9", "superseded"),
        ("accepted\nsuperseded by ADR 9", "superseded"),
    ],
)
def test_boxes_logs_and_wrapped_prose(opening, lines, status):
    assert read(f"# Berths\n\n{opening}{lines}\n\n{CONTEXT}").status == status


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("## Status\n\nAccepted\n\nDeprecated calls stay.\n\nSuperseded plans go.", "current"),
        ("## Status\n\n列表：提议/通过/已弃用\n\n2017-11-22 提议\n\n2017-11-26 完成", "current"),
        ("## Status\nRejected\n---\n", "rejected"),
        ("> **Superseded** by [ADR 9](0009.md)\n\nStatus: Accepted", "superseded"),
        (
            "Status: Accepted\n\nWe found that the plan of last year had been\nsuperseded by: x",
            "current",
        ),
        (f"{CONTEXT}\n{'Words. ' * 5000}\n\n## Status\n\nFrozen", "unknown"),
        (f"{CONTEXT}\n{'Words. ' * 5000}\n\nStatus: Rejected", "rejected"),
        ("Status: Accepted\n\n## Options\n\n### Status\n\nRejected", "current"),
        ("## One\n\nStatus: rejected\n\n## Two\n\nStatus: accepted", None),
        ("## Usage\n\n### Status\n\nPrints the queue.\n\n## State\n\nIt is in Redis.", None),
        ("| ADR | Status |\n|-|-|\n| One | Rejected |\n| Two | Accepted |", None),
        ("| No | Title | Status |\n|-|-|-|\n| 1 | One | Rejected |\n| 2 | Two | Done |", None),
        ("- Status:\n- Deciders: the port", None),
        ("```\nStatus: rejected\n```\n\n<!--\nStatus: rejected\n-->", None),
        ("Write `<!--` first.\n\n## Status\n\nRejected <!-- or accepted -->", "rejected"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_where_a_status_counts(text, status):
    assert read(f"# Berths\n\n{text}\n").status == status


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", "Berths\n######\n\nStatus\n******\n\n**Rejected** *2024-03-05*\n"),
        ("a.rst", "Berths\n======\n\n:Status: Rejected\n:Date: 2024-03-05\n"),
        ("a.txt", "Title: Berths\nStatus: Withdrawn\nCreated: 05-Mar-2024\n\nText\n"),
        ("a.txt", "Berths\n\nStatus: Rejected\nDate: 5 March 2024\n"),
        ("a.adoc", "= Berths\n:status: rejected\n:date: 2024-03-05\n"),
        ("a.adoc", "= Berths\n\nDate:: 2024-03-05\n\n== Status\n\n* [ ] Done\n* [x] Rejected\n"),
        ("a.adoc", "= Berths\n\n|===\n|Status |Rejected\n|Date |2024-03-05\n|===\n"),
    ],
)
def test_every_format_gives_its_status(name, text):
    document = read_document(text.encode(), name)
    assert (document.title, document.date, document.status) == ("Berths", "2024-03-05", "rejected")
