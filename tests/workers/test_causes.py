import pytest

from workers.causes import without_users_text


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
