"""`knowq serve`, over HTTP and in headless Chromium."""

import base64
import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx2
import pytest
from playwright.sync_api import expect

from knowq.setup.project import copy_example
from tests.support.agents import TOKEN, increments
from tests.support.aging import Team
from tests.support.cli import Knowq
from tests.support.git import Git
from tests.support.memory import Memory
from tests.support.queue import FOLDER, block, enqueue, queue_text, write_vaults
from tests.support.waiting import wait_until

NOBODY = 65534
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
ADRS = {
    "adr/1-floats.md": "# Fares are floats\n\nDate: 2020-01-05\n\nStatus: Superseded by ADR 2\n",
    "adr/2-cents.md": "# Fares are cents\n\nDate: 2021-02-03\n\nRound once, in `fares/sum.py`.\n",
    "adr/3 ü#?.md": f"# {MARKUP}\n\n{MARKUP}\n\n![far](https://example.test/a.png) ![near](a.gif)\n"
    f"\n| {'wide ' * 3} | {'x' * 200} |\n|-|-|\n\n{'y' * 200}\n",
}


@contextmanager
def serving(knowq, *options):
    process = knowq.spawn("serve", "--json", *options)
    try:
        yield json.loads(process.stdout.readline())["url"]
    finally:
        process.send_signal(signal.SIGINT)
        assert knowq.finish(process).stderr == ""


@pytest.fixture(scope="module")
def team(tmp_path_factory, shared_environment):
    """The tests share it, and each keeps to records of its own."""
    knowq = Knowq(copy_example(tmp_path_factory.mktemp("served")).root, shared_environment)
    team = Team(knowq, Git.init(knowq))
    (knowq.project / "knowz-pending.md").unlink()
    (knowq.project / "knowzcode" / "pending_captures.md").unlink()
    write_vaults(knowq.project, Team=FOLDER, ADRs="folder:adr")
    team.git.commit("Sum the fares\n\nThe till needs one total.", {"fares/sum.py": "a\nb\n"})
    team.git.write(ADRS)
    (knowq.project / "adr" / "a.gif").write_bytes(PIXEL)
    team.git.commit("Decide")
    return team


@pytest.fixture(scope="module")
def login(team):
    with serving(team.knowq, "--no-open") as url:
        yield url


@pytest.fixture
def origin(login):
    return login.partition("/?")[0]


@pytest.fixture
def client(login, origin):
    with httpx2.Client(base_url=origin, trust_env=False, timeout=60) as client:
        client.get(login)
        client.headers["Origin"] = origin
        yield client


