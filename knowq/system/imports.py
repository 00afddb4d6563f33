"""Load a library without an extra that it takes whenever that happens to be installed."""

import sys
from importlib import import_module


def import_without(library: str, extra: str) -> None:
    """Only that library sees the extra as missing, and only if neither was loaded before."""
    if extra in sys.modules:
        return
    sys.modules[extra] = None  # type: ignore[assignment]
    try:
        import_module(library)
    finally:
        del sys.modules[extra]
