"""Ask the stack's warm models; while the stack is down, load them here."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from knowq.jobs.embedded import Stack
from knowq.search.embeddings.model import LONGEST_TEXT, Model, missing_library
from knowq.search.results import Closeness, Compared, Scope
from knowq.system.errors import KnowqError

Request = dict[str, Any]

VERSION = 4
PATIENT_SECONDS = 60
"""Who waits so long is a worker, and takes turns with the others."""
_TEXTS_A_TURN = 4

_loading = threading.Lock()


def compare(
    model: Model, text: str, scopes: Sequence[Scope], count: int, *, seconds: float, may_load: bool
) -> Compared | None:
    """None if the answer takes longer than `seconds`, or a load that is not allowed."""
    request = {"compare": text[:LONGEST_TEXT], "scopes": scopes, "count": count}
    if (compared := _ask(model, request, seconds, may_load)) is None:
        return None
    return [{row[0]: Closeness(*row[1:]) for row in rows} for rows in compared]


def embed(model: Model, texts: Sequence[str], *, is_query: bool = False) -> list[bytes]:
    """Their packed vectors. They are asked for a few at a time, so that callers take turns."""
    vectors: list[bytes] = []
    for start in range(0, len(texts), _TEXTS_A_TURN):
        turn = [text[:LONGEST_TEXT] for text in texts[start : start + _TEXTS_A_TURN]]
        if not (packed := _ask(model, {"embed": turn, "is_query": is_query}, PATIENT_SECONDS)):
            raise KnowqError("The model did not answer.")
        vectors += map(bytes.fromhex, packed)
    return vectors


def cosines(
    model: Model | None, text: str, passages: Sequence[str], *, seconds: float, may_load: bool
) -> list[float] | None:
    """For passages that no index has embedded yet. None if the model is not here, or is late."""
    request = {"near": text[:LONGEST_TEXT], "passages": [p[:LONGEST_TEXT] for p in passages]}
    with suppress(KnowqError, OSError, ImportError):
        return _ask(model, request, seconds, may_load) if model and model.is_here else None
    return None


def judge(
    model: Model | None,
    question: str,
    passages: Sequence[str],
    *,
    seconds: float = PATIENT_SECONDS,
    may_load: bool = True,
) -> list[float] | None:
    """A logit for each passage: above 0 if it more likely answers the question than not.

    None if the judge is not here, cannot be loaded, takes longer than `seconds`, or cannot read
    the question's script.
    """
    foreign = sum(1 if each >= "\u0250" else -1 for each in question if each.isalpha())
    if model is None or not model.judge.is_here or foreign > 0:
        return None
    request = {"judge": question[:LONGEST_TEXT], "passages": [p[:LONGEST_TEXT] for p in passages]}
    with suppress(KnowqError, OSError, ImportError):
        return _ask(model.judge, request, seconds, may_load) if passages else []
    return None


def answer(request: Request) -> list[Any] | None:
    """Run a request in this process. The answer is plain JSON."""
    deadline = time.monotonic() + request["seconds"]
    from knowq.search.embeddings import embedder

    model = Model(request["model"], Path(request["folder"]))
    if "judge" in request:
        with _loading:
            loaded_judge = embedder.load_judge(model, model.identity())
        in_time = (each for each in request["passages"] if time.monotonic() < deadline)
        logits = [loaded_judge.run(request["judge"], each).item() for each in in_time]
        return logits if len(logits) == len(request["passages"]) else None
    with _loading:
        loaded = embedder.load(model, model.identity())
    if "embed" in request:
        return [loaded.packed(t, is_query=request["is_query"]).hex() for t in request["embed"]]
    if "near" in request:
        query = loaded.embed(request["near"], is_query=True)
        return [float(query @ loaded.embed(each)) for each in request["passages"]]
    scopes = [Scope(*scope) for scope in request["scopes"]]
    compared = embedder.compare(model, request["compare"], scopes, request["count"])
    return [[(number, *each) for number, each in found.items()] for found in compared]


def _ask(model: Model, request: Request, seconds: float, may_load: bool = True) -> list[Any] | None:
    if seconds <= 0 or not (may_load or _is_warm()):
        return None
    request |= {"version": VERSION, "model": model.name, "folder": str(model.folder)}
    request["seconds"] = seconds = min(seconds, PATIENT_SECONDS)
    try:
        stack = Stack.of_user()
        reply = stack.exchange(stack.model_socket, request, seconds)
    except TimeoutError:
        return None
    except (OSError, ValueError, KnowqError):
        reply = {}
    if "error" in reply:
        raise KnowqError(str(reply["error"]))
    if "answer" in reply:
        answered: list[Any] | None = reply["answer"]
        return answered
    return answer(request) if may_load and not missing_library() else None


def _is_warm() -> bool:
    """The supervisor is asked, since asking the model would load it."""
    with suppress(KnowqError):
        return bool((Stack.of_user().ask("status") or {}).get("model_pid"))
    return False
