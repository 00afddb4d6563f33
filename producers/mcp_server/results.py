"""What the tools return, where that is more than a job's own result."""

from typing import Any, Literal

from pydantic import BaseModel

from knowq.capture.messages import SaveResult, Similar
from knowq.capture.summary import remedy_for
from producers.mcp_server.wording import for_agent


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
            receipt.detail = f"{held.code}: {held.detail} {for_agent(remedy_for(held))}"
        elif done := next((each for each in flush.applied if each.key == key), None):
            receipt.status, receipt.id = "saved", done.id
            receipt.detail = "already applied" if done.effect == "reconciled" else done.effect
            if flush.warnings:  # As when its item has been erased or superseded since.
                receipt.detail = for_agent(" ".join([f"{receipt.detail}.", *flush.warnings]))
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
