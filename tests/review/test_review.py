"""From an agent's memory, and from conflicts, to a person's answer."""

import os
import pty

import pytest

from tests.support.memory import Memory

TOKEN = "ghp_" + "Zq8xT3vLm9Rk2Wn5Yb7Hc4Jd6Fg1Ps0AeUiO"


@pytest.fixture
def memory(knowq, git):
    knowq("init", "--shared")
    git.commit("Start", {"fares.py": "", "tax.py": ""})
    return Memory(knowq)


def entries(knowq):
    return knowq.json("review")["entries"]


def items(knowq):
    return {each["title"]: knowq.json("show", each["id"]) for each in knowq.json("list")["items"]}


def text_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_memory_is_proposed_once_and_shared_only_when_accepted(knowq, memory, git):
    freeze = memory.remember("Deploy freeze", "Nobody deploys on Fridays.")
    memory.remember("Short answers", "No summaries.", "feedback")
    memory.remember("Ann", "She is new to Erlang.", "user")
    before = git("status", "--porcelain")

    assert knowq.json("run") and not entries(knowq)
    assert [knowq.json("harvest")["proposed"] for _ in range(2)] == [2, 0]
    assert (git("status", "--porcelain"), items(knowq)) == (before, {})
    assert b"Erlang" not in text_in(knowq.project)
    assert b"Fridays" not in text_in(knowq.home) and b"eploy" not in text_in(knowq.home / "logs")

    wanted, unwanted = (each["id"] for each in entries(knowq))
    for _ in range(2):
        knowq("review", "accept", wanted)
        knowq("review", "dismiss", unwanted[:6])
    freeze.rename(freeze.with_name("renamed.md"))

    assert (knowq.json("harvest")["proposed"], entries(knowq)) == (0, [])
    assert [each["content"] for each in items(knowq).values()] == ["Nobody deploys on Fridays."]
    assert "already dismissed" in knowq("review", "accept", unwanted, status=1).stderr


def test_a_changed_memory_updates_its_item(knowq, memory):
    ids = set()
    for day in ("Fridays", "Mondays", "Fridays", "Mondays"):
        for text in ("A draft.", f"Nobody deploys on {day}."):
            memory.remember("Deploy freeze", text)
            assert knowq.json("harvest")["proposed"] == 1
        [entry] = entries(knowq)
        assert set(entry["records"]) == ids
        knowq("review", "accept", entry["id"])
        [item] = items(knowq).values()
        ids.add(item["id"])
        assert (item["content"], len(ids)) == (text, 1)

    knowq("forget", item["id"])
    memory.remember("Deploy freeze", "It is over.")
    knowq("harvest")
    knowq("review", "accept", entries(knowq)[0]["id"])
    assert items(knowq)["Deploy freeze"]["content"] == "It is over."


def test_a_credential_is_held_and_a_memory_that_turns_personal_is_withdrawn(knowq, memory):
    memory.remember("Registry", f"Log in with {TOKEN}")
    memory.remember("Hours", "Ann leaves at three.")
    assert knowq.json("harvest", status=3)["proposed"] == 1
    memory.remember("Hours", "Ann leaves at three.", "user")
    knowq("harvest", status=3)

    [entry] = entries(knowq)
    assert (entry["kind"], entry["content"]) == ("held", "Log in with ***")
    assert "credential" in knowq("review", "accept", entry["id"], status=1).stderr
    assert TOKEN.encode() not in text_in(knowq.project) + text_in(knowq.home)

    knowq("review", "accept", entry["id"], "--body", "Ask for a token.", "--file", "tax.py")
    assert items(knowq)["Registry"]["files"] == ["tax.py"]
    assert knowq.json("harvest")["held"] == 0


