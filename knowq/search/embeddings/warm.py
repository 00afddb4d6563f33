"""Ask the stack's warm model; while the stack is down, load the model here."""

import json
import socket
from collections.abc import Sequence
from contextlib import suppress

from knowq.jobs.embedded import Stack
from knowq.search.embeddings.model import Model, missing_library
from knowq.search.embeddings.protocol import Closeness, Compared, Scope
from knowq.system.errors import KnowqError

VERSION = 2
_LONGEST_TEXT = 4_000
_TEXTS_A_TURN = 4
_SECONDS_A_TURN = 60


def compare(
    model: Model, text: str, scopes: Sequence[Scope], count: int, *, seconds: float, may_load: bool
) -> Compared | None:
    """None if the answer takes longer than `seconds`, or a load that is not allowed."""
    if not may_load and not _is_warm():
        return None
    try:
        reply = _ask(
            model, {"text": text[:_LONGEST_TEXT], "scopes": scopes, "count": count}, seconds
        )
    except TimeoutError:
        return None
    except (OSError, ValueError, KnowqError):
        reply = {}
    if "error" in reply:
        raise KnowqError(str(reply["error"]))
    if isinstance(compared := reply.get("compared"), list):
        return [{row[0]: Closeness(*row[1:]) for row in rows} for rows in compared]
    if not may_load or missing_library():
        return None
    from knowq.search.embeddings import vectors

    return vectors.compare(model, text, scopes, count)


def embed(model: Model, texts: Sequence[str], *, is_query: bool = False) -> list[bytes]:
    """Their packed vectors. They are asked for a few at a time, so that callers take turns."""
    vectors: list[bytes] = []
    with suppress(OSError, ValueError, KnowqError):
        for start in range(0, len(texts), _TEXTS_A_TURN):
            turn = [text[:_LONGEST_TEXT] for text in texts[start : start + _TEXTS_A_TURN]]
            reply = _ask(model, {"embed": turn, "is_query": is_query}, _SECONDS_A_TURN)
            if not isinstance(packed := reply.get("vectors"), list):
                break
            vectors += map(bytes.fromhex, packed)
    if left := texts[len(vectors) :]:
        from knowq.search.embeddings.embedder import load

        embedder = load(model, model.identity())
        vectors += (embedder.packed(text, is_query=is_query) for text in left)
    return vectors


def _is_warm() -> bool:
    """The supervisor is asked, since asking the model would load it."""
    with suppress(KnowqError):
        return bool((Stack.of_user().ask("status") or {}).get("model_pid"))
    return False


def _ask(model: Model, request: dict[str, object], seconds: float) -> dict[str, object]:
    stack = Stack.of_user()
    stack.require_private()
    request |= {"version": VERSION, "model": model.name, "folder": str(model.folder)}
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(seconds)
        line.connect(str(stack.model_socket))
        line.sendall(json.dumps(request).encode() + b"\n")
        with line.makefile("rb") as replies:
            return dict(json.loads(replies.readline()))
