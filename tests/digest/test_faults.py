"""Each note appears once, whatever dies and whoever writes meanwhile."""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

from tests.support.context import Context, entry
from tests.support.git import Git

POINTS = (
    *("digest.finished", "digest.amended", "digest.staged", "digest.cleared"),
    *("outbox.replaced", "outbox.retired", "digest.written", "digest.drafted"),
)

WRITER = """
import sys, time
from pathlib import Path
from knowq.project.root import Project
from knowq.digest.notes import Note, add_note

project, name = Project(Path.cwd()), sys.argv[1]
for n in range(60):
    if name == "locking":
        add_note(project, Note("decision", "Busy", f"<{name} {n}>").text)
    else:
        with project.buffer_file.open("a") as file:
            time.sleep(0.02 if name == "slow" else 0)
            file.write(f"[round: {n}] [DECISION] Busy\\n  - Detail: <{name} {n}>\\n")
    time.sleep(0.03)
"""


def test_a_kill_at_any_point_ends_as_an_undisturbed_digest_would(knowq, project):
    for point in POINTS:
        (project / point).mkdir()
        command, context = knowq.at(project / point), Context(project / point)
        git = Git.init(command)
        context.fill(entry("One") + entry("Two"))
        fault = knowq.arm(point)
        result = command.json("digest", "--amend")
        fault.wait()
        assert (result["entries"], result["amended"]) == (2, git.head), point
        assert (context.count("- One"), context.count("- Two")) == (1, 1)
        assert context.buffer.read_text() == git("status", "--porcelain") == ""


def test_another_job_finishes_what_a_lost_one_began(knowq, git, context):
    context.fill(entry("One"))
    fault = knowq.arm("digest.cleared")
    job = knowq.json("digest", "--no-wait")["job_id"]
    fault.wait()
    knowq("jobs", "cancel", job)
    knowq("digest")
    assert (len(git.staged), context.count("- One")) == (1, 1)


def test_a_digest_outlives_an_emptied_redis(deployment, context):
    context.fill(entry("One"))
    fault = deployment.knowq.arm("digest.written", signal.SIGSTOP)
    deployment.start_worker("digest", slots=1)
    deployment.knowq("digest", "--no-wait")
    with ExitStack() as frozen:
        frozen.callback(os.kill, fault.wait(), signal.SIGCONT)
        deployment.redis.client.flushall()
    assert deployment.knowq.json("digest")["repeats"] == 1
    assert (context.count("- One"), context.buffer.read_text()) == (1, "")


def test_a_frozen_worker_that_lost_its_job_writes_nothing(knowq, context):
    context.fill(entry("One"))
    fault = knowq.arm("digest.drafted", signal.SIGSTOP)
    job = knowq.json("digest", "--no-wait")["job_id"]
    with ExitStack() as frozen:
        frozen.callback(os.kill, fault.wait(), signal.SIGCONT)
        knowq("jobs", "cancel", job)
    result = knowq.json("digest")
    assert (result["entries"], result["repeats"], context.count("- One")) == (1, 0, 1)


def test_lines_added_to_an_entry_in_mid_digest_do_not_repeat_it(knowq, context):
    context.fill("[DECISION] One\n")
    fault = knowq.arm("digest.written", signal.SIGSTOP)
    job = knowq.json("digest", "--no-wait")["job_id"]
    with ExitStack() as frozen:
        frozen.callback(os.kill, fault.wait(), signal.SIGCONT)
        context.add("  - Detail: late\n" + entry("Two"))
    knowq("jobs", "wait", job)
    knowq("digest")
    assert [context.count(words) for words in ("- One", "Detail: late", "- Two")] == [1, 1, 1]


def test_a_writer_that_keeps_the_buffer_open_loses_and_repeats_nothing(knowq, context):
    context.fill("[DECISION] One\n")
    with context.buffer.open("a") as file:
        knowq("digest")
        file.write("  - Detail: late\n" + entry("Two"))
    knowq("digest")
    assert [context.count(words) for words in ("- One", "Detail: late", "- Two")] == [1, 1, 1]


def test_notes_from_several_processes_during_digests_and_kills_each_appear_once(knowq, context):
    names = ("locking", "plain", "slow")
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name], cwd=knowq.project) for name in names
    ]
    kills = [knowq.arm(point) for point in ("digest.written", "outbox.replaced")]
    jobs = []
    while any(writer.poll() is None for writer in writers):
        jobs.append(knowq.json("digest", "--no-wait", "--trigger", "session-end")["job_id"])
        jobs.append(knowq.json("digest", "--no-wait")["job_id"])
    for job in set(jobs):
        knowq("jobs", "wait", job)
    knowq("digest")
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert all(kill.wait() for kill in kills)
    found = Counter(line[12:] for line in context.text.splitlines() if "Detail" in line)
    assert found == {f"<{name} {n}>": 1 for name in names for n in range(60)}
    assert context.buffer.read_text() == ""
