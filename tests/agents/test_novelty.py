import pytest

from knowq.agents.novelty import is_said_by
from knowq.search.documents import Document
from knowq.search.results import Found

OPTIONS = "We also looked at Bazel, which caches well."
ADR = f"""\
## Context

{"Our scripts have grown over the years, and nobody understands them. " * 12}{OPTIONS}

## Decision

Every service gets a wrapper script, so that nobody installs anything.
"""
RECORDS = [
    Found(Document("1", "Use Gradle for service builds", ADR), "item", "Team", OPTIONS),
    Found(Document("2", "Squash merges", "Pull requests are squashed into main."), "item", "Team"),
]


@pytest.mark.parametrize(
    ("statement", "is_known"),
    [
        ("We decided to use Gradle for service builds.", True),
        ("Remember that every service gets a Gradle wrapper script.", True),
        ("We decided to use Gradle for service builds, which caches well.", True),
        ("From now on, we squash pull requests when merging.", True),
        ("We decided to use Bazel for service builds.", False),
        ("We decided that Gradle service builds run offline.", False),
        ("We decided that pull requests are rebased into main.", False),
        ("We decided not to squash pull requests.", False),
    ],
)
def test_a_statement_is_known_only_if_it_adds_nothing(statement, is_known):
    assert any(is_said_by(statement, each) for each in RECORDS) == is_known


def test_a_ban_does_not_already_say_what_it_forbids():
    ban = Found(Document("1", "Never log card numbers", "Auditors read the logs."), "item", "Team")
    assert not is_said_by("We decided to log card numbers", ban)
    assert is_said_by("We decided never to log card numbers", ban)
