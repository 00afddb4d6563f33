"""Commits in `search`, `list` and `show`, as git's history changes under them."""

import shlex
import subprocess

import pytest

from knowq import Knowq, KnowqError
from knowq.history.index import CommitIndex
from knowq.project.root import Project
from tests.support.git import Git
from tests.support.queue import LOCAL, write_vaults

CENTS = "Store fares as whole cents\n\nFloats lost a penny on every tenth ticket."


def found(api, query, **options):
    return [each.id for each in api.search(query, **options).commits]


def clone_of(git, folder, *options):
    git("config", "uploadpack.allowFilter", "true")
    git("clone", *options, git.folder.as_uri(), folder)
    write_vaults(folder, Team=LOCAL)
    return Git(folder, git.env)


def many(git, count):
    """Quicker than a commit at a time."""
    branch, start, stream = git("symbolic-ref", "HEAD"), f"from {git.head}\n", ""
    for number in range(count):
        stream += f"commit {branch}\ncommitter A <a@example.org> {2_000_000_000 + number} +0000\n"
        stream += f"data <<.\nTune gauge{number}\n.\n" + start * (number == 0)
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=stream.encode(), cwd=git.folder, check=True
    )


def test_commits_are_a_list_of_their_own_below_the_records(git, known, api, knowq):
    commit = git.commit(CENTS, {"fares.py": "cents = 1\n"})
    item = known.save("Fares", "A fare is set by the council.")

    result = api.search("Why are fares not floats?")

    assert [each.id for each in result.items] == [item]
    [hit] = result.commits
    assert (hit.id, hit.kind, hit.status) == (commit, "commit", "current")
    assert (hit.date, "lost a penny" in hit.snippet) == (git("log", "-1", "--format=%as"), True)
    printed = knowq("search", "fares").stdout
    assert printed.index(item) < printed.index("Commits:") < printed.index(commit[:10])
    assert api.search("fares", kind="commit").items == []
    assert found(api, "fares", kind="item") == found(api, "fares", vault="Team") == []
    assert found(api, "fares", file="fares.py") == [commit]
    assert found(api, "fares", file="README.md") == found(api, "fares euro", exact=True) == []
    assert api.list(kind="commit").items[0].id == commit
    assert "cents" not in api.brief().text and not api.check().touched

    shown = api.show(commit[:7])
    assert (shown.kind, shown.files, shown.author) == ("commit", ["fares.py"], hit.author)
    assert shown.content == "Floats lost a penny on every tenth ticket."


def test_a_search_shows_what_head_holds_and_reads_each_commit_once(git, api, tmp_path, monkeypatch):
    git("switch", "-c", "side")
    side = git.commit(CENTS, {"fares.py": ""})
    assert found(api, "fares") == [side]
    git("switch", "-")
    assert found(api, "fares") == []
    assert "lacks this commit" in api.show(side).warnings[0]
    git("worktree", "add", tmp_path / "other", "side")
    write_vaults(tmp_path / "other", Team=LOCAL)
    later, read, reading = git.commit("Paint the ferries", {"paint": ""}), [], CommitIndex.from_git
    monkeypatch.setattr(
        CommitIndex,
        "from_git",
        lambda self, ids, **more: read.extend(ids) or reading(self, ids, **more),
    )

    assert found(Knowq(tmp_path / "other"), "fares ferries") == [side]
    assert (found(api, "fares ferries"), read) == ([later], [later])

    other = Git(tmp_path / "other", git.env)
    other("rebase", later)
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "--prune=now")
    assert found(Knowq(other.folder), "fares") == [other.head] != [side]


def test_a_revert_stands_above_what_it_undid_until_it_is_undone(git, api):
    first = git.commit(CENTS, {"fares.py": "cents = 1\n"})
    git("revert", "--no-edit", first)
    revert = git.head

    hits = api.search("lost penny").commits
    assert [(each.id, each.status) for each in hits] == [(revert, "current"), (first, "reverted")]
    assert api.show(first).superseded_by == [revert]

    git("rebase", "--force-rebase", "--signoff", "HEAD~2")  # The hash that it names is gone.
    assert api.show(git("rev-parse", "HEAD~")).status == "reverted"
    git("revert", "--no-edit", "HEAD")
    assert [each.status for each in api.search("lost penny").commits] == ["current"]


@pytest.mark.parametrize(
    "merge",
    [
        "Merge pull request #7 from team/side\n\nCharge children half",
        "Merge branch 'side' into 'main'\n\nCharge children half\n\nSee merge request team/a!7",
        "Merged PR 7: Charge children half",
    ],
)
def test_a_merge_lends_its_pull_requests_title_to_what_it_merged(git, api, merge):
    git("switch", "-c", "side")
    side = git.commit("wip", {"fares.py": ""})
    assert found(api, "wip") == [side]
    git("switch", "-")
    git.commit("Paint the ferries", {"paint": ""})
    git("merge", "--no-ff", "side", "-m", merge)

    assert found(api, "children") == [side]
    assert found(api, "merge") == []
    git("revert", "--no-edit", "-m1", "HEAD")
    assert api.show(side).status == "reverted"


def test_trailers_are_not_text_and_credentials_are_masked(git, api):
    token = "ghp_" + "a1B2c3D4e5" * 4
    commit = git.commit(
        f"Rotate {token}\n\nReason: the walrus saw {token}\n\nChange-Id: I0narwhal\n"
        "Reviewed-on: https://narwhal.example\nSigned-off-by: Narwhal <n@example.org>"
    )

    assert (found(api, "narwhal"), found(api, "walrus")) == ([], [commit])
    assert api.show(commit).content == "Reason: the walrus saw ***"
    assert (
        token[4:].lower().encode()
        not in (api._project.state_dir / "index/commits.db").read_bytes().lower()
    )


