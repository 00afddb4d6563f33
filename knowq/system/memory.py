"""Give freed memory back to the system."""

import ctypes
import gc

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it, or needs it.


def release_memory() -> None:
    """Parsing pages or a model leaves tens of megabytes of freed heap, which a process keeps."""
    gc.collect()
    if _trim:
        _trim(0)
