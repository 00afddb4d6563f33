"""What the tools return, where that is more than a job's own result."""

from typing import Any, Literal

from pydantic import BaseModel

from knowq import KnowqError, StillRunning
from knowq.capture.messages import SaveResult, Similar
from knowq.capture.summary import remedy_for
from knowq.text.credentials import redact


def explain(error: KnowqError) -> str:
    """An error as an agent should read it."""
    if isinstance(error, StillRunning):
        error.fix = error.fix.replace(f"`knowq jobs wait {error.job_id}`", "`job_result`")
    return redact(" ".join(str(error).split("\n")))


class Receipt(BaseModel):
    """`saved` is confirmed by the vault; `queued` is safe on disk, and `detail` says why."""

    status: Literal["saved", "queued"]
    key: str
    id: str | None = None
    detail: str = ""
    job_id: str | None = None
    similar: list[Similar] = []

    @classmethod
    def of(cls, flush: SaveResult) -> "Receipt":
        key = flush.key
        receipt = cls(status="queued", key=key, job_id=flush.job_id, similar=flush.similar)
        if held := next((each for each in flush.remaining if each.key == key), None):
            receipt.detail = f"{held.code}: {held.detail} {remedy_for(held)}"
        elif done := next((each for each in flush.applied if each.key == key), None):
            receipt.status, receipt.id = "saved", done.id
            receipt.detail = "already applied" if done.effect == "reconciled" else done.effect
            if done.id is None:  # Its item has been erased since, and the warnings say so.
                receipt.detail = " ".join([f"{receipt.detail}.", *flush.warnings])
        else:
            receipt.detail = "Another flush took it up; `knowq pending` lists what still waits."
        return receipt


class Submitted(BaseModel):
    job_id: str


class JobOutcome(BaseModel):
    job_id: str
    kind: str
    state: Literal["running", "done"]
    summary: str = ""
    result: dict[str, Any] | None = None
