import pytest

from knowq.aging.brief import brief_of
from knowq.project.root import Project


def test_it_gives_standing_constraints_first_and_only_what_can_be_trusted(team):
    team.add("a.py", "gone.py")
    team.note("Use Postgres", "--detail", "It has the extensions.")
    rule = team.note("Never commit .env", "--detail", "It holds keys.", type="constraint")
    team.note("Keep a.py pure", type="constraint")
    team.note("Perhaps Kafka", "--source", "guess")
    team.note("Stale", "--file", "gone.py")
    team.note("Spaces", "--supersedes", team.note("Tabs", type="constraint"))
    team.git.commit("Decide")
    team.remove("gone.py")

    brief = brief_of(Project(team.git.folder))

    quoted = [line[2:].partition(" (")[0] for line in brief.text.splitlines() if line[:1] == ">"]
    assert quoted == ["Never commit .env. It holds keys", "Spaces", "Use Postgres"]
    assert (brief.given[0], len(brief.given)) == (rule, 2)
    assert brief.text == team.brief()
    team.knowq("digest", "--trigger", "post-commit")
    assert team.brief() == brief.text


@pytest.mark.parametrize(
    ("words", "characters"),
    [
        ("Every request carries its tenant and is refused without one", 4000),
        ("约束条件" * 20, 1500),
    ],
)
def test_it_fits_however_much_is_known(team, words, characters):
    kinds = ("CONSTRAINT", "DECISION")
    notes = (f"[round: 1] [{kind}] {words} {n}\n" for kind in kinds for n in range(300))
    team.git.write({".ai-context/buffer.md": "".join(notes)})

    text = team.brief()

    assert characters / 2 < len(text) < characters
    assert text.index("Constraints:") < text.index("more: `knowq list") < text.index("decisions:")


def test_a_project_that_knows_nothing_has_no_brief(knowq):
    assert knowq.json("brief")["text"] == ""
    assert list(knowq.project.iterdir()) == []


def test_it_says_so_when_it_had_no_time_to_read_everything(team):
    team.adrs({f"{n:04}-a.md": f"# Choice {n}\n\nStatus: accepted\n" for n in range(30)})
    project = Project(team.git.folder)

    assert "is partial" in brief_of(project, patience=0).text
    whole = brief_of(project).text
    assert "Of 30 records in all" in whole and "decisions:\n> Choice 29 " in whole

    team.adrs({f"{n:04}-b.md": f"# Other {n}\n\nStatus: accepted\n" for n in range(30)})
    hurried = brief_of(project, patience=0).text
    assert "Choice" in hurried and "is partial" in hurried and "in all" not in hurried


def test_a_brief_that_git_has_cut_short_says_why(team):
    team.git.commit("Start", {"fares.py": "cents = 1\n" * 9})
    lost = team.git("rev-parse", "HEAD:fares.py").strip()
    team.git("rm", "fares.py")
    team.git.commit("Move", {"prices.py": "cents = 1\n" * 10})
    (team.git.folder / ".git/objects" / lost[:2] / lost[2:]).unlink()
    team.adrs({"0001.md": "# Whole cents\n\nStatus: Accepted\n\nSee `fares.py`.\n"})

    brief = team.knowq.json("brief")

    assert "partial" in brief["text"]
    assert lost in brief["warnings"][0]
