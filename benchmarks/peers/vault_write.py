"""The task that every peer runs: a batch in one transaction, each item checked against its key.

The write is knowq's own, with the same durability.
"""

import os
from contextlib import closing
from pathlib import Path

from redis import Redis

from knowq.vaults.base import Item, Receipt
from knowq.vaults.local import LocalVault

_STAMP = "2026-01-01T00:00:00Z"

redis = Redis.from_url(os.environ["PEER_REDIS"])


def write(database: str, items: list[tuple[str, str]]) -> None:
    with closing(LocalVault(Path(database))) as vault, vault.transaction():
        for title, body in items:
            if not vault.receipts(key := f"key:{title}"):
                item_id = vault.add(Item("", title, body, "", "peer", _STAMP, _STAMP))
                vault.add_receipt(key, Receipt("", "", item_id))
    redis.rpush(database, len(items))
