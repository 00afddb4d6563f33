import pytest
from celery.exceptions import NotRegistered
from kombu.exceptions import OperationalError
from redis import BusyLoadingError

from workers.runner import without_users_text
from workers.tasks import StepFailed, cannot_be_run


@pytest.mark.parametrize(
    ("cause", "shown"),
    [
        ("/my shop/notes/2026-01-01_a-secret.md: Disk full.", "a file or folder: Disk full."),
        ("/my shop/knowz-pending.md, line 3: bad.", "knowz-pending.md, line 3: bad."),
        ("The plan's question 'isn't it secret?' is bad.", "The plan's question … is bad."),
        ("Cannot connect to http://127.0.0.1:9/mcp.", "Cannot connect to http://127.0.0.1:9/mcp."),
    ],
)
def test_a_cause_keeps_its_sense_without_the_users_words(cause, shown):
    assert without_users_text(cause, ["/my shop"]) == shown


def test_a_redis_that_is_away_is_not_blamed_on_the_installation():
    assert cannot_be_run(NotRegistered("capture.plan"))
    assert not any(map(cannot_be_run, [BusyLoadingError(), OperationalError(), StepFailed()]))
