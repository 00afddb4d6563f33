"""`knowq export --html`."""

import pytest
from playwright.sync_api import expect

from tests.support.agents import TOKEN
from tests.support.aging import Team
from tests.support.queue import LOCAL, write_vaults


@pytest.fixture
def team(knowq, git):
    team = Team(knowq, git)
    team.adrs(
        {
            "1-floats.md": "# Fares are floats\n\nStatus: Superseded by [2](2-cents.md)\n",
            "2-cents.md": "# Fares are cents\n\nRounding lost money in Düsseldorf.\n\n![](a.png)\n",
            "3-keys.md": f"# Keys\n\n</script><script>document.title=1</script> Use {TOKEN}\n",
        }
    )
    return team


def everything_in(folder):
    return "".join(path.name + path.read_text(errors="replace") for path in folder.iterdir())


def test_it_is_searched_and_read_from_disk(team, browser, tmp_path):
    team.knowq("export", tmp_path / "site", "--html")
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.goto(f"file://{tmp_path}/site/index.html")
    page.keyboard.type("/why did we round in dusseldorf?")
    expect(page.locator(".entry h3")).to_have_text(["Fares are cents"])
    page.reload()
    page.get_by_role("link", name="Fares are cents").click()
    page.locator(".lineage .superseded").click()
    expect(page.locator(".standing")).to_have_text(
        "No longer holds: superseded by Fares are cents."
    )
    page.goto(f"file://{tmp_path}/site/index.html?status=superseded")
    expect(page.locator(".entry h3 a")).to_have_text(["Fares are floats"])
    page.close()
    assert complaints == []


def test_it_holds_nothing_private_and_nothing_linked(team, tmp_path):
    write_vaults(team.git.folder, Own=LOCAL, ADRs="folder:adr")
    team.note("Refunds take a week")
    team.share()
    team.knowq("save", "Hush one", "--body", "Hush.", "--supersedes", "adr/2-cents.md")
    team.note("Hush two", "--supersedes", "adr/3-keys.md")
    team.git.write({"adr/draft.md": "# Hush three\n", "adr/a.png": "Hush four"})
    team.git.write({".gitignore": "draft.md\n*.png\nCLAUDE.local.md", "CLAUDE.local.md": "Hush"})
    (other := tmp_path / "other" / "adr").mkdir(parents=True)
    (other / "1.md").write_text("# Hush five\n")
    write_vaults(other.parent, ADRs="folder:adr")
    team.knowq("vaults", "link", other.parent)

    assert team.knowq.json("export", tmp_path / "site", "--html")["exported"] == 4
    site = everything_in(tmp_path / "site")
    assert "Refunds take a week" in site and site.count("No longer holds") == 1
    assert [each for each in ("Hush", TOKEN, str(tmp_path)) if each in site] == []


def test_a_second_export_removes_only_its_own_outdated_files(team, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text("Ours")
    assert "index.html" in team.knowq.json("export", site, "--html", status=1)["error"]
    (site / "index.html").rename(site / "about.html")
    team.knowq("export", site, "--html")
    (team.git.folder / "adr/3-keys.md").unlink()
    assert len(team.knowq.json("export", site, "--html")["removed"]) == 1
    assert "Keys" not in everything_in(site) and (site / "about.html").read_text() == "Ours"
    team.knowq("export", "adr/site", "--html", status=1)
