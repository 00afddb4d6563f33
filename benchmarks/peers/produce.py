"""`produce MODULE ITEMS DATABASE`: send one task for each item, and wait for the last write."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

from knowq.vaults.local import LocalVault

module, items, database = sys.argv[1:]
send = import_module(module).send
pairs = json.loads(Path(items).read_bytes())
vault = LocalVault(Path(database))
for title, body in pairs:
    send(database, title, body)
# Asking for the last item is cheap, and keeps this reader out of the writers' way.
while not vault.titled(pairs[-1][0]) or sum(1 for _ in vault.listings(None)) < len(pairs):
    time.sleep(0.1)
