"""Give an index's passages their vectors. Any number of processes may do so at once."""

import json
from collections.abc import Callable, Iterator

from knowq.search.embeddings.model import Model
from knowq.search.index import Index
from knowq.search.passages import Passage, passages
from knowq.search.writer import drop_unused_vectors
from knowq.system.database import transaction

_PASSAGES_A_COMMIT = 64
_WITHOUT_VECTOR = "FROM passages WHERE digest NOT IN (SELECT digest FROM vectors)"


def adopt(index: Index, model: Model) -> None:
    """Drop the vectors that another model made."""
    if not _is_adopted(index, model):
        with transaction(index.database):
            index.database.execute("DELETE FROM vectors")
            index.database.execute("UPDATE state SET model = ?", (model.identity(),))


def waiting(index: Index) -> list[tuple[int, int]]:
    """The number of each document that lacks vectors, in order, with how many it lacks."""
    return index.rows(f"SELECT document, count(*) {_WITHOUT_VECTOR} GROUP BY document")


def unembedded(index: Index, model: Model) -> int:
    """How many documents this model has yet to embed."""
    return len(waiting(index)) if _is_adopted(index, model) else index.totals()[0]


def fill(
    index: Index, model: Model, first: int, last: int, on_commit: Callable[[], None] = lambda: None
) -> int:
    """Embed what the documents with these numbers lack, and say how many passages that was."""
    from knowq.search.embeddings.embedder import load

    identity = model.identity()
    embedded, batch = 0, []
    for number, passage in _lacking(index, first, last):
        vector = load(model, identity).packed(passage.for_model)
        batch.append((passage.digest, vector, number, identity))
        if len(batch) == _PASSAGES_A_COMMIT:
            embedded += _store(index, batch)
            on_commit()
    return embedded + _store(index, batch)


def tidy(index: Index) -> None:
    with transaction(index.database):
        drop_unused_vectors(index.database)


def _is_adopted(index: Index, model: Model) -> bool:
    return bool(index.rows("SELECT 1 FROM state WHERE model = ?", model.identity()))


def _lacking(index: Index, first: int, last: int) -> Iterator[tuple[int, Passage]]:
    sql = f"""SELECT document, json_group_array(digest) {_WITHOUT_VECTOR}
        AND document BETWEEN ? AND ? GROUP BY document"""
    seen = set()
    for number, listed in index.rows(sql, first, last):
        digests = set(json.loads(listed))
        if document := index.document(number):
            for passage in passages(document.title, document.text):
                if passage.digest in digests and passage.digest not in seen:
                    seen.add(passage.digest)
                    yield number, passage


def _store(index: Index, batch: list[tuple[int, bytes, int, str]]) -> int:
    # Its document may have been forgotten meanwhile, and a vector tells of its text.
    sql = """INSERT OR IGNORE INTO vectors SELECT ?1, ?2 FROM passages, state
        WHERE document = ?3 AND digest = ?1 AND model = ?4"""

    def write() -> int:
        with transaction(index.database):
            return index.database.executemany(sql, batch).rowcount

    stored = index.mended(write) if batch else 0
    batch.clear()
    return stored
