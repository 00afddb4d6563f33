"""Rank each project's items with knowq's Python API. Reads and writes JSON."""

import json
import sys
from pathlib import Path

from knowq import Knowq

given = json.load(sys.stdin)
best = [
    [Path(item.path).stem for item in knowq.search(query, limit=5).items]
    for knowq, queries in zip(map(Knowq, given["folders"]), given["queries"], strict=True)
    for query in queries
]
json.dump(best, sys.stdout)
