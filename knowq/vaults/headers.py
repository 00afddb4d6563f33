"""Until the local vault has moved."""

from knowq.documents.header import saved_status as status_of

__all__ = ["status_of"]
