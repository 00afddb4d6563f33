"""The index job, the download and the warm model, on a real stack with the real model."""

import os
import shutil
import signal

import psutil
import pytest

from knowq.index.job import batched
from knowq.jobs.embedded import Stack
from knowq.search.embeddings.model import DEFAULT, JUDGE
from tests.support.agents import prompt
from tests.support.cli import Knowq, isolated_environment
from tests.support.hub import Hub
from tests.support.proxy import SocksProxy
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.waiting import wait_until

REFUNDS = ("Refund window", "--body", "Buyers get their money back within thirty days.")
QUESTION = "Can a shopper be reimbursed?"


@pytest.fixture(scope="module")
def hub(model_folder):
    hub = Hub(model_folder)
    yield hub
    hub.close()


@pytest.fixture(scope="module")
def stack_environment(hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    command = Knowq(folder, isolated_environment(folder))
    command = command.with_env(HF_ENDPOINT=hub.url, KNOWQ_EMBEDDINGS=None)
    yield command.env
    command("down")


@pytest.fixture
def bare(project, stack_environment, hub):
    """The default model, not downloaded yet."""
    command = Knowq(project, stack_environment)
    for folder in (command.home / "models", command.home.with_name("user") / ".cache"):
        if folder.exists():
            folder.rename(project.with_name(folder.name))
    hub.requests, hub.is_down, hub.replaced = [], False, {}
    command("init")
    return command


@pytest.fixture
def knowq(bare, model_folder):
    return bare.with_env(KNOWQ_EMBEDDINGS=model_folder)


def titles(knowq, query):
    return [item["title"] for item in knowq.json("search", query)["items"]]


def model_pid(knowq):
    return Stack(knowq.home / "stack").ask("status")["model_pid"]


def settle(knowq):
    wait_until(lambda: all(job["state"] != "running" for job in knowq.json("jobs")["jobs"]))


def test_only_a_typed_command_fetches_the_model_and_only_once(bare, hub, tmp_path):
    bare("note", "decision", "Sessions live in Redis")
    bare("digest", "--trigger", "post-commit")
    prompt(bare, "Why did we choose Redis for sessions?")
    bare("demo", tmp_path / "demo")
    assert bare("search", "sessions").stderr == ""
    assert "`knowq index`" in bare("search", "Where are logins kept?").stderr
    assert "has not been downloaded" in bare("doctor", status=None).stdout
    settle(bare)
    assert hub.requests == []

    assert "Downloading the model" in bare("save", *REFUNDS).stderr
    assert "Downloading the model" not in bare("index").stderr
    settle(bare)

    assert titles(bare, QUESTION) == ["Refund window"]
    asked = len(hub.requests)
    assert bare("save", "Lunch", "--body", "At noon.").stderr == ""
    assert bare.json("index")["model"] == DEFAULT
    assert len(hub.requests) == asked


def test_a_failed_download_is_not_repeated_until_it_is_asked_for(bare, hub):
    hub.is_down = True
    bare("save", *REFUNDS)
    settle(bare)
    asked = len(hub.requests)

    assert bare("save", "Lunch", "--body", "At noon.").stderr == ""
    settle(bare)
    assert titles(bare, "refunds for shoppers") == ["Refund window"]
    assert "could not be downloaded" in bare("doctor", status=None).stdout
    assert len(hub.requests) == asked > 0

    hub.is_down, hub.replaced = False, {"tokenizer.json": b"{}"}
    refused = bare.process("index", "--json").json
    assert (refused["documents"], refused["model"]) == (2, None)
    assert "tokenizer.json is not the file that knowq was tested with" in refused["warnings"][0]
    hub.replaced = {}
    assert bare.process("index", "--json").json["embedded"] == 2


def test_another_model_is_fetched_by_its_name(bare, hub):
    other = bare.with_env(KNOWQ_EMBEDDINGS="somebody/other")

    assert other.process("index", "--json").json["model"] == "somebody/other"
    asked = {path.partition("/resolve/")[0] for path in hub.requests if "resolve" in path}
    assert asked == {"/somebody/other", f"/{JUDGE}"}


def test_the_judge_is_fetched_alone_when_it_is_missing_or_damaged_but_never_for_a_folder(
    bare, hub, model_folder
):
    for setting in ("off", model_folder):
        bare.with_env(KNOWQ_EMBEDDINGS=setting).process("index")
    assert hub.requests == []

    folder = shutil.copytree(model_folder, bare.home / "models" / model_folder.name)
    assert "The judge has not been downloaded" in bare("doctor", status=None).stdout
    hub.is_down = True
    assert "The judge could not be downloaded" in bare.process("index").stdout
    hub.is_down = False
    assert JUDGE in bare.process("index").stderr
    assert all(JUDGE in path for path in hub.requests if "resolve" in path)

    sound = (folder / "judge" / "model.onnx").read_bytes()
    (folder / "judge" / "model.onnx").write_bytes(sound[:1000])
    assert "is damaged" in bare("doctor", status=None).stdout
    bare.process("index")
    assert (folder / "judge" / "model.onnx").read_bytes() == sound


def test_the_download_takes_the_users_proxy_and_token(bare, hub):
    with SocksProxy() as proxy:
        behind = bare.with_env(ALL_PROXY=proxy.url, HF_TOKEN="hf_mirror")
        behind = behind.with_env(HF_ENDPOINT=hub.url.replace("127.0.0.1", "localhost"))

        assert behind.process("index", "--json").json["model"] == DEFAULT

    assert set(proxy.hosts) == {"localhost"} and "Bearer hf_mirror" in hub.logins


def test_meanings_follow_a_save_and_a_digest(knowq):
    saved = knowq.json("save", *REFUNDS)
    follow_up = knowq.json("jobs", "show", saved["job_id"])["follow_up"]
    assert knowq.json("jobs", "wait", follow_up)["embedded"] == 1
    knowq("note", "constraint", "Whoever holds the pager answers alerts at night")
    knowq("digest")
    settle(knowq)

    assert titles(knowq, QUESTION) == ["Refund window"]
    assert "holds the pager" in titles(knowq, "Who is on call for an outage?")[0]
    assert "holds the pager" in prompt(knowq, "Who answers the pager alerts at night?")
    # The model is warm now, so a save knows a duplicate that has hardly a word in common.
    again = knowq.json("save", "Returns", "--body", "Customers are refunded for up to 30 days.")
    assert [each["title"] for each in again["similar"]] == ["Refund window"]


def test_only_a_changed_file_is_embedded_again_unless_all_is_rebuilt(knowq, project):
    write_vaults(project, Docs="folder:docs")
    (project / "docs").mkdir()
    for number in range(5):
        (project / "docs" / f"{number}.md").write_text(f"# Record {number}\n\nSome text.\n")

    def index(*flags):
        result = knowq.json("index", *flags)
        return result["documents"], result["embedded"]

    assert index() == (5, 5)
    (project / "docs" / "3.md").write_text("# Record 3\n\nOther text.\n")
    assert [index(), index(), index("--rebuild")] == [(5, 1), (5, 0), (5, 5)]


def test_a_capture_does_not_wait_for_the_index(knowq):
    knowq("index")
    pid = next(w["pid"] for w in knowq.json("status")["workers"] if w["name"].startswith("index"))
    pool = [psutil.Process(pid), *psutil.Process(pid).children()]
    for process in pool:
        process.suspend()
    try:
        knowq("index", "--no-wait")
        assert knowq.json("save", *REFUNDS, "--timeout", 30)["created"] == 1
        assert titles(knowq, "refunds") == ["Refund window"]
    finally:
        for process in pool:
            process.resume()
    assert pool[0].nice() > psutil.Process().nice() or pool[0].nice() == 19


def test_the_warm_model_comes_back_and_ends_with_the_stack(knowq):
    knowq("save", *REFUNDS)
    knowq("index")
    titles(knowq, QUESTION)
    os.kill(first := model_pid(knowq), signal.SIGKILL)
    wait_until(lambda: model_pid(knowq) is None)

    assert titles(knowq, QUESTION) == ["Refund window"]
    second = psutil.Process(model_pid(knowq))
    knowq("down")

    assert second.pid != first and not second.is_running()
    assert titles(knowq, QUESTION) == ["Refund window"]
    assert knowq.json("status")["running"] is False


def test_a_deployed_worker_indexes_after_a_large_flush(deployment, project):
    write_vaults(project, Team=LOCAL)
    enqueue(project, *(block(f"Item {number}") for number in range(200)))
    deployment.start_worker("capture", "index")

    flushed = deployment.knowq.json("flush")

    follow_up = deployment.knowq.json("jobs", "show", flushed["job_id"])["follow_up"]
    indexed = deployment.knowq.json("jobs", "wait", follow_up)
    assert (indexed["documents"], indexed["model"]) == (200, None)


@pytest.mark.parametrize("count", [0, 1, 1000, 200_000])
def test_batches_cover_every_document_once_and_stay_few(count):
    waiting = [(2 * number + 1, 1 + number % 3) for number in range(count)]

    batches = list(batched("notes", waiting))

    covered = [number for each in batches for number in range(each.first, each.last + 1, 2)]
    assert covered == [number for number, _ in waiting]
    assert min(count, 2) <= len(batches) <= 201
