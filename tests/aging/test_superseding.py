import pytest

from knowq.documents.header import statements
from knowq.documents.links import read_links
from knowq.text.front_matter import FrontMatter, split_front_matter
from tests.support.agents import TOKEN
from tests.support.queue import FOLDER, LOCAL, block, enqueue, write_vaults


def adr(title, status, text=""):
    return f"# {title}\n\nDate: 2024-01-05\n\n## Status\n\n{status}\n\n## Decision\n\n{text}\n"


def saved(team, *arguments):
    return team.knowq.json("save", *arguments)["applied"][-1]["id"]


def test_a_hit_on_an_old_record_brings_the_end_of_its_chain_above_it(team):
    team.adrs({"0001-mysql.md": adr("Orders live in MySQL", "Accepted")})
    second = team.note("Postgres from now on", "--supersedes", "adr/0001")
    team.adrs({"0002-spanner.md": f"---\nsupersedes: [{second}]\n---\n# Spanner it is\n"})

    new, old = team.knowq.json("search", "mysql")["items"]

    assert (new["title"], new["status"]) == ("Spanner it is", "current")
    assert (old["status"], old["superseded_by"]) == ("superseded", ["adr/0002-spanner.md"])
    assert team.titles("search", "mysql", "--limit", "1") == ["Spanner it is"]
    shown = team.knowq("show", old["id"]).stdout
    assert f"Superseded by: Postgres from now on ({second}), itself superseded" in shown
    assert "MySQL" not in team.brief()


def test_an_id_that_names_nothing_is_refused(team):
    refused = team.knowq("note", "decision", "New", "--supersedes", "feedbeef", status=1)

    assert "Nothing was saved. There is no item feedbeef" in refused.stderr
    assert not (team.git.folder / ".ai-context").exists()


def test_adrs_say_it_themselves_and_a_proposal_replaces_nothing(team):
    team.adrs(
        {
            "0001-a.md": adr("A", "Superseded by ADR-0002"),
            "0002-b.md": adr("B", "Accepted"),
            "0003-c.md": adr("C", "Accepted"),
            "0004-d.md": adr("D", "Accepted\n\nSupersedes [3. C](0003-c.md)"),
            "0005-e.md": adr("E", "Proposed\n\nSupersedes ADR 4"),
            "0006-f.md": adr("F", "Partly superseded by ADR 7"),
            "0007-g.md": adr("G", "Deprecated", "This ADR supersedes ADR 6."),
        }
    )

    listed = {each["title"]: each for each in team.knowq.json("list")["items"]}

    assert {title: (e["status"], e["superseded_by"]) for title, e in listed.items()} == {
        "A": ("superseded", ["adr/0002-b.md"]),
        "B": ("current", []),
        "C": ("superseded", ["adr/0004-d.md"]),
        "D": ("current", []),
        "E": ("proposed", []),
        "F": ("current", []),
        "G": ("deprecated", []),
    }


@pytest.mark.parametrize(
    ("text", "older"),
    [
        ("- Supersedes [old](20200926-old.md)", ("20200926-old.md",)),
        ("**Supersedes:** ADR-0003, ADR-0004 and ADR 5", ("0003", "0004", "5")),
        ("| Supersedes | ODH-ADR-0002 |", ("0002",)),
        ("## Supersedes\n\n- [[0002-old]]", ("0002-old",)),
        ("---\nsupersedes: ADR 7\n---\nText", ("7",)),
        ("| Supersedes | N/A |", ()),
        ("- supersedes: -", ()),
        ("This ADR in part supersedes [0003](0003-old.md).", ()),
        ("Supersedes the caching section of ADR 3.", ()),
        ("Supersedes ADR 3's naming rule.", ()),
        ("The new tool replaces ADR 3 tooling.", ()),
        ("```\nSupersedes ADR 3\n```", ()),
    ],
)
def test_only_a_plain_statement_supersedes(text, older):
    front, body = split_front_matter(text)

    assert links(front or FrontMatter(), body).supersedes == older


