"""Curates that overlap on one plan."""

import os
import signal
from contextlib import contextmanager

import pytest

from knowq.research.candidates import Scratch
from tests.support.cli import Knowq, isolated_environment
from tests.support.research import GRANTS, NOISE, save


@pytest.fixture(scope="module")
def patient_environment(tmp_path_factory):
    """A stack on which a paused step keeps its lease."""
    folder = tmp_path_factory.mktemp("patient")
    environment = isolated_environment(folder) | {"KNOWQ_LEASE_SECONDS": "60"}
    yield environment
    Knowq(folder, environment)("down")


@pytest.fixture
def knowq(project, patient_environment):
    return Knowq(project, patient_environment)


@pytest.fixture
def folders(project, research):
    research.plan(GRANTS, NOISE)
    for name in ("old", "one", "two"):
        save(project / name / f"{name}-grants.md", f"# {GRANTS}\nSeveral grants, says {name}.")
        save(project / name / f"{name}-noise.md", f"# {NOISE}\nRather loud, says {name}.")


@contextmanager
def paused_curate(knowq, *arguments):
    """A curate that has written its batch, and is finished on leaving."""
    fault = knowq.arm("curate.batch.written", signal.SIGSTOP)
    options = ("--search", "folder:one", "--sub-question-ids", "sq-01", *arguments)
    job = knowq.json("curate", "--no-wait", *options)["job_id"]
    frozen = fault.wait()
    try:
        yield job
    finally:
        os.kill(frozen, signal.SIGCONT)


def names(entries):
    return {entry["url"].rpartition("/")[2].removesuffix(".md") for entry in entries}


@pytest.mark.parametrize(
    ("first", "second"), [((), ()), (("--fresh",), ()), ((), ("--fresh",)), (("--fresh",),) * 2]
)
def test_curates_that_overlap_keep_both_sets_of_sources(knowq, research, folders, first, second):
    knowq("curate", "--search", "folder:old")
    with paused_curate(knowq, *first) as job:
        knowq("curate", "--search", "folder:two", *second)
    knowq("jobs", "wait", job)
    kept = set() if first or second else {"old-grants", "old-noise"}
    assert names(research.candidates) == {"one-grants", "two-grants", "two-noise", *kept}
    assert (names(research.batch()), research.details().job_id) == ({"one-grants"}, job)
    assert research.files.jobs_with_scratch() == []


def test_another_jobs_batch_never_stands_in_for_a_lost_one(knowq, research, folders):
    with paused_curate(knowq) as job:
        knowq("curate", "--search", "folder:two")
        Scratch(research.files, job).remove()
    assert "batch is lost" in knowq.json("jobs", "wait", job, status=3)["failures"]["sq-01"]


def test_the_next_curate_clears_what_a_cancelled_one_left(knowq, research, folders):
    with paused_curate(knowq) as job:
        knowq("jobs", "cancel", job)
    assert research.files.jobs_with_scratch() == [job]
    knowq("curate", "--search", "folder:two")
    assert research.files.jobs_with_scratch() == []
