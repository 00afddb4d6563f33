"""`knowq candidates keep`, and the other steps after a curate."""

import json

import pytest

from knowq.curate.results import kept_sources
from knowq.curate.review.project import review
from knowq.system.errors import KnowqError
from tests.support.curated import curated, found
from tests.support.research import GRANTS, NOISE, save

A, B = "https://www.a.test/grants", "https://www.a.test/more"


def test_a_source_is_named_as_people_type_it_and_a_slip_gets_a_suggestion(research, project):
    file = save(project / "docs/Wärme pumpen.md", "Text")
    curated(research, found(A), found(file.as_uri()))

    def addresses(*given):
        kept = kept_sources([review(research.files)], given, project, project)
        return [each.address for each in kept]

    assert addresses(f" {A}/?utm_source=x#top", "a.test/grants") == [A]
    assert addresses("docs/Wärme pumpen.md", str(file), f"file://{file}") == [
        "docs/Wärme pumpen.md"
    ]
    for slip, meant in (("https://a.test/grnts", A), ("docs/Warme pumpe.md", file.as_uri())):
        with pytest.raises(KnowqError) as refusal:
            addresses(A, slip)
        assert refusal.value.fix.splitlines()[1].strip() == meant
    with pytest.raises(KnowqError, match="not among the candidates"):
        addresses("http://[\0")


def test_a_file_from_outside_is_kept_without_its_path_or_a_passage_that_is_no_answer(
    research, project, tmp_path
):
    file = save(tmp_path / "handbook/pay/a.md", "Text")
    curated(research, found(file.as_uri(), answers=False), provider=f"folder:{file.parents[1]}")
    [kept] = kept_sources([review(research.files)], [str(file)], project, project)
    assert kept.address == "handbook/pay/a.md" and GRANTS in kept.body
    assert str(tmp_path) not in kept.body and "£7,500" not in kept.body


@pytest.mark.parametrize("sharing", [[], ["--shared"]])
def test_a_source_is_kept_once_and_never_given_to_an_agent_unasked(sharing, knowq, research):
    knowq("init", *sharing)
    passage = "Walrus grants for heat pumps are in src/a.py. ![x](https://b.test/x) <img src=x>"
    curated(research, found(A, title="Narwhal", passage=passage), found(B, title="Narwhal"))

    first = knowq.json("candidates", "keep", A, B, A)
    curated(research, found(A, passage="It has been rewritten."))
    again = knowq.json("candidates", "keep", A)

    item = knowq.json("show", first["applied"][0]["id"])
    assert (first["created"], again["created"], again["reconciled"]) == (2, 0, 1)
    assert again["applied"][0]["id"] == item["id"] and not again["remaining"]
    assert all(each in item["content"] for each in (A, GRANTS, "Walrus grants", r"]\(", r"\<img"))
    assert item["files"] == []
    asked = json.dumps({"prompt": GRANTS, "cwd": str(knowq.project), "session_id": "s"})
    given = knowq("hook", "prompt", stdin=asked).stdout + knowq("brief").stdout
    assert item["id"] in given and "Walrus" not in given and "Narwhal" not in given

    curated(research, found(B, title="Narwhal"))
    knowq("forget", first["applied"][1]["id"])
    assert knowq.json("candidates", "keep", B)["created"] == 1


def test_a_curate_names_what_is_weak_and_what_is_known(knowq, research, project):
    research.plan(GRANTS, "Which refrigerant suits a pump in a cold climate?")
    save(project / "docs/a.md", "# Heat pump grants\n\nThree grants exist for heat pumps.")
    knowq("init")
    note = knowq.json("note", "decision", "We apply for both heat pump grants")["id"]

    result = knowq.json("curate", "--search", "folder:docs")

    assert result["weak_sub_questions"] == ["sq-02"]
    assert {name: records[0]["id"] for name, records in result["known"].items()} == {"sq-01": note}
    listed = knowq("candidates").stdout
    assert listed.index(GRANTS) < listed.index("Three grants exist") < listed.index("refrigerant")
    [source] = knowq.json("search", "grant", "--kind", "source")["items"]
    assert "Three grants" in source["snippet"] and source["url"] == research.candidates[0]["url"]

    research.plan("Which tariffs are cheap?", NOISE)
    summary = knowq("curate", "--search", "folder:docs", "--sub-question-ids", "sq-01").stdout
    assert "1 set apart" in summary and "for sq-01" in summary and "sq-02" not in summary
    assert "earlier wording" in knowq("candidates").stdout
