"""What the page's forms do. Each calls the method that its command calls."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from knowq import Knowq
from knowq.capture.messages import describe, describe_save
from knowq.capture.mutation import PAYLOAD_LIMIT
from knowq.review.messages import Answered
from knowq.system.errors import KnowqError, StillRunning
from knowq.text.decoding import to_lf
from producers.web import views
from producers.web.views import AT, Typed

_WAIT_SECONDS = 20  # After that, the job's own page shows how it goes on.
# Encoding triples a text. One that is merely too long must still come back in its form.
_FIELD_BYTES = 16 * PAYLOAD_LIMIT
_ONE_AT_A_TIME = asyncio.Lock()


class Outcome(NamedTuple):
    address: str
    said: list[str]


def _save(knowq: Knowq, typed: Typed) -> Outcome:
    saved = knowq.save(
        typed["title"],
        typed["body"],
        vault=typed["vault"].strip() or None,
        category=typed["category"].strip() or None,
        files=typed["files"].splitlines(),
        supersedes=typed["supersedes"] or (),
        timeout=_WAIT_SECONDS,
    )
    return Outcome(AT.record(saved.own_id) if saved.own_id else "/review", [*describe_save(saved)])


def _verify(knowq: Knowq, typed: Typed) -> Outcome:
    done = knowq.verify(typed["id"])
    said = f"Verified by {done.by}: {done.title}. To tell the team, `knowq digest` and commit."
    return Outcome("/review" if typed["then"] else AT.record(done.verified), [said])


def _forget(knowq: Knowq, typed: Typed) -> Outcome:
    erased = knowq.forget(typed["id"])
    return Outcome("/", ["The record is erased.", *erased.warnings])


def _resolve(knowq: Knowq, typed: Typed) -> Outcome:
    way, seen = typed["way"], (typed["id"], typed["seen"])
    if seen not in ((each.id, views.fingerprint(each)) for each in knowq.review().entries):
        raise KnowqError("That block has changed or gone.", "This is what waits now.")
    settled = knowq.resolve(
        typed["id"],
        vault=typed["vault"] if way == "vault" else None,
        update=typed["update"] if way == "update" else None,
        title=typed["title"] if way == "title" else None,
        rekey=way == "rekey",
        send=way == "send",
        done=way == "done",
        supersede=way == "supersede",
        discard=way == "discard",
        timeout=_WAIT_SECONDS,
    )
    return Outcome("/review", [*describe(settled)] if settled.job_id else ["It will not be sent."])


def _accept(knowq: Knowq, typed: Typed) -> Outcome:
    edits = {name: typed[name] or None for name in ("title", "body", "category", "vault")}
    return _answered(knowq.accept(typed["id"], **edits, files=(), timeout=_WAIT_SECONDS))


def _dismiss(knowq: Knowq, typed: Typed) -> Outcome:
    return _answered(knowq.dismiss(typed["id"]))


def _choose(knowq: Knowq, typed: Typed) -> Outcome:
    return _answered(knowq.choose(typed["id"]))


def _answered(answer: Answered) -> Outcome:
    said = (f"{each.outcome.capitalize()}: {each.title}" for each in answer.settled)
    return Outcome("/review", [*said, *answer.warnings])


def _flush(knowq: Knowq, typed: Typed) -> Outcome:
    return Outcome("/review", [*describe(knowq.flush(timeout=_WAIT_SECONDS))])


def _retry(knowq: Knowq, typed: Typed) -> Outcome:
    return Outcome(f"/jobs/{knowq.retry(typed['id'], no_wait=True).job_id}", [])


def _cancel(knowq: Knowq, typed: Typed) -> Outcome:
    return Outcome(f"/jobs/{knowq.cancel(typed['id']).job_id}", [])


class _Action(NamedTuple):
    run: Callable[[Knowq, Typed], Outcome]
    form: Callable[[Request, Typed], Response] | None = None
    """Shows what was typed again, after an error."""


_ACTIONS = {
    "save": _Action(_save, views.editor),
    "verify": _Action(_verify),
    "forget": _Action(_forget),
    "accept": _Action(_accept, views.editor),
    "dismiss": _Action(_dismiss),
    "choose": _Action(_choose),
    "resolve": _Action(_resolve, views.review),
    "flush": _Action(_flush),
    "retry": _Action(_retry),
    "cancel": _Action(_cancel),
}


async def change(request: Request) -> Response:
    """A form that comes again, as on a double click, gets the outcome of its first time."""
    if (action := _ACTIONS.get(name := request.path_params["action"])) is None:
        raise HTTPException(404)
    form = await request.form(max_files=0, max_part_size=_FIELD_BYTES)
    typed = defaultdict(str, {field: to_lf(str(value)) for field, value in form.items()})
    key = hashlib.sha256(ascii((name, typed)).encode()).hexdigest()[:16]
    outcomes: dict[str, Outcome] = request.app.state.outcomes
    try:
        async with _ONE_AT_A_TIME:
            if key not in outcomes:
                outcomes[key] = await run_in_threadpool(action.run, views.knowq_of(request), typed)
    except StillRunning as waiting:
        outcomes[key] = Outcome(f"/jobs/{waiting.job_id}", ["It is accepted, and under way."])
    except KnowqError as error:
        if action.form is None:
            raise
        request.state.error = error
        return await run_in_threadpool(action.form, request, typed)
    return RedirectResponse(f"{outcomes[key].address}?done={key}", 303)


ROUTES = [Route("/do/{action}", change, methods=["POST"])]
