"""What must reach no commit, no file and no provider."""

import shutil

import pytest

from tests.support.git import Git
from tests.support.research import GRANTS, Research, save, snapshot
from tests.support.web import article, hit

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
PAGE = "Grants for heat pumps exist in Wessex, says the council. " * 8
PRIVATE = "# Zebrafish memo\n\nGrants for heat pumps exist for the Quokka account only.\n"
TRACES = ("Zebrafish", "Quokka", "diary")


@pytest.fixture
def git(knowq):
    return Git.init(knowq)


@pytest.fixture
def outside(tmp_path_factory):
    return f"folder:{save(tmp_path_factory.mktemp('diary') / 'memo.md', PRIVATE).parent}"


@pytest.fixture
def page(web):
    web.results("grants", hit(web.page("/a", article("Grants", PAGE)), GRANTS))


def shared(git, *words):
    """Those of the words that `git add -A` would publish."""
    git("add", "-A")
    return [word for word in words if git("grep", "--cached", "-l", word, check=False)]


def as_851f6c1_left_it(project):
    for name in (".gitignore", ".knowq-outside"):
        for path in project.glob(f"cogni-knowledge/**/{name}"):
            if path.parent.name != "knowq-folder-cache":
                path.unlink()


def test_a_commit_shares_the_candidates_but_no_text_and_a_clone_works(
    online, git, page, research, web, tmp_path_factory
):
    online("curate")
    online("candidates", "report")
    assert shared(git, "Wessex", web.url("/a")) == [web.url("/a")]

    git.commit("Curate")
    git("clone", ".", clone := tmp_path_factory.mktemp("clone"))
    shutil.rmtree(research.root)
    listed = online.json("-C", clone, "candidates")
    assert ([each["url"] for each in listed["candidates"]], listed["warnings"]) == (
        [web.url("/a")],
        [],
    )
    online("-C", clone, "candidates", "report")
    again = online.json("-C", clone, "curate")
    assert (again["fetched"], again["warnings"]) == (1, [])


@pytest.mark.parametrize("options", ["", "[curate]\nshare_text = true\n"])
def test_nothing_of_an_outside_folder_is_shared_even_where_git_tracks_the_results(
    options, online, git, page, research, outside
):
    online("curate")
    as_851f6c1_left_it(git.folder)
    git.commit("Curate", {"knowq.toml": options})
    git.commit("Results")

    result = online.json("curate", "--search", outside)
    online("candidates", "report")
    assert any("Staged the removal" in each for each in result["warnings"])
    assert "Zebrafish" in str(research.candidates)
    assert shared(git, *TRACES, GRANTS) == [GRANTS]

    online("curate", "--fresh")
    assert shared(git, *TRACES) == []


def test_what_an_earlier_release_wrote_is_covered_in_every_project(knowq, git, research, outside):
    knowq("curate", "--search", outside)
    knowq("candidates", "report")
    as_851f6c1_left_it(git.folder)
    save(research.path / ".gitignore", "mine.txt\n")

    knowq("plan", "Another", "-q", "Why?")

    assert shared(git, *TRACES) == []
    assert (research.path / ".gitignore").read_text().startswith("mine.txt\n")


def test_a_folder_that_git_ignores_is_outside(knowq, git, research):
    git.write({".gitignore": "/ours/\n", "ours/memo.md": PRIVATE})
    knowq("curate", "--search", "folder:ours")
    assert shared(git, "Zebrafish", "Quokka") == []


def test_a_merged_batch_can_name_an_outside_file_too(knowq, git, research, tmp_path_factory):
    entry = {"url": "file:///home/me/diary/a.md", "title": "Zebrafish", "score": 1}
    knowq("candidates", "merge", save(tmp_path_factory.mktemp("b") / "b.json", [entry]))
    assert shared(git, *TRACES) == []


def test_a_teammates_own_clone_is_no_outside_folder(knowq, git, research, tmp_path_factory):
    git.write({"docs/memo.md": PRIVATE})
    knowq("curate", "--search", "folder:docs")
    git.commit("Curate")
    git("clone", ".", clone := tmp_path_factory.mktemp("clone"))

    knowq("-C", clone, "curate", "--search", f"folder:{clone}/docs")

    assert Git(clone, git.env).staged == set()


def test_the_user_can_share_text_and_a_folder(knowq, git, research, outside):
    knowq("curate", "--search", outside)
    options = f"[curate]\nshare_text = true\nshare_folders = ['{outside[7:]}']\n"
    git.write({"knowq.toml": options})
    knowq("curate", "--search", outside)
    assert shared(git, *TRACES) == [*TRACES]


@pytest.mark.parametrize("asked", [(f"Key {TOKEN}", "Why?"), ("Keys", f"Is {TOKEN} valid?")])
def test_plan_refuses_a_credential_and_writes_nothing(asked, knowq, project):
    before = snapshot(project)
    error = knowq("plan", asked[0], "-q", asked[1], status=1).stderr
    assert "GitHub token" in error and TOKEN not in error
    assert snapshot(project) == before


@pytest.mark.parametrize("field", ["query", "theme_label", "search_guidance", "queries", "id"])
def test_a_credential_in_a_written_plan_goes_nowhere(field, online, web, project):
    research = Research(project)
    research.plan({"query": GRANTS, field: [TOKEN] if field == "queries" else TOKEN})
    before = snapshot(project)
    for options in ([], ["--dry-run"]):
        refused = online("curate", *options, status=1)
        assert f"sub_questions[0].{field}" in refused.stderr
        assert TOKEN not in refused.stdout + refused.stderr
    assert (snapshot(project), web.requests) == (before, [])


def test_plan_says_where_the_questions_would_go(knowq, project):
    asked = ("plan", "Layoffs", "-q", "Who is affected?")
    said = knowq.with_env(KNOWQ_SEARCH=None)(*asked).stdout
    assert "OpenAlex and Wikipedia" in said and "--search folder:" in said
    (project / "docs").mkdir()
    local = knowq.with_env(KNOWQ_SEARCH="folder:docs")
    assert "stay on this machine" in local(*asked).stdout
    assert local.json(*asked)["providers"] == [f"folder:{project / 'docs'}"]
