"""Until the judge has moved."""

from knowq.documents.markdown import prose_of, without_markup

__all__ = ["prose_of", "without_markup"]
