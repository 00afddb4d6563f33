"""Until the folder reader has moved."""

from knowq.documents.html import decode_page

__all__ = ["decode_page"]
