"""`produce MODULE ITEMS DATABASE BATCH`: send the items in batches, and wait for the last."""

import json
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.peers.vault_write import redis

module, items, database, size = sys.argv[1:]
send = import_module(module).send
pairs = json.loads(Path(items).read_bytes())
starts = range(0, len(pairs), int(size))
for start in starts:
    send(database, pairs[start : start + int(size)])
for _ in starts:
    while not redis.blpop([database], 1):
        pass
