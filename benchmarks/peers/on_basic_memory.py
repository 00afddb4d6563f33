"""Rank a folder of Markdown with basic-memory's `search_notes` tool. Reads and writes JSON.

It embeds with the model that knowq uses, at full precision, so that only the searches differ.
"""

import asyncio
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

MODEL = "Xenova/all-MiniLM-L6-v2"
SEARCHES = ("hybrid", "vector")


def configure(folder: str) -> None:
    settings = {
        "projects": {"main": {"path": folder}},
        "default_project": "main",
        "semantic_embedding_model": MODEL,
        "semantic_embedding_dimensions": 384,
        "semantic_min_similarity": 0,  # Its default suits another model, and would drop answers.
        "auto_update": False,
        "cloud_promo_opt_out": True,
        "logfire_enabled": False,
    }
    (home := Path.home() / ".basic-memory").mkdir()
    (home / "config.json").write_text(json.dumps(settings))
    os.environ.update(BASIC_MEMORY_NO_PROMOS="1", LOGFIRE_IGNORE_NO_CONFIG="1")  # No analytics.


async def rankings(queries: list[str]) -> dict[str, list[list[str]]]:
    from basic_memory.db import shutdown_db
    from basic_memory.mcp.tools import search_notes

    async def best(query: str, search: str) -> list[str]:
        found = await search_notes(query, "main", search_type=search, output_format="json")
        assert isinstance(found, dict), found  # An error comes as text.
        return [*dict.fromkeys(Path(each["file_path"]).stem for each in found["results"])][:5]

    try:
        return {search: [await best(each, search) for each in queries] for search in SEARCHES}
    finally:
        await shutdown_db()


TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), dim=384)
if sys.argv[1:] == ["download"]:
    TextEmbedding(MODEL, cache_dir=os.environ["FASTEMBED_CACHE_PATH"])
    sys.exit()

given = json.load(sys.stdin)
configure(given["folder"])
with redirect_stdout(sys.stderr):
    from basic_memory.cli.commands.db import run_reindex_command

    run_reindex_command(embeddings=False, search=False, full=False, project=None)
    ranked = asyncio.run(rankings(given["queries"]))
json.dump(ranked, sys.stdout)
