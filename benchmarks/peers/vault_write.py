"""The write that every peer's task makes: knowq's own, with the same durability."""

import threading
from pathlib import Path

from knowq.vaults.base import Receipt
from knowq.vaults.local import LocalVault

_open = threading.local()


def write(database: str, title: str, body: str) -> None:
    vaults = _open.__dict__
    if database not in vaults:
        vaults[database] = LocalVault(Path(database))
    with vaults[database].transaction():
        item_id = vaults[database].create(title, body, "", "peer", "2026-01-01T00:00:00Z")
        vaults[database].add_receipt(title, Receipt("", "", item_id))