@pytest.fixture
def page(browser, login, origin):
    """It may ask no other host for anything, break no policy, and have no script fail."""
    context, complaints = browser.new_context(base_url=origin), []
    page = context.new_page()
    page.on("console", lambda said: "status of 400" in said.text or complaints.append(said.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith(origin) or complaints.append(sent.url))
    page.goto(login)
    yield page
    context.close()
    assert complaints == []


def click(within, name):
    button, link = (within.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    button.or_(link).first.click()


def test_without_the_login_or_from_elsewhere_a_request_gets_nothing(team, client, login, origin):
    form = {"title": "Intruder", "body": "Text"}
    with httpx2.Client(base_url=origin, trust_env=False, headers={"Origin": origin}) as stranger:
        refused = [stranger.get(path) for path in ("/", "/?token=ü", "/pictures/adr/a.gif")]
        refused += [stranger.post("/do/save", data=form)]
        refused += [stranger.get(login, headers={"Host": "example.test"})]
    refused += [client.get("/", headers={"Host": f"example.test:{client.base_url.port}"})]
    for other in ("https://example.test", "http://127.0.0.1:1", "null"):
        refused += [client.post("/do/save", data=form, headers={"Origin": other})]
        refused += [client.get("/", headers={"Origin": other})]
    del client.headers["Origin"]
    refused += [client.post("/do/save", data=form)]
    for each in refused:
        assert each.status_code == 403 and "Fares" not in each.text and not each.cookies
    assert "Fares are cents" in client.get("/?q=rounding").text
    assert client.get("/do/save", params=form).status_code == 404
    assert "Intruder" not in team.titles("list")


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="It acts as another user.")
def test_the_cookie_lets_in_no_other_user_of_the_machine(client):
    (cookie,) = client.cookies.jar

    def status(user, path="/"):
        os.seteuid(user)
        try:
            line = socket.socket()
        finally:
            os.seteuid(0)
        with closing(HTTPConnection("127.0.0.1", client.base_url.port)) as connection:
            line.connect((connection.host, connection.port))
            connection.sock = line
            connection.request("GET", path, headers={"Cookie": f"{cookie.name}={cookie.value}"})
            return connection.getresponse().status

    assert status(0) == 200
    assert status(NOBODY) == status(NOBODY, f"/?token={cookie.value}") == 403


def test_odd_addresses_get_a_cause_and_no_file(client, team):
    (team.git.folder.parent / "outside.gif").write_bytes(PIXEL)
    (team.git.folder / "link.gif").symlink_to("../outside.gif")
    for path in (
        "/pictures/link.gif",
        "/pictures/..%2Foutside.gif",
        "/pictures/fares/sum.py",
        "/files/..%2F..",
        "/files/a%00b",
        "/files/fares/sum.py?lines=9",
        "/records/%00",
        "/records/..%2F..%2Fetc%2Fpasswd",
        "/research/..%2F..",
        "/jobs/none",
        "/save?supersedes=none",
        "/?since=never&limit=-1",
        "/?kind=x&q=%00%ff",
        "/?project=x",
        "/?file=%00",
    ):
        answer = client.get(path)
        assert answer.status_code < 500 and 'role="alert"' in answer.text, path


def test_search_follows_the_keyboard_and_every_view_has_an_address(page, origin):
    assert page.url == f"{origin}/"
    expect(page.locator(".month", has_text="January 2020")).to_contain_text("Fares are floats")
    page.keyboard.type("/fares")
    expect(page.locator(".commits")).to_contain_text("The till needs one total.")
    page.get_by_label("Status").select_option("superseded")
    expect(page.locator(".entry h3 a")).to_have_text(["Fares are floats"])
    assert page.url == f"{origin}/?q=fares&status=superseded"
    page.reload()
    expect(page.get_by_label("Status")).to_have_value("superseded")
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".lineage span")).to_have_text(["Fares are floats", "Fares are cents"])
    page.locator(".standing a").click()
    click(page, "fares/sum.py")
    page.get_by_label("Only these lines").fill("2")
    page.keyboard.press("Enter")
    page.wait_for_url("**?lines=2")
    expect(page.locator(".entry h3 a")).to_have_text(["Fares are cents", "Sum the fares"])
    click(page, "Sum the fares")
    expect(page.locator("article")).to_have_text("The till needs one total.")
    page.goto("/files/")
    expect(page.locator(".tree a", has_text="fares/")).to_contain_text("1 record")