@pytest.mark.parametrize(
    ("status", "newer"),
    [
        ("Superseded on 2024-01-05 by ADR 7", ("7",)),
        ("Superceded by [5. New](0005-new.md)\n\nAmended by [3. Fix](0003.md)", ("0005-new.md",)),
        ("Supersedes ADR 1\n\nSuperseded by\n[ADR 9](0009-new.md)", ("0009-new.md",)),
        ("Ersetzt durch ADR-0012", ("0012",)),
        ("Superseded by 12", ("12",)),
        ("Superseded by the move to Kubernetes in 2023", ()),
    ],
)
def test_a_status_names_its_successor(status, newer):
    assert links(FrontMatter(), adr("Old", status)).superseded_by == newer


def test_a_superseded_adr_stays_so_when_its_file_is_renamed(team):
    team.adrs({"mysql.md": adr("Orders live in MySQL", "Accepted")})
    team.note("Postgres from now on", "--supersedes", "adr/mysql.md")
    team.share()
    team.move("adr/mysql.md", "adr/archive/database.md")

    assert team.clone().show("adr/archive/database.md")["status"] == "superseded"


def test_a_fork_after_a_merge_is_reported_until_it_is_settled(team):
    team.knowq("init")
    old = team.note("Five attempts")
    team.git.commit("Decide")
    team.git("switch", "-c", "other")
    three = team.note("Three attempts", "--supersedes", old)
    team.git.commit("Three")
    team.git("switch", "-")
    nine = team.note("Nine attempts", "--supersedes", old)
    team.git.commit("Nine")
    team.git("merge", "other")

    (problem,) = team.knowq.json("check", "--strict", status=3)["problems"]
    assert "has 2 successors" in problem
    assert set(team.show(old)["superseded_by"]) == {three, nine}
    assert team.show(three)["warnings"] == [problem]

    team.note("Four attempts", "--supersedes", three, "--supersedes", nine)
    assert team.knowq.json("check", "--strict")["problems"] == []


def test_a_cycle_is_reported_and_nothing_in_it_is_current(team):
    team.adrs(
        {
            "0001-a.md": adr("Tabs", "Superseded by [B](0002-b.md)"),
            "0002-b.md": adr("Spaces", "Superseded by [A](0001-a.md)"),
        }
    )

    found = team.knowq.json("search", "tabs")

    assert [each["status"] for each in found["items"]] == ["superseded"]
    assert found["warnings"] == team.knowq.json("check")["problems"]
    assert "A cycle" in found["warnings"][0]


def test_a_note_taken_again_is_new_but_a_restored_buffer_is_a_repeat(team):
    first = team.note("Five attempts", "--detail", "Enough for a restart.")
    team.git("add", "--force", ".ai-context/buffer.md")
    with_first = team.git.commit("Decide")
    second = team.note("Three attempts", "--supersedes", first)
    team.knowq("digest")

    team.git("checkout", with_first, "--", ".ai-context/buffer.md")
    assert team.knowq.json("digest")["repeats"] == 1
    assert team.show(second)["status"] == "current"

    third = team.note("Five attempts", "--detail", "Enough for a restart.")
    assert team.knowq.json("digest")["entries"] == 1
    assert team.show(first)["superseded_by"] == team.show(second)["superseded_by"] == [third]
    assert team.note("Five attempts", "--detail", "Enough for a restart.") == third

    fourth = team.note("Three attempts")
    assert fourth not in (second, third)
    assert team.show(first)["superseded_by"] == [fourth]
    assert team.knowq.json("check")["problems"] == []


def test_lores_mark_also_retires_the_note_that_was_compiled(team):
    team.git.write(
        {
            ".ai-context/snapshot.md": "## Key Decisions\n\n### Poll each minute (2026-01-05)\n"
            "- Superseded: 2026-02-01 by Ana — too slow\n\n### Push instead (2026-02-01)\n- Now.\n",
            ".ai-context/increments/archive/2026-01-05_poll.md": "## Decisions\n- Poll each minute",
        }
    )

    assert {each["status"] for each in team.knowq.json("search", "poll")["items"]} == {"superseded"}
    assert "Poll" not in team.brief()
    assert "Push instead" in team.brief()


def links(front, text):
    return read_links(front, text, statements(front, text))


