"""The results of `restore` and `forget`."""

from pydantic import Field

from knowq.jobs.messages import Message


class Text(Message):
    id: str
    kind: str
    """`block`, `note` or `item`."""
    title: str
    file: str
    """Where it was, from the project's root."""
    has_credential: bool = False


class Restored(Message):
    missing: list[Text]
    """What is still in no checkout, commit or vault."""
    restored: list[Text] = []
    discarded: list[Text] = []
    warnings: list[str] = []
    needs_attention: bool = Field(False, exclude=True)
    """Whether something that was asked for is still missing."""


class Forgotten(Message):
    forgotten: str
    title: str
    warnings: list[str] = []
    """Where its text may still be."""