def test_a_record_s_markup_stays_text_and_fits_a_phone_in_the_dark(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.locator(".entry h3 a", has_text="onerror").click()
    expect(page.locator("article")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    for path in (page.url, "/?q=fares", "/files/", "/save"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert page.title() != "1"


def test_a_refused_text_survives_and_is_then_saved_superseded_and_forgotten(page, team):
    text = f"\nTwo  lines </textarea>\n{TOKEN}"
    click(page, "Save a record")
    page.get_by_label("Title").fill('Gates "open" at six')
    page.get_by_label("Text").fill(text)
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("credential")
    expect(page.get_by_label("Text")).to_have_value(text)
    page.get_by_label("Text").fill("Staff come\nat five.")
    page.get_by_label("Title").press("Enter")
    expect(page.locator("h1")).to_have_text('Gates "open" at six')
    first = page.locator(".whole").inner_text()
    assert team.show(first)["content"] == "Staff come\nat five."

    click(page, "Supersede")
    page.get_by_label("Title").fill("Gates open at seven")
    page.get_by_label("Text").fill("Nobody came.")
    page.get_by_label("Title").press("Enter")
    expect(page.locator(".lineage a")).to_have_count(2)
    assert team.show(first)["status"] == "superseded"
    page.get_by_text("Forget…").click()
    click(page, "Forget for good")
    expect(page.locator(".done")).to_contain_text("erased")
    assert "Gates open at seven" not in team.titles("list")

    click(page, "Jobs")
    click(page, "Capture")
    expect(page.locator("#jobs")).to_contain_text("1 created")


def test_a_form_that_is_sent_twice_does_it_once(client, team):
    def twice(action, **form):
        with ThreadPoolExecutor() as pool:
            answers = [pool.submit(client.post, f"/do/{action}", data=form) for _ in range(2)]
        [address] = {each.result().headers["location"] for each in answers}
        return address.partition("?")[0].removeprefix("/records/")

    id = twice("save", title="Tills close at nine", body="The bank does.", once="a")
    assert team.titles("list").count("Tills close at nine") == 1
    twice("verify", id=id, once="b")
    assert (team.git.folder / ".ai-context/buffer.md").read_text().count("Verifies") == 1
    assert twice("forget", id=id, once="c") == "/"


def test_review_settles_each_kind_of_entry(page, team, client):
    team.add("tax.py", "fax.py")
    kept = team.note("Tax is rounded down", "--file", "tax.py")
    dropped = team.note("Tax is rounded up", "--file", "tax.py")
    stale = team.note("Faxes go out daily", "--file", "fax.py")
    team.share()
    team.remove("fax.py")
    Memory(team.knowq).remember("Mirrors", "Mirrors cache the tags.")
    Memory(team.knowq).remember("Lunch", "Deploys stop at noon.")
    team.knowq("harvest")
    enqueue(team.git.folder, block("Lost", vault="Nowhere"))
    team.knowq("flush", status=3)
    form = {"id": "key:Lost", "way": "discard", "seen": "another block"}
    assert client.post("/do/resolve", data=form).status_code == 400
    assert "Lost" in queue_text(team.git.folder)

    page.goto("/review")
    click(page.locator(".sides > div", has_text="rounded down"), "Only this holds")
    click(page.locator("#stale"), "Still true")
    click(page.locator(".waiting", has_text="Lunch"), "Dismiss")
    click(page.locator(".waiting", has_text="Mirrors"), "Edit")
    page.get_by_label("Title").fill("Tags never move")
    page.get_by_label("Title").press("Enter")
    for vault in ("Taem", "Team"):
        page.get_by_label("Another vault").fill(vault)
        click(page, "Send it there")
        if vault == "Taem":
            expect(page.get_by_role("alert")).to_contain_text("Choose from")
            expect(page.get_by_label("Another vault")).to_have_value(vault)
    expect(page.locator(".empty")).to_contain_text("Nothing waits")
    assert team.show(dropped)["superseded_by"] == [kept] and team.show(stale)["verified"]
    assert {"Lost", "Tags never move", "Lunch"} - {*team.titles("list")} == {"Lunch"}


def test_a_failed_job_shows_its_cause_and_a_retry_is_followed_to_its_end(page, team):
    (in_the_way := team.git.folder / ".ai-context" / "increments").mkdir(exist_ok=True)
    in_the_way.rename(in_the_way.with_suffix(".aside"))
    in_the_way.write_text("")
    team.note("Vans leave at dawn")
    team.knowq("digest", status=1)
    click(page, "Jobs")
    expect(page.locator(".entry").first.locator(".problem")).to_contain_text("increments")
    in_the_way.unlink()
    in_the_way.with_suffix(".aside").rename(in_the_way)
    click(page, "Retry")
    expect(page.locator(".tag")).to_have_text("done", timeout=30_000)
    assert "Vans leave" in increments(team.git.folder)


def test_a_research_project_has_its_report(page, team):
    click(page, "Research")
    expect(page.locator(".entry")).to_contain_text("no report until knowq curate")
    team.knowq("curate", "--search", "folder:library", "--sub-question-ids", "sq-01")
    page.reload()
    page.locator(".entry a").click()
    expect(page.locator("#filters")).to_be_visible()
    click(page, "All research")


def test_the_browser_gets_an_address_that_works_once_and_a_taken_port_is_named(knowq, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    knowq("init")
    with serving(knowq.with_env(BROWSER=browser)) as url:
        opened = tmp_path / "opened"
        wait_until(lambda: opened.exists() and opened.read_text(), "the browser")
        with httpx2.Client(trust_env=False, follow_redirects=True) as client:
            assert "Nothing is recorded yet" in client.get(opened.read_text().strip()).text
            for path in ("/?q=words", "/files/", "/review", "/research"):
                assert 'class="empty"' in client.get(url.partition("/?")[0] + path).text, path
        assert httpx2.get(opened.read_text().strip(), trust_env=False).status_code == 403
        taken = knowq.json("serve", "--no-open", "--port", httpx2.URL(url).port, status=1)
        assert "--port" in taken["fix"]