def test_a_kill_in_a_harvest_or_an_acceptance_doubles_nothing(knowq, memory):
    memory.remember("Deploy freeze", "Nobody deploys on Fridays.")
    fault = knowq.arm("harvest.proposed")
    assert knowq.json("harvest")["proposed"] == 1 and fault.wait()

    [entry] = entries(knowq)
    knowq.arm("review.saved")
    knowq.process("review", "accept", entry["id"], status=-9)
    knowq("review", "accept", entry["id"])
    assert (len(knowq.json("list")["items"]), entries(knowq)) == (1, [])


def test_a_proposal_accepted_without_redis_waits_in_the_queue(knowq, memory, tmp_path):
    memory.remember("Deploy freeze", "Nobody deploys on Fridays.")
    knowq("harvest")
    offline = knowq.with_env(KNOWQ_REDIS_URL=f"unix://{tmp_path}/none.sock")
    command = ("review", "accept", entries(offline)[0]["id"])
    assert "safe" in offline(*command, status=1).stderr
    knowq(*command)
    memory.remember("Deploy freeze", "It is over.")
    knowq("harvest")
    assert entries(knowq)[0]["records"] == [items(knowq)["Deploy freeze"]["id"]]


def disagree(knowq, subject, file):
    return [
        knowq.json("note", "decision", f"{subject} are {what}", "--file", file)["id"]
        for what in ("whole cents", "floats")
    ]


def test_accepting_again_is_done_only_once_the_vault_has_the_item(knowq, memory, server):
    memory.remember("Deploy freeze", "Nobody deploys on Fridays.")
    knowq("harvest")
    [entry] = entries(knowq)
    astray = knowq.with_env(**server.environment | {"KNOWZ_MCP_URL": "ftp://x"})
    for _ in range(2):
        assert "BAD_ENDPOINT" in astray("review", "accept", entry["id"], status=3).stdout
    knowq.with_env(**server.environment)("review", "accept", entry["id"])
    assert (len(server.items), entries(knowq)) == (1, [])


def test_one_list_has_conflicts_stale_records_and_held_blocks(knowq, memory, git):
    fares, taxes = disagree(knowq, "Fares", "fares.py"), disagree(knowq, "Taxes", "tax.py")
    git.commit("Add", {"old.py": "x = 1"})
    stale = knowq.json("note", "constraint", "Keep it small", "--file", "old.py")["id"]
    git("rm", "old.py")
    git("commit", "-m", "Remove")
    knowq("save", "Lost", "--body", "Text.", "--vault", "Nowhere", status=3)

    listed = {frozenset(each["records"]): each for each in entries(knowq)}
    assert [each["kind"] for each in listed.values()] == ["conflict", "conflict", "stale", "held"]
    held = listed[frozenset()]["id"]
    assert "pending resolve" in knowq("review", "dismiss", stale, held, status=1).stderr
    assert "no proposal" in knowq("review", "accept", stale, status=1).stderr
    assert len(entries(knowq)) == 4

    knowq("review", "choose", fares[0])
    knowq("review", "dismiss", listed[frozenset(taxes)]["id"], stale)
    assert [each["id"] for each in entries(knowq)] == [held]
    statuses = [knowq.json("show", each)["status"] for each in (*fares, *taxes)]
    assert statuses == ["current", "superseded", "current", "current"]


def test_at_a_terminal_it_asks_about_each(knowq, memory):
    for name in ("A one", "B two", "C three", "D four"):
        memory.remember(name, f"\x1b[2JOn {name}.")
    knowq("harvest")
    disagree(knowq, "Fares", "fares.py")
    main, terminal = pty.openpty()
    editing = knowq.with_env(EDITOR='sh -c \'printf "Edited\\n\\nNew." >"$0"\'')
    process = editing.spawn("review", stdin=terminal, stdout=terminal)
    os.close(terminal)
    os.write(main, b"a\n?\nd\ne\n\nb\n")

    assert process.wait(60) == 0, process.stderr.read()
    assert b"\x1b[2J" not in os.read(main, 100_000)
    os.close(main)
    assert items(knowq).keys() == {"A one", "Edited"}
    assert [each["title"] for each in entries(knowq)] == ["D four"]
