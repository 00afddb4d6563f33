"""The fault campaign and the fuzzer in brief. benchmarks/ runs both at full size."""

import random
import sys
from itertools import islice

import pytest

from benchmarks import fuzz
from benchmarks.campaign.checker import tally
from benchmarks.campaign.run import SHORT, run_campaign


@pytest.mark.skipif(sys.platform != "linux", reason="the full disk needs prlimit")
def test_nothing_is_lost_doubled_or_stranded_under_each_kind_of_fault():
    outcome = run_campaign(SHORT, seed=1)
    assert outcome.kept_the_promise, outcome


def test_the_checker_can_fail():
    found = tally({"<m1>", "<m2>", "<m3>", "<m4>"}, ["<m1>", "<m2>", "x <m2>"], ["<m3>"])
    assert (found.lost, found.doubled, found.waiting) == (1, 1, 1)


@pytest.mark.parametrize("name", fuzz.PARSERS)
def test_damaged_files_crash_no_parser(name):
    inputs = [b"".join(pieces) for pieces in islice(fuzz.mutants(name, random.Random(1)), 500)]
    for data in inputs:
        fuzz.feed(name, data)
    assert len(set(inputs)) > 400
