"""Which model is set, and whether its files are here. Hooks import this, so it stays light."""

import hashlib
import os
import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError
from knowq.system.home import home_dir

DEFAULT = "Xenova/all-MiniLM-L6-v2"
"""The ONNX build of sentence-transformers/all-MiniLM-L6-v2."""
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"

_OFF = ("off", "false", "no", "none", "0")
_DEFAULT_NAMES = ("", "on", "true", "yes", "1", "all-minilm-l6-v2", DEFAULT.lower())
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_LIBRARIES = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub")
_SAMPLES, _SAMPLE_BYTES = 16, 1024


class Model(NamedTuple):
    name: str
    """On the hub, or the folder's full path. As a setting, it gives the same model anywhere."""
    folder: Path

    @property
    def is_on_hub(self) -> bool:
        return self.name != str(self.folder)

    @property
    def weights(self) -> Path | None:
        return next(filter(os.path.isfile, (self.folder / name for name in WEIGHTS)), None)

    @property
    def is_here(self) -> bool:
        return self.weights is not None and (self.folder / TOKENIZER).is_file()

    @property
    def attempt_file(self) -> Path:
        """Says when a download was last tried, and why it failed."""
        return self.folder / ".attempt"

    def identity(self) -> str:
        """Vectors can be compared only if this is the same. It does not depend on the name."""
        digest = hashlib.blake2b(digest_size=8)
        with (self.weights or self.folder / WEIGHTS[0]).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            for sample in range(_SAMPLES):
                digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, size * sample // _SAMPLES))
        return f"{digest.hexdigest()} {size}"


def named_model(setting: str | None, root: Path) -> Model | None:
    """None if meanings are switched off. A relative folder starts at `root`."""
    name = (setting or "").strip()
    if name.lower() in _OFF:
        return None
    if name.lower() in (*_DEFAULT_NAMES, "sentence-transformers/all-minilm-l6-v2"):
        name = DEFAULT
    folder = root / os.path.expanduser(name)  # noqa: PTH111 (it does not fail on an unknown user)
    if name == DEFAULT or (_HUB_NAME.fullmatch(name) and not folder.is_dir()):
        return Model(name, home_dir() / "models" / name.replace("/", "--"))
    return Model(str(folder.resolve()), folder.resolve())


def configured_model(root: Path) -> Model | None:
    """The settings are slow to import, so they are loaded only if their file may name a model."""
    setting = os.environ.get("KNOWQ_EMBEDDINGS", "").strip() or None
    with suppress(OSError):
        if not setting and b"mbeddings" in _config_bytes():
            from knowq.project.settings import load_settings

            setting = load_settings(root).embeddings
    return named_model(setting, root)


def missing_library() -> str | None:
    return next((name for name in _LIBRARIES if find_spec(name) is None), None)


def why_unusable(model: Model) -> KnowqError | None:
    if name := missing_library():
        return KnowqError(
            f"Search goes by words only: {name} is not installed, and may have no build for this "
            "system.",
            "Install onnxruntime and tokenizers beside knowq, or set KNOWQ_EMBEDDINGS=off.",
        )
    if model.is_here:
        return None
    if not model.is_on_hub:
        return KnowqError(
            f"Search goes by words only: {model.folder} holds no {TOKENIZER} with a model.onnx.",
            "Set KNOWQ_EMBEDDINGS to a model's folder, to its name on the hub, or to off.",
        )
    failure = ""
    with suppress(OSError):
        failure = model.attempt_file.read_text(errors="replace")
    return KnowqError(
        f"Search goes by words only: the model {model.name} "
        + (f"could not be downloaded ({failure})." if failure else "has not been downloaded."),
        "`knowq index` fetches it; KNOWQ_EMBEDDINGS=off does without it.",
    )


def _config_bytes() -> bytes:
    return (home_dir() / "config.toml").read_bytes().replace(b"\0", b"").lower()
