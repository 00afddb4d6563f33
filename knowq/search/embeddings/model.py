"""Which model is set, and whether its files are here. Hooks import this, so it stays light."""

import hashlib
import json
import os
import re
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from knowq.project.switches import is_off, plain_setting
from knowq.system.errors import KnowqError, explained
from knowq.system.home import home_dir

DEFAULT = "Xenova/all-MiniLM-L6-v2"
"""The ONNX build of sentence-transformers/all-MiniLM-L6-v2."""
JUDGE = "cross-encoder/ms-marco-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
LONGEST_TEXT = 4_000
"""In characters. The models read less than this of any text."""
# How a model is to be run, as sentence-transformers writes it down.
POOLING, MODULES = "1_Pooling/config.json", "modules.json"
PROMPTS = "config_sentence_transformers.json"

_DEFAULT_NAMES = ("", "on", "true", "yes", "1", "all-minilm-l6-v2", DEFAULT.lower())
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_LIBRARIES = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub")
_SAMPLES, _SAMPLE_BYTES = 16, 1024
# So that a copy of the default is known in any folder.
_DEFAULT_WEIGHTS = "270983d5fefd3cec 22972370"
_POOLINGS = {
    "cls_token": "cls",
    "mean_tokens": "mean",
    "max_tokens": "max",
    "lasttoken": "lasttoken",
}
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")


class Recipe(NamedTuple):
    """How a model turns a text into one vector."""

    pooling: str = "mean"
    query_prompt: str | None = None
    """None if its files say nothing of prompts."""
    passage_prompt: str = ""
    is_default: bool = False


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
    def judge(self) -> "Model":
        """It is kept in this model's folder, so that a copy of the folder has both."""
        return Model(JUDGE, self.folder / "judge")

    @property
    def attempt_file(self) -> Path:
        """Says when a download was last tried, and why it failed."""
        return self.folder / ".attempt"

    @property
    def download_failure(self) -> str:
        with suppress(OSError):
            return self.attempt_file.read_text(errors="replace")
        return ""

    def identity(self) -> str:
        """Vectors can be compared only if this is the same. It does not depend on the name."""
        paths = (self.folder / name for name in (POOLING, PROMPTS))
        settings = b"".join(path.read_bytes() for path in paths if path.exists())
        return f"{self._sampled_weights()} {zlib.crc32(settings)}"

    def recipe(self) -> Recipe:
        """As its own files say. It is refused if they do not, or if knowq cannot do as they say."""
        if not (self.folder / POOLING).exists():
            if self.name == DEFAULT or self._sampled_weights() == _DEFAULT_WEIGHTS:
                return Recipe(is_default=True)
            raise self.refusal(f"it has no {POOLING} to say how its tokens make one vector")
        try:
            pooling, modules, settings = map(self._json, (POOLING, MODULES, PROMPTS))
            chosen = [k.removeprefix("pooling_mode_") for k, v in pooling.items() if v is True]
            modes = [_POOLINGS.get(each, each) for each in chosen if each != "include_prompt"]
            mode = str(pooling.get("pooling_mode") or " and ".join(modes))
            steps = [each["type"].rpartition(".")[2] for each in modules]
            prompts = {name: str(text) for name, text in (settings.get("prompts") or {}).items()}
            usual = prompts.get(settings.get("default_prompt_name"))
        except (ValueError, AttributeError, KeyError, TypeError):
            raise self.refusal(f"{POOLING}, {MODULES} or {PROMPTS} is malformed") from None
        if mode not in _POOLINGS.values():
            raise self.refusal(f"it pools its tokens by {mode or 'no stated rule'}")
        if other := next((each for each in steps if each not in _KNOWN_MODULES), None):
            raise self.refusal(f"it needs a {other} layer after the model")
        if pooling.get("include_prompt") is False and any(prompts.values()):
            raise self.refusal("it pools its tokens without its prompt")
        passage = prompts.get("document") or prompts.get("passage") or usual or ""
        return Recipe(mode, prompts.get("query", usual), passage)

    def refusal(self, why: str) -> KnowqError:
        return KnowqError(
            f"knowq cannot run the model {self.name}: {why}.",
            f"Set KNOWQ_EMBEDDINGS to another model, or to a folder with this one whose {POOLING} "
            f"and {PROMPTS} say how to run it.",
        )

    def _json(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _sampled_weights(self) -> str:
        digest = hashlib.blake2b(digest_size=8)
        with (self.weights or self.folder / WEIGHTS[0]).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            for sample in range(_SAMPLES):
                digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, size * sample // _SAMPLES))
        return f"{digest.hexdigest()} {size}"


def named_model(setting: str | None, root: Path) -> Model | None:
    """None if meanings are switched off. A relative folder starts at `root`."""
    name = (setting or "").strip()
    if is_off(name):
        return None
    if name.lower() in (*_DEFAULT_NAMES, "sentence-transformers/all-minilm-l6-v2"):
        name = DEFAULT
    folder = root / os.path.expanduser(name)  # noqa: PTH111 (it does not fail on an unknown user)
    if name == DEFAULT or (_HUB_NAME.fullmatch(name) and not folder.is_dir()):
        return Model(name, home_dir() / "models" / name.replace("/", "--"))
    return Model(str(folder.resolve()), folder.resolve())


def configured_model(root: Path) -> Model | None:
    return named_model(plain_setting("embeddings", root), root)


def has_judge(root: Path) -> bool:
    model = configured_model(root)
    return model is not None and model.judge.is_here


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
        try:
            model.recipe()
        except (KnowqError, OSError) as error:
            refusal = explained(error)
            return KnowqError(f"Search goes by words only. {refusal.cause}", refusal.fix)
        return None
    if not model.is_on_hub:
        return KnowqError(
            f"Search goes by words only: {model.folder} holds no {TOKENIZER} with a model.onnx.",
            "Set KNOWQ_EMBEDDINGS to a model's folder, to its name on the hub, or to off.",
        )
    failure = model.download_failure
    return KnowqError(
        f"Search goes by words only: the model {model.name} "
        + (f"could not be downloaded ({failure})." if failure else "has not been downloaded."),
        "`knowq index` fetches it; KNOWQ_EMBEDDINGS=off does without it.",
    )
