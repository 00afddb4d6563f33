"""Rank a folder of Markdown with basic-memory's `search_notes` tool. Reads and writes JSON.

It embeds with the model that knowq uses, at full precision, so that only the searches differ.
Given the folder of knowq's judge, it turns on its optional reranker, and reranks with that model.
"""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import onnxruntime
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


class Judge:
    """Stands in for fastembed's cross-encoder."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(512)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def rerank(self, query: str, documents: list[str], batch_size: int = 0) -> Iterator[float]:
        for each in (self.tokenizer.encode(query, document) for document in documents):
            inputs = {"input_ids": [each.ids], "token_type_ids": [each.type_ids]}
            yield self.session.run(None, inputs)[0].item()


def configure(folder: str, judge: str | None) -> None:
    settings = {
        "projects": {"main": {"path": folder}},
        "default_project": "main",
        "semantic_embedding_model": MODEL,
        "semantic_embedding_dimensions": 384,
        "semantic_min_similarity": 0,  # Its default suits another model, and would drop answers.
        "reranker_enabled": bool(judge),
        "auto_update": False,
        "cloud_promo_opt_out": True,
        "logfire_enabled": False,
    }
    (home := Path.home() / ".basic-memory").mkdir()
    (home / "config.json").write_text(json.dumps(settings))
    os.environ.update(BASIC_MEMORY_NO_PROMOS="1", LOGFIRE_IGNORE_NO_CONFIG="1")  # No analytics.
    if judge:
        from basic_memory.repository.fastembed_rerank_provider import FastEmbedRerankProvider

        FastEmbedRerankProvider._create_model = lambda _: Judge(Path(judge))


async def rankings(queries: list[str], searches: list[str]) -> dict[str, list[list[str]]]:
    from basic_memory.db import shutdown_db
    from basic_memory.mcp.tools import search_notes

    async def best(query: str, search: str) -> list[str]:
        found = await search_notes(query, "main", search_type=search, output_format="json")
        assert isinstance(found, dict), found  # An error comes as text.
        return [*dict.fromkeys(Path(each["file_path"]).stem for each in found["results"])][:5]

    try:
        return {search: [await best(each, search) for each in queries] for search in searches}
    finally:
        await shutdown_db()


TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), dim=384)
if sys.argv[1:] == ["download"]:
    TextEmbedding(MODEL, cache_dir=os.environ["FASTEMBED_CACHE_PATH"])
    sys.exit()

given = json.load(sys.stdin)
configure(given["folder"], given["judge"])
with redirect_stdout(sys.stderr):
    from basic_memory.cli.commands.db import run_reindex_command

    run_reindex_command(embeddings=False, search=False, full=False, project=None)
    ranked = asyncio.run(rankings(given["queries"], given["searches"]))
json.dump(ranked, sys.stdout)
