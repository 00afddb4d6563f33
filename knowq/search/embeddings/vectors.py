"""Compare a text with the vectors of some indexes. They stay in memory until their file changes."""

import sqlite3
import threading
import time
from array import array
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from knowq.search import storage
from knowq.search.embeddings.embedder import Vector, load
from knowq.search.embeddings.model import Model
from knowq.search.results import Closeness, Compared, Scope
from knowq.system.files import status_stamp

# The centre of a few passages is those passages themselves, so it counts as if so many were at 0.
_NEUTRAL_PASSAGES = 20
_ROWS_AT_ONCE = 2048
_KEPT_BYTES = 128 * 1024 * 1024

_loading = threading.Lock()
_loaded: dict[str, tuple[object, "_Matrix"]] = {}


class _Matrix:
    """An index's vectors, in the order of their documents."""

    def __init__(self, path: str, identity: str, width: int) -> None:
        numbers, positions, data = array("q"), array("q"), bytearray()
        sql = """SELECT document, position, vector FROM passages CROSS JOIN vectors USING (digest)
            WHERE (SELECT model FROM state) = ? AND length(vector) = ? ORDER BY document"""
        with closing(storage.read_only(Path(path))) as database:
            for number, position, vector in database.execute(sql, (identity, width)):
                numbers.append(number)
                positions.append(position)
                data += vector
        self.rows = np.frombuffer(data, np.int8).reshape(-1, width)
        self._positions = positions
        self._numbers, self._starts = np.unique(np.array(numbers), return_index=True)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self.rows, self.rows, dtype=np.float32))
        self._lengths[self._lengths == 0] = 1
        self.total: Vector = np.einsum("i,ij->j", 1 / self._lengths, self.rows, dtype=np.float32)

    def closest(
        self, query: Vector, centre: Vector, scope: Scope, count: int
    ) -> dict[int, Closeness]:
        cosines, to_centre = self._cosines(np.stack([query, centre], axis=1)).T
        # The cosine of (passage - centre) and (query - centre), without moving every passage.
        moved = cosines - to_centre - centre @ (query - centre)
        lengths = np.sqrt(np.maximum(1 - 2 * to_centre + centre @ centre, 1e-6))
        contrasts = moved / lengths / np.linalg.norm(query - centre)
        best = np.maximum.reduceat(contrasts, self._starts)
        order = np.argsort(-best)
        order = order[~np.isin(self._numbers[order], scope.hidden)]
        if scope.among is not None:
            order = order[np.isin(self._numbers[order], scope.among)]
        wanted = np.flatnonzero(np.isin(self._numbers, scope.wanted))
        ends = np.append(self._starts[1:], len(contrasts))
        found = {}
        for document in np.union1d(order[:count], wanted):
            start, end = self._starts[document], ends[document]
            row = start + contrasts[start:end].argmax()
            found[int(self._numbers[document])] = Closeness(
                float(cosines[start:end].max()), float(contrasts[row]), self._positions[row]
            )
        return found

    def _cosines(self, vectors: Vector) -> Vector:
        starts = range(0, len(self.rows), _ROWS_AT_ONCE)
        products = [self.rows[n : n + _ROWS_AT_ONCE].astype(np.float32) @ vectors for n in starts]
        cosines: Vector = np.concatenate(products) / self._lengths[:, None]
        return cosines


def compare(model: Model, text: str, scopes: Sequence[Scope], count: int) -> Compared:
    identity = model.identity()
    query = load(model, identity).embed(text, is_query=True)
    with _loading:
        matrices = [_matrix(scope.path, identity, len(query)) for scope in scopes]
    filled = [each for each in matrices if each]
    passages = sum(len(each.rows) for each in filled) + _NEUTRAL_PASSAGES
    centre = sum((each.total for each in filled), np.zeros_like(query)) / np.float32(passages)
    return [
        matrix.closest(query, centre, scope, count) if matrix else {}
        for matrix, scope in zip(matrices, scopes, strict=True)
    ]


def _matrix(path: str, identity: str, width: int) -> _Matrix | None:
    """None for an index that has no vectors from this model, or cannot be read."""
    kept = _loaded.pop(path, None)
    with suppress(OSError, sqlite3.Error, TypeError):
        # Not read from the header: closing the file would drop this process's SQLite locks on it.
        version = (identity, status_stamp(Path(path).stat(), time.time_ns()))
        if not kept or kept[0] != version:
            kept = version, _Matrix(path, identity, width)
        while sum(matrix.rows.nbytes for _, matrix in _loaded.values()) > _KEPT_BYTES:
            del _loaded[next(iter(_loaded))]
        _loaded[path] = kept
        return kept[1] if len(kept[1].rows) else None
    return None
