"""What the tools return, where that is more than a job's own result, and how they fail."""

from typing import Any, Literal

from pydantic import BaseModel

from knowq.capture.intake import CredentialFound, NothingToSave
from knowq.capture.messages import SaveResult, Similar, remedy_for
from knowq.git.branch import NoSuchBase
from knowq.research.layout import NoPlan, SeveralPlans
from knowq.search.searcher import KindNotInVault
from knowq.system.errors import KnowqError, StillRunning
from knowq.text.quotes import quoted
from knowq.vaults.library import NoSuchItem

_FOR_THE_USER = "For the user, who has knowq's command line:"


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
            receipt.detail = f"{held.code}: {held.detail} {_FOR_THE_USER} {remedy_for(held)}"
        elif done := next((each for each in flush.applied if each.key == key), None):
            receipt.status, receipt.id = "saved", done.id
            receipt.detail = "already applied" if done.effect == "reconciled" else done.effect
            if flush.warnings:  # As when its item has been erased or superseded since.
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


def explain(error: KnowqError) -> str:
    return quoted(" ".join(f"{error.cause} {_fix(error)}".split()))


def _fix(error: KnowqError) -> str:
    """In terms of the tools, if an agent can mend it with them."""
    match error:
        case CredentialFound():
            return "Take it out. Only the user can save it as it is."
        case NothingToSave():
            return "Give them as `title` and `body`."
        case KindNotInVault():
            return "Leave out `vault` or `kind`."
        case NoSuchItem():
            return "The `search` and `list` tools show ids."
        case NoSuchBase():
            return "Fetch it, or name another as `base`."
        case NoPlan():
            return "Name one as `project_path`. The user can write one with `knowq plan`."
        case SeveralPlans():
            return f"Give one of these as `project_path`: {', '.join(map(str, error.found))}."
        case StillRunning():
            return f"The `job_result` tool gives its result, with the id {error.job_id}."
    return error.fix and f"{_FOR_THE_USER} {error.fix}"