@pytest.mark.parametrize("place", ["local vault", "ignored folder", "ignored file"])
@pytest.mark.parametrize(
    "command", [("note", "decision"), ("save", "--vault", "Team", "--body", "For all.")]
)
def test_a_shared_successor_does_not_name_its_private_predecessor(team, place, command):
    write_vaults(team.git.folder, Mine=LOCAL, Team="folder:team", Drafts="folder:drafts")
    team.git.commit("Start", {".gitignore": "drafts/\nteam/layoffs*\n", "team/a.md": "# A\n"})
    if vault := {"local vault": "Mine", "ignored file": "Team"}.get(place):
        saved = team.knowq.json("save", "Layoffs", "--body", "In May.", "--vault", vault)
        private = saved["applied"][0]["id"]
    else:
        team.git.write({(private := "drafts/layoffs.md"): "# Layoffs\n\nIn May.\n"})

    for _ in range(2):  # The second is a repeat.
        team.knowq(*command, "Everybody stays", "--supersedes", private)
    team.share()

    [successor] = team.show(private)["superseded_by"]
    assert team.show(successor)["supersedes"] == [private]
    assert private not in team.git("log", "-p")
    mate = team.clone()
    assert mate.show(successor)["supersedes"] == []
    assert mate.knowq.json("check")["problems"] == []


def test_a_note_that_takes_a_decision_back_does_not_name_the_private_successor(team):
    write_vaults(team.git.folder, Mine=LOCAL)
    old = team.note("Retries stop after five attempts")
    team.knowq("save", "Try forever", "--body", "Mine.", "--supersedes", old)
    [private] = team.show(old)["superseded_by"]

    noted = team.knowq.json("note", "decision", "Retries stop after five attempts")
    team.share()

    assert noted["supersedes"] == [private]
    assert team.show(private)["superseded_by"] == [noted["id"]]
    assert private not in team.git("log", "-p")


def test_a_held_successor_that_is_sent_to_a_shared_vault_does_not_name_the_private_record(team):
    write_vaults(team.git.folder, Mine=LOCAL, Team=FOLDER)
    old = saved(team, "Try forever", "--body", "Mine.")
    held = block("Stop after five", vault="Gone")
    enqueue(team.git.folder, held.replace("**Source**: knowz-save", f"**Knowq Supersedes**: {old}"))

    team.knowq("pending", "resolve", "code:UNRESOLVED_VAULT", "--vault", "Team")
    team.share()

    [newer] = team.show(old)["superseded_by"]
    assert newer in (history := team.git("log", "-p")) and old not in history


def test_sharing_a_successor_does_not_name_the_predecessor_that_stays_private(team):
    write_vaults(team.git.folder, Mine=LOCAL)
    old = saved(team, "Log in", "--body", f"Use {TOKEN}", "--allow-secret")
    newer = saved(team, "Use SSO", "--body", "No tokens.", "--supersedes", old)

    team.knowq("init", "--shared")
    team.share()

    assert team.show(old)["superseded_by"] == [newer]
    assert newer in (history := team.git("log", "-p")) and old not in history


def test_a_decision_that_another_has_invalidated_is_superseded_by_it(team):
    team.adrs(
        {
            "0001-prefixes.md": adr("Names have prefixes", "Invalidated by [2](./0002-uuids.md)"),
            "0002-uuids.md": adr("Names are UUIDs", "Accepted"),
        }
    )

    assert team.show("adr/0001-prefixes.md")["superseded_by"] == ["adr/0002-uuids.md"]


@pytest.mark.parametrize("command", ["show", "verify"])
def test_a_documents_number_or_bare_name_gets_its_id_as_a_hint(team, command):
    team.adrs({"0009-contour.md": adr("Contour does the ingress", "Accepted")})

    for given in ("0009-contour.md", "9", "ADR-9"):
        assert "Did you mean adr/0009-contour.md?" in team.knowq(command, given, status=1).stderr
    assert "Did you mean" not in team.knowq(command, "8", status=1).stderr


@pytest.mark.timeout(30)
def test_a_very_long_word_is_no_records_number(team):
    team.adrs({"0001.md": f"---\nsupersedes: {'x' * 20_000}\n---\n# Long\n"})

    assert team.show("adr/0001.md")["status"] == "current"
    assert "There is no item" in team.knowq("show", "x" * 20_000, status=1).stderr