def test_messages_in_other_encodings_are_read(git, api):
    (git.folder / "message").write_bytes("運賃を整数で保存する".encode("shift_jis"))
    git("-c", "i18n.commitEncoding=Shift_JIS", "commit", "-q", "--allow-empty", "-F", "message")
    named, who = git.head, "A <a@example.org> 1 +0000"
    head = f"tree {git('rev-parse', 'HEAD^{tree}')}\nparent {named}\nauthor {who}\ncommitter {who}"
    (git.folder / "message").write_bytes(f"{head}\n\nGebühren für Fähren\n".encode("latin-1"))
    git("reset", git("hash-object", "-w", "-tcommit", "message"))
    git("config", "i18n.logOutputEncoding", "EUC-JP")

    assert (found(api, "運賃"), found(api, "Gebühren")) == ([named], [git.head])


@pytest.mark.parametrize("options", [[], ["--filter=blob:none"], ["--filter=tree:0"]])
def test_a_subfolder_has_only_its_own_commits_also_in_a_partial_clone(
    git, known, tmp_path, options
):
    own = git.commit(CENTS, {"billing/fares.py": ""})
    other = git.commit("Show fares in bold", {"site/fares.css": ""})
    clone = clone_of(git, tmp_path / "clone", *options)
    write_vaults(clone.folder / "billing", Team=LOCAL)

    assert found(Knowq(clone.folder / "billing"), "fares") == [own]
    assert set(found(Knowq(clone.folder), "fares")) == {own, other}


def test_a_shallow_clone_has_what_it_has_and_more_once_it_is_deepened(git, known, tmp_path):
    old, new = git.commit(CENTS), git.commit("Show fares in bold")
    clone = clone_of(git, tmp_path / "clone", "--depth=1")

    assert found(Knowq(clone.folder), "fares") == [new]
    clone("fetch", "--unshallow")
    assert set(found(Knowq(clone.folder), "fares")) == {old, new}


def test_the_job_reads_in_parts_from_the_newest_and_a_search_says_what_is_left(
    git, api, knowq, monkeypatch
):
    many(git, 4_500)
    index = CommitIndex(Project(git.folder), True)
    index.update_graph()
    index.read(4_000, 5_000)
    index.close()
    monkeypatch.setattr("knowq.history.search.PATIENCE_SECONDS", 0)

    early = api.search("gauge4400 gauge7")
    assert [each.title for each in early.commits] == ["Tune gauge4400"]
    assert "has not read 3,999 older commits" in early.warnings[0]

    result = knowq.json("index")
    steps = knowq.json("jobs", "show", result["job_id"])["steps"]
    assert (result["commits"], len(steps)) == (4_501, 4)
    late = api.search("gauge4400 gauge7")
    assert (len(late.commits), late.warnings) == (2, [])


def test_a_damaged_index_is_made_anew_and_a_setting_turns_history_off(git, api, knowq, monkeypatch):
    commit, path = git.commit(CENTS), api._project.state_dir / "index" / "commits.db"
    assert found(api, "fares") == [commit]
    path.write_bytes(b"damaged" * 1000)
    assert found(api, "fares") == [commit]

    monkeypatch.setenv("KNOWQ_HISTORY", "off")
    assert found(api, "fares") == api.why("README.md").commits == []
    with pytest.raises(KnowqError):
        api.show(commit)
    assert knowq.with_env(KNOWQ_HISTORY="off").json("index")["commits"] == 0
    assert not path.exists()


def test_the_judge_orders_commits_and_drops_the_unrelated(git, api, judge_folder, monkeypatch):
    monkeypatch.setenv("KNOWQ_EMBEDDINGS", str(judge_folder))
    answer = git.commit(
        "Use integers\n\nWe keep fares in cents, because floats lose money in rounding."
    )
    git.commit("Fares, cents, fares")
    git.commit("Keep the ferry's logo blue")

    hits = api.search("Why do we keep fares in cents?").commits

    assert hits[0].id == answer and not any("logo" in each.title for each in hits)


def test_a_commit_in_other_words_is_shown_although_the_judge_rejects_it(git, knowq, judge_folder):
    answer = git.commit("Store fares as whole cents\n\nFloats lost a cent in every tenth refund.")
    git.commit("Keep the ferry's logo blue")
    knowq = knowq.with_env(KNOWQ_EMBEDDINGS=judge_folder)
    knowq("init")
    knowq("index")

    found = knowq.json("search", "Why don't we use decimals for money?")

    assert [each["id"] for each in found["commits"]] == [answer] and found["weak"]
    assert not knowq.json("search", "Who waters the office plants?")["commits"]


def test_init_says_what_is_known_and_what_to_ask(git, knowq):
    git.commit(CENTS, {"the fares.py": "cents = 1\n", "CLAUDE.md": "# Style\n\nUse tabs.\n"})
    git.commit("Halve fares\n\nBecause the council asked.", {"the fares.py": "cents = 2\n"})

    *_, known, ask = knowq("init").stdout.splitlines()

    assert known == "knowq already knows 3 commits and 1 rule file here. Ask it:"
    assert "the council asked" in knowq(*shlex.split(ask)[1:]).stdout


def test_records_that_do_not_answer_are_only_named_above_a_commit_that_does(git, known, knowq):
    known.save_all(
        (f"Minutes {n}", f"We had lunch, and spent a penny on item {n}.") for n in range(9)
    )
    git.commit(CENTS)

    printed = knowq("search", "Why did floats lose a penny on a ticket?").stdout

    assert printed.startswith("No record is likely to answer.") and printed.count("Minutes") == 3
    assert "We had lunch" not in printed and "every tenth ticket" in printed
