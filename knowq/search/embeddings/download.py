"""Fetch the embedder and the judge from the Hugging Face hub into the user's knowq folder."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from knowq.search.embeddings.model import (
    DEFAULT,
    JUDGE,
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

_JUDGE_WEIGHTS, _CONVERTED, _CHECKSUM = "model.safetensors", "model.onnx", "model.sha256"
_HASHES = {
    DEFAULT: {
        TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        WEIGHTS[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
    JUDGE: {
        TOKENIZER: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        _JUDGE_WEIGHTS: "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    },
}
_COMMITS = {
    DEFAULT: "751bff37182d3f1213fa05d7196b954e230abad9",
    JUDGE: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}
_SIZES = {DEFAULT: " (23 MB)", JUDGE: " (91 MB)"}
_PAUSE_SECONDS = 24 * 3600
_OTHER_DOWNLOAD_SECONDS = 600


def notice(model: Model) -> str:
    names = " and ".join(each.name + _SIZES.get(each.name, "") for each in _unsound(model))
    return (
        f"Downloading the model {names} from the Hugging Face hub, once, to search by meaning. "
        "None of your text is sent. KNOWQ_EMBEDDINGS=off does without it."
    )


def take_turn(model: Model) -> bool:
    """Whether to have it fetched unasked. The answer is then no for a day, whatever comes of it."""
    if not model.is_on_hub or (model.is_here and model.judge.is_here) or missing_library():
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
    return model.is_on_hub and not missing_library() and bool(_unsound(model))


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
            for each in _unsound(model):
                _store(each)
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        _record_attempt(model, _cause(error))
    else:
        model.attempt_file.unlink(missing_ok=True)


def _unsound(model: Model) -> list[Model]:
    return [each for each in (model, model.judge) if not _is_sound(each)]


def _is_sound(model: Model) -> bool:
    if not model.is_here:
        return False
    if model.name not in _HASHES:
        return (model.folder / PROMPTS).exists()
    hashes = dict(_HASHES[model.name])
    if hashes.pop(_JUDGE_WEIGHTS, None):
        checksum = model.folder / _CHECKSUM
        hashes[_CONVERTED] = checksum.read_text(errors="replace") if checksum.exists() else ""
    return all(_has_hash(model.folder / name, wanted) for name, wanted in hashes.items())


def _store(model: Model) -> None:
    """The weights come last, since with them a model counts as being here."""
    if model.name in _HASHES and model.weights:
        model.weights.unlink()  # What is here must not be loaded.
    for name, data in _pinned_files(model.name) if model.name in _HASHES else _files(model.name):
        (model.folder / name).parent.mkdir(exist_ok=True)
        write_atomically(model.folder / name, data)


def _pinned_files(repository: str) -> Iterator[tuple[str, bytes]]:
    for name, wanted in _HASHES[repository].items():
        sound = (each for each in _copies_of(repository, name) if _has_hash(each, wanted))
        if not (path := next(sound, None)):
            raise KnowqError(f"{name} is not the file that knowq was tested with")
        if name == _JUDGE_WEIGHTS:
            from knowq.search.embeddings.bert import converted

            graph = converted(path)
            yield from (
                (_CHECKSUM, hashlib.sha256(graph).hexdigest().encode()),
                (_CONVERTED, graph),
            )
        else:
            yield name, path.read_bytes()


def _copies_of(repository: str, name: str) -> Iterator[Path]:
    with suppress(OSError):
        yield _download(repository, name, local_files_only=True)
    # A mirror may want HF_TOKEN. The model is public, and an expired login would be refused.
    token = os.environ.get("HF_TOKEN") or False
    # Mirrors often have only the main branch, so the commit is asked for only if that has moved on.
    for revision in ("main", _COMMITS[repository]):
        yield _download(repository, name, revision=revision, token=token, force_download=True)


def _files(repository: str) -> Iterator[tuple[str, bytes]]:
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


def _has_hash(path: Path, wanted: str) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == wanted
    return False


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return redact(str(error).strip().partition("\n")[0] or type(error).__name__)[:300].rstrip(".")


def _record_attempt(model: Model, failure: str = "") -> None:
    ensure_home()
    model.folder.mkdir(parents=True, exist_ok=True)
    model.attempt_file.write_text(failure, errors="replace")
