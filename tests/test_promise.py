"""The fault campaign and the fuzzer in brief. benchmarks/ runs both at full size."""

import random
import sys
from itertools import islice

import pytest

from benchmarks.campaign.checker import check_changes, check_notes, check_search, check_sources
from benchmarks.campaign.run import run_campaign
from benchmarks.campaign.stories.bulk import add_change
from benchmarks.fuzz.mutants import mutants
from benchmarks.fuzz.parsers import PARSERS
from knowq.search.sources.entries import of_file
from tests.capture.queue.careless import Case
from tests.support.careless import Note

AMENDED = "\n\n**Amended 2026-08-06:**\n"
SEED, NEW, UPDATE, FIRST, SECOND = "seed", *(f"Text <ax{n}>" for n in range(4))
RIGHT = {"new": [NEW], "old": [SEED, AMENDED.join([UPDATE, FIRST, SECOND])]}


def kinds(problems):
    return [problem.kind for problem in problems]


@pytest.mark.skipif(sys.platform != "linux", reason="the full disk needs prlimit")
def test_nothing_is_lost_doubled_or_stranded_under_each_kind_of_fault():
    outcome = run_campaign(seed=1)
    assert outcome.problems == [], outcome.evidence
    assert len(outcome.faults) == 16
    assert all(outcome.counts[each] for each in ("changes", "notes", "git commands", "searches"))


@pytest.mark.parametrize(
    ("histories", "is_queued", "held", "found"),
    [
        ({}, False, (), []),
        ({"new": None}, True, [2], []),
        ({"new": None}, False, (), ["lost"]),
        ({"twin": [NEW]}, False, (), ["doubled"]),
        ({"old": [SEED + AMENDED + FIRST, *RIGHT["old"][1:]]}, False, (), ["doubled", "reordered"]),
        ({"new": None}, True, (), ["stranded"]),
        ({}, True, [2], ["stranded"]),
        ({"old": [SEED, AMENDED.join([UPDATE, SECOND, FIRST])]}, False, (), ["reordered"]),
        ({"new": [NEW[1:]]}, False, (), ["altered"]),
        ({"unasked": ["More"]}, False, (), ["altered"]),
    ],
)
def test_the_checker_can_fail_a_vault(histories, is_queued, held, found):
    case = Case()
    queue = add_change(case, "a", "create", None) * is_queued
    for operation in ("update", "amend", "amend"):
        add_change(case, "a", operation, "old")
    histories = {item: texts for item, texts in (RIGHT | histories).items() if texts}
    assert kinds(check_changes(case, {"old": SEED}, histories, queue, held)) == found


@pytest.mark.parametrize(
    ("entries", "buffer", "found"),
    [
        (["m0z", "m1z"], "", []),
        (["m0z"], "", ["lost"]),
        (["m0z", "m1z", "m1z"], "", ["doubled"]),
        (["m0z"], "m1z", ["stranded"]),
        (["m1z", "m0z"], "", ["reordered"]),
        (["m0z", "m1z and more"], "", ["altered"]),
    ],
)
def test_the_checker_can_fail_notes(context, entries, buffer, found):
    notes = [Note(marker, marker, "Decisions", [marker]) for marker in ("m0z", "m1z")]
    written = "".join(f"- {each}\n  <!-- knowq:{each[1]} -->\n" for each in entries)
    (context.folder / "increment.md").write_text(f"## Decisions\n{written}")
    context.fill(buffer)
    assert kinds(check_notes(notes, context, is_one_clone=True)) == found


def test_the_checker_can_fail_sources_and_searches():
    a, b = {"url": "a", "score": 1}, {"url": "b", "score": 1}
    merged = ([b, a], [a], [a, b, b], [a, b | {"score": 0}])
    found = [kinds(check_sources([a, b], each)) for each in merged]
    assert found == [[], ["lost"], ["doubled"], ["altered"]]
    found = [kinds(check_search("word", ["a"], each)) for each in (["a"], [], ["a", "a"], ["b"])]
    assert found == [[], *[["misfound"]] * 3]


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_files_crash_no_parser(name):
    parser, count = PARSERS[name], 10 if name == "git's output" else 100
    inputs = [b"".join(each) for each in islice(mutants(parser.samples, random.Random(1)), count)]
    for data in inputs:
        parser.feed(data)
    assert len(set(inputs)) > 0.8 * count


def test_a_long_run_of_blank_lines_does_not_hang_the_reader_of_notes(tmp_path):
    text = "## Decisions\n- A note\n" + "\n" * 300_000 + "  More"
    (tmp_path / "a.md").write_text(text)
    assert [each.title for each in of_file(tmp_path, "a.md")] == ["A note"]
