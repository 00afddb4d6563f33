"""`run-metrics.json`: the pipeline's ledger, with one row for each run of a phase."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any

from knowq.research.formats import DATA_LIMIT, SCHEMA_VERSION, write_json
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json

Row = dict[str, Any]


def metrics_row(
    phase: str,
    started: datetime,
    ended: datetime,
    agent_count: int = 0,
    cost_usd: float = 0.0,
    max_agent_duration_ms: int = 0,
) -> Row:
    return {
        "phase": phase,
        "started_at": timestamp(started),
        "ended_at": timestamp(ended),
        "elapsed_s": round((ended - started).total_seconds(), 3),
        "agent_count": agent_count,
        "cost_estimate_usd": round(float(cost_usd), 4),
        "max_agent_duration_ms": max_agent_duration_ms,
        "recorded_at": timestamp(now()),
    }


def record_row(path: Path, row: Row, replacing: Collection[Row] = ()) -> None:
    """Append `row`. A corrupt ledger is restarted, as the other phases do."""
    try:
        ledger = read_json(path, DATA_LIMIT)
    except (FileNotFoundError, KnowqError):
        ledger = None
    if not isinstance(ledger, dict) or not isinstance(ledger.get("phases"), list):
        ledger = {"schema_version": SCHEMA_VERSION, "phases": []}
    ledger["phases"] = [*(old for old in ledger["phases"] if old not in replacing), row]
    write_json(path, ledger)
