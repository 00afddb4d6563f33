from knowq.aging.knowledge import Knowledge, holding_on
from knowq.project.root import Project
from knowq.vaults.library import Library
from tests.support.aging import code


def test_a_record_names_files_by_flag_or_in_its_text_and_only_full_paths_match(team):
    team.add("web/index.ts", "api/index.ts", "billing/tax/rates.py")
    team.note("Flagged", "--file", "web/index.ts")
    team.note("Bare index.ts and/or Node.js")
    in_text = team.note("All of billing/tax is audited", type="constraint")
    team.note("Folder", "--file", "billing/")

    assert team.on("web/index.ts") == ["Flagged"]
    assert team.on("api/index.ts") == team.on("billing2/x.py") == []
    assert team.on("billing/tax/rates.py") == ["All of billing/tax is audited", "Folder"]
    assert team.show(in_text)["files"] == ["billing/tax"]
    assert team.check() == ([], [])


def test_a_link_counts_from_its_document_and_another_record_is_no_subject(team):
    team.add("src/db.py", "adr/flow.png")
    text = "# A\n\nSee [this](../src/db.py), [that](old/b.md) and ![it](flow.png).\n"
    team.adrs({"a.md": text, "old/b.md": "# B\n"})

    assert team.show("adr/a.md")["files"] == ["src/db.py"]


def test_a_path_typed_in_a_subfolder_is_recorded_from_the_root(team):
    team.add("web/index.ts")

    noted = team.knowq.at(team.git.folder / "web").json(
        "note", "decision", "A", "--file", "index.ts"
    )

    assert team.show(noted["id"])["files"] == ["web/index.ts"]


def test_files_and_folders_are_followed_through_renames(team):
    team.add("pay/refund.py", "pay/fee.py", "café menu.py")
    file = team.note("File", "--file", "pay/refund.py")
    team.note("Folder", "--file", "pay")
    team.note("Accents", "--file", "café menu.py")
    team.share()
    team.move("pay", "services/billing")
    team.move("services/billing/refund.py", "services/billing/returns.py")
    team.add("services/billing/new.py")

    clone = team.clone()
    clone.git("mv", "café menu.py", "menu.py")

    assert sorted(clone.on("services/billing/returns.py")) == ["File", "Folder"]
    assert clone.on("services/billing/new.py") == ["Folder"]
    assert clone.on("menu.py") == ["Accents"]
    assert clone.show(file)["renamed"] == {"pay/refund.py": "services/billing/returns.py"}
    assert clone.check() == (["Accents"], [])


def test_a_name_that_is_used_again_belongs_to_another_file(team):
    team.add("app.py")
    team.note("Old", "--file", "app.py")
    team.git.commit("Decide")
    team.move("app.py", "legacy.py")
    team.git.commit("Begin anew", {"app.py": code("new")})
    team.note("New", "--file", "app.py")

    assert (team.on("legacy.py"), team.on("app.py")) == (["Old"], ["New"])


def test_age_counts_the_commits_that_its_author_had_not_seen(team):
    team.add("a.py", "b.py")
    team.git("switch", "-c", "earlier")
    team.change("b.py")
    team.git("switch", "-")
    note = team.note("Both", "--file", "a.py", "--file", "b.py")
    assert team.show(note)["commits_since"] == 0
    team.git("add", "--force", ".ai-context/buffer.md")  # As earlier releases had it.
    team.git("commit", "-m", "Decide", "--author", "Bo <bo@example.test>")
    team.change("a.py")
    team.change("README.md")
    team.git("merge", "earlier")
    team.knowq.with_env(KNOWQ_AUTHOR="Ana")("digest")
    later = team.note("Later")
    team.knowq.with_env(KNOWQ_AUTHOR="Ana")("digest")
    team.git.commit("Digest")

    clone = team.clone()

    assert (clone.show(note)["commits_since"], clone.show(note)["author"]) == (2, "Bo")
    assert clone.show(later)["author"] == "Ana"


def test_a_record_that_is_not_committed_ages_too(team):
    team.add("a.py")
    note = team.note("A", "--file", "a.py")
    team.change("a.py")

    assert "1 commit has changed its files since it was written." in team.knowq("show", note).stdout


def test_verify_clears_the_age_for_everyone_and_rewrites_nothing(team):
    team.add("a.py")
    team.adrs({"0001-a.md": "# Keep it small\n\nStatus: Accepted\n\nThat is `a.py`.\n"})
    team.git.commit("Decide")
    team.change("a.py")
    assert team.show("adr/0001")["commits_since"] == 1

    team.knowq.with_env(KNOWQ_AUTHOR="Ana")("verify", "adr/0001")
    assert team.git("status", "--short") == ""
    assert team.show("adr/0001")["commits_since"] == 0
    team.knowq("digest")
    team.change("a.py")

    shown = team.clone().show("adr/0001")
    assert (shown["commits_since"], shown["verified"]["by"]) == (1, "Ana")
    assert shown["author"] == team.git("log", "-1", "--format=%an")
    assert team.titles("search", "still true") == []


def test_what_no_longer_holds_cannot_be_verified_and_never_reaches_a_hook(team):
    team.add("a.py")
    old = team.note("Old", "--file", "a.py", type="constraint")
    team.note("Rule", "--file", "a.py", type="constraint")
    team.note("New", "--file", "a.py", "--supersedes", old)

    assert "is superseded" in team.knowq("verify", old, status=1).stderr
    with Knowledge(Library(Project(team.git.folder))) as recall:
        assert [each.title for each in holding_on(recall, "a.py")] == ["Rule", "New"]
    assert team.on("a.py") == ["Rule", "New", "Old"]


def test_a_damaged_history_cache_is_made_anew(team):
    team.add("a.py")
    team.note("A", "--file", "a.py")
    team.move("a.py", "b.py")
    assert team.on("b.py") == ["A"]

    (cache,) = Project(team.git.folder).state_dir.glob("index/history-*.db")
    cache.write_bytes(b"x" * 5000)

    assert team.on("b.py") == team.on("b.py") == ["A"]


def test_a_new_user_is_pointed_to_guides_notes_and_the_list_that_answers(team):
    lead = "The allowance is paid with the next salary, as the works council agreed. " * 4
    rates = "".join(f"- Day {n} of the week: {40 + n} euros\n" for n in range(7))
    team.git.write({"docs/guides/pager.md": f"# Pager\n\n{lead}It is:\n\n{rates}"})
    assert "knowq vaults add docs/guides" in team.knowq("init").stdout
    team.note("Nobody deploys on Fridays")
    assert "list --kind note" in team.knowq("list").stdout

    team.knowq("vaults", "add", "docs/guides")

    assert "46 euros" in team.knowq.json("search", "allowance")["items"][0]["snippet"]
