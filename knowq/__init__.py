"""A task queue for the knowledge chores around coding agents. Start with `Knowq`."""

from importlib import import_module

TYPE_CHECKING = False  # Every hook imports this package, and `typing` is slow to load.
if TYPE_CHECKING:
    from knowq.api import Knowq
    from knowq.system.errors import JobFailed, KnowqError, StillRunning, UsageError

__version__ = "0.3.0"
__all__ = ["JobFailed", "Knowq", "KnowqError", "StillRunning", "UsageError", "__version__"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "knowq.api" if name == "Knowq" else "knowq.system.errors"
    return getattr(import_module(module), name)
