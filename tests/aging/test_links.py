"""One search across repositories."""

import os
import shutil

import pytest

from tests.support.agents import prompt
from tests.support.aging import Team
from tests.support.git import Git
from tests.support.queue import LOCAL, write_vaults

PAGING = "# Paging uses cursors\n\nStatus: Accepted\n\nOffsets skip rows. See `src/pages.py`.\n"


@pytest.fixture
def api(knowq, git, tmp_path):
    """Another repository, which the `knowq` fixture's project has not linked yet."""
    (folder := tmp_path / "api").mkdir()
    other = Team(knowq.at(folder), Git.init(knowq.at(folder)))
    write_vaults(folder, Own=LOCAL, ADRs="folder:adr")
    other.add("src/pages.py")
    other.git.commit("Decide", {"adr/0001-paging.md": PAGING})
    git.commit("Decide", {"adr/0001-paging.md": "# Paging has a button\n\nNobody scrolls.\n"})
    knowq("vaults", "add", "adr")
    return other


def found(knowq, *arguments):
    return {(e["project"], e["title"]): e for e in knowq.json("search", *arguments)["items"]}


def state_of(folder):
    return {path: path.lstat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_two_projects_documents_of_one_path_are_both_found_and_shown(knowq, git, api):
    assert knowq.json("vaults", "link", "../api/src")["name"] == "api"
    results = found(knowq, "paging")
    assert results.keys() == {(None, "Paging has a button"), ("api", "Paging uses cursors")}
    for (project, title), result in results.items():
        shown = knowq.json("show", result["id"])
        assert (shown["project"], shown["title"]) == (project, title)
    assert "from the project api" in knowq("search", "cursors").stdout
    assert [*found(knowq, "paging", "--project", "api")] == [("api", "Paging uses cursors")]
    assert [*found(knowq, "paging", "--project", ".")] == [(None, "Paging has a button")]
    context = prompt(knowq, "Why does paging use cursors?")
    assert "ID api:adr/0001-paging.md" in context and "from the project api" in context

    knowq("vaults", "unlink", "../api")
    assert [*found(knowq, "paging")] == [(None, "Paging has a button")]
    assert not any(b"Offsets" in e.read_bytes() for e in knowq.project.rglob("*.db"))


def test_nothing_private_is_read_and_nothing_is_written_there(knowq, api):
    api.note("Paging stops at row 500")
    api.share()
    api.knowq("save", "Paging, in private", "--body", "Mine.", "--supersedes", "adr/0001-paging.md")
    api.note("Paging is not digested")
    ignored = ["adr/draft.md", "adr/paging-0123456789ab.md"]
    api.git.write(dict.fromkeys(ignored, "# Paging is ignored\n"))
    api.git.write({".gitignore": "\n".join(ignored), "CLAUDE.md": "Paging is our rule.\n"})
    os.utime(api.git.folder / "src/pages.py", (1, 1))  # Git would like to refresh its index.
    before = state_of(api.git.folder)

    knowq("vaults", "link", "../api")
    results = found(knowq, "paging", "--project", "api")
    assert {title for _, title in results} == {"Paging uses cursors", "Paging stops at row 500"}
    assert {each["status"] for each in results.values()} == {"current"}
    for each in results.values():
        knowq("show", each["id"])
        knowq("forget", each["id"], status=1)
        knowq("verify", each["id"], status=1)
    assert knowq.json("index")["documents"] == 3
    assert state_of(api.git.folder) == before

    api.git.write({".gitignore": ""})
    assert ("api", "Paging is ignored") in found(knowq, "paging")


def test_a_linked_record_has_its_standing_and_its_files_in_its_own_repository(knowq, git, api):
    knowq("vaults", "link", "../api")
    assert not found(knowq, "cursors")["api", "Paging uses cursors"]["stale"]
    git.commit("Add", {"src/pages.py": "ours\n"})
    assert not found(knowq, "--file", "src/pages.py")
    assert found(knowq, "--file", "src/pages.py", "--project", "api")
    api.remove("src/pages.py")
    assert [*found(knowq, "paging", "--status", "stale")] == [("api", "Paging uses cursors")]
    assert knowq.json("check")["stale"] == []

    api.git.commit("Decide", {"adr/0002-keys.md": "# Keysets\n\nSupersedes [1](0001-paging.md)\n"})
    newer, older = found(knowq, "cursors").values()
    assert older["superseded_by"] == [newer["id"]] == ["api:adr/0002-keys.md"]
    assert found(knowq, "paging")[None, "Paging has a button"]["status"] == "current"


def test_a_link_that_has_moved_is_reported_and_hides_nothing(knowq, api, tmp_path):
    knowq("vaults", "link", "../api")
    (tmp_path / "elsewhere").mkdir()
    api.git.folder.rename(tmp_path / "elsewhere" / "api")
    result = knowq.json("search", "paging")
    assert [each["project"] for each in result["items"]] == [None]
    assert "knowq vaults unlink api" in result["warnings"][0]
    assert "Paging has a button" in prompt(knowq, "Why did we choose a button for paging?")
    assert "has moved" in knowq.json("vaults")["links"][0]["problems"][0]

    knowq("vaults", "link", "../elsewhere/api")
    assert [(e["name"], e["records"]) for e in knowq.json("vaults")["links"]] == [("api", 1)]


@pytest.mark.parametrize("has_git", [True, False])
def test_a_committed_list_of_links_makes_none(knowq, git, api, tmp_path, has_git):
    author = knowq.with_env(KNOWQ_HOME=tmp_path / "author")
    author("vaults", "link", "../api")
    shutil.copytree(knowq.project / ".git" / "knowq", knowq.project / ".knowq")
    git("add", "--force", ".")
    git("commit", "-m", "Share the state")
    clone = Team(knowq, git).clone()
    if not has_git:
        shutil.rmtree(clone.git.folder / ".git")
    assert clone.titles("search", "paging") == ["Paging has a button"]


def test_a_project_with_nothing_of_its_own_can_link(knowq, git, api):
    (knowq.project / "knowz-vaults.md").unlink()
    knowq("vaults", "link", "../api")
    assert git("status", "--porcelain") == ""
    assert [*found(knowq, "paging")] == [("api", "Paging uses cursors")]
    assert "Paging uses cursors" in prompt(knowq, "Why does paging use cursors?")


def test_what_cannot_be_linked_is_named(knowq, api, tmp_path):
    (tmp_path / "empty").mkdir()
    for path, cause in {"adr": "this project", "../empty": "no records", "x": "not a"}.items():
        assert cause in knowq.json("vaults", "link", path, status=1)["error"]
    assert "not linked" in knowq.json("vaults", "unlink", "api", status=1)["error"]
    knowq("search", "paging", "--project", "api", status=2)


@pytest.mark.parametrize(
    "command",
    [["verify"], ["forget"], ["amend", "--body", "More."], ["update", "--body", "Other."]],
    ids=lambda each: each[0],
)
def test_what_cannot_be_changed_from_here_is_called_what_it_is(knowq, git, api, command):
    theirs = api.note("Paging stops at row 500")
    api.share()
    knowq("vaults", "link", "../api")
    git.commit("Add a rule", {"CLAUDE.md": "Page by cursor.\n"})
    expected = {
        "api:adr/0001-paging.md": f"in {api.git.folder}, with the id adr/0001-paging.md.",
        theirs[:8]: "belongs to the linked project api",
        "CLAUDE.md": "is a rule file",
        git("rev-parse", "HEAD").strip()[:10]: "is a commit",
    }
    if "--body" in command:
        expected[knowq.json("note", "decision", "Pages hold 50")["id"]] = "--supersedes"

    for given, said in expected.items():
        assert said in knowq(*command, given, status=1).stderr
    assert knowq.json("pending")["remaining"] == []
