"""Fetch a model from the Hugging Face hub into the user's knowq folder."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from knowq.search.embeddings.model import (
    DEFAULT,
    MODULES,
    POOLING,
    PROMPTS,
    TOKENIZER,
    WEIGHTS,
    Model,
    missing_library,
)
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically
from knowq.system.home import ensure_home
from knowq.text.credentials import redact

_DEFAULT_HASHES = {
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    WEIGHTS[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
# Mirrors often have only the main branch, so the commit is asked for only if that has moved on.
_DEFAULT_REVISIONS = ("main", "751bff37182d3f1213fa05d7196b954e230abad9")
_PAUSE_SECONDS = 24 * 3600
_OTHER_DOWNLOAD_SECONDS = 600


def notice(model: Model) -> str:
    size = " (23 MB)" if model.name == DEFAULT else ""
    return (
        f"Downloading the model {model.name}{size} from the Hugging Face hub, once, to search by "
        "meaning. None of your text is sent. KNOWQ_EMBEDDINGS=off does without it."
    )


def take_turn(model: Model) -> bool:
    """Whether to have it fetched unasked. The answer is then no for a day, whatever comes of it."""
    if not model.is_on_hub or model.is_here or missing_library():
        return False
    with suppress(OSError):
        if time.time() - model.attempt_file.stat().st_mtime < _PAUSE_SECONDS:
            return False
    with suppress(OSError):
        _record_attempt(model)
        return True
    return False


def is_under_way(model: Model) -> bool:
    """Whether a download has begun lately, with its notice, and has not failed."""
    with suppress(OSError):
        attempt = model.attempt_file.stat()
        return not attempt.st_size and time.time() - attempt.st_mtime < _OTHER_DOWNLOAD_SECONDS
    return False


def is_needed(model: Model) -> bool:
    return model.is_on_hub and not missing_library() and not _is_sound(model)


def fetch(model: Model, say: Callable[[str], None] = lambda _: None) -> None:
    """Download it if that is needed. A failure is left for `why_unusable` to tell."""
    if not is_needed(model):
        return
    if not is_under_way(model):
        say(notice(model))
    _record_attempt(model)
    for variable in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(variable, "1")  # The hub's client reads them as it is imported.
    if not os.environ.get("HF_ENDPOINT"):  # Compose passes an empty one, which is no address.
        os.environ.pop("HF_ENDPOINT", None)
    try:
        with locked(model.folder / ".lock", _OTHER_DOWNLOAD_SECONDS):
            if is_needed(model):
                _store(model)
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        _record_attempt(model, _cause(error))
    else:
        model.attempt_file.unlink(missing_ok=True)


def _is_sound(model: Model) -> bool:
    if model.name != DEFAULT:
        return model.is_here and (model.folder / PROMPTS).exists()
    return all(_is_pinned(name, model.folder / name) for name in _DEFAULT_HASHES)


def _store(model: Model) -> None:
    if model.name == DEFAULT:
        (model.folder / TOKENIZER).unlink(missing_ok=True)  # What is here must not be loaded.
    for name, data in _pinned_files() if model.name == DEFAULT else _files(model.name):
        (model.folder / name).parent.mkdir(exist_ok=True)
        write_atomically(model.folder / name, data)


def _pinned_files() -> Iterator[tuple[str, bytes]]:
    for name in _DEFAULT_HASHES:
        if not (path := next((each for each in _copies_of(name) if _is_pinned(name, each)), None)):
            raise KnowqError(f"{name} is not the file that knowq was tested with")
        yield name, path.read_bytes()


def _copies_of(name: str) -> Iterator[Path]:
    with suppress(OSError):
        yield _download(DEFAULT, name, local_files_only=True)
    # A mirror may want HF_TOKEN. The model is public, and an expired login would be refused.
    token = os.environ.get("HF_TOKEN") or False
    for revision in _DEFAULT_REVISIONS:
        yield _download(DEFAULT, name, revision=revision, token=token, force_download=True)


def _files(repository: str) -> Iterator[tuple[str, bytes]]:
    """The weights come last, since with them a model counts as being here."""
    from huggingface_hub.errors import EntryNotFoundError

    def read(name: str) -> bytes | None:
        with suppress(EntryNotFoundError):
            return _download(repository, name).read_bytes()
        return None

    yield TOKENIZER, _download(repository, TOKENIZER).read_bytes()
    yield from ((name, data) for name in (POOLING, MODULES) if (data := read(name)))
    yield PROMPTS, read(PROMPTS) or b"{}"
    if not (weights := next(((name, data) for name in WEIGHTS if (data := read(name))), None)):
        raise KnowqError(f"it has none of {', '.join(WEIGHTS)}")
    yield weights


def _download(repository: str, name: str, **options: object) -> Path:
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    return Path(hf_hub_download(repository, name, **options))  # type: ignore[call-overload]


def _is_pinned(name: str, path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == _DEFAULT_HASHES[name]
    return False


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return redact(str(error).strip().partition("\n")[0] or type(error).__name__)[:300].rstrip(".")


def _record_attempt(model: Model, failure: str = "") -> None:
    ensure_home()
    model.folder.mkdir(parents=True, exist_ok=True)
    model.attempt_file.write_text(failure, errors="replace")
