"""A page as nested boxes of finished lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from knowq.curate.fetch.markup.furniture import Role

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})


@dataclass(slots=True)
class Line:
    text: str
    tag: str
    """That of the block that it stands in."""
    linked: int = 0
    """How many of its characters are those of links."""
    bullet: str = ""

    @property
    def is_link(self) -> bool:
        return self.linked > 0.75 * len(self.text) and not self.text.startswith(("http", "www."))

    @property
    def is_heading(self) -> bool:
        return self.tag in HEADINGS and len(self.text) < 150  # Some set whole paragraphs as one.

    @property
    def is_structured(self) -> bool:
        """In a list, a table or code, where lines are short by nature."""
        return bool(self.bullet) or self.tag in ("li", "tr", "pre", "dt", "dd", "caption")


@dataclass(slots=True)
class Box:
    tag: str
    classes: str = ""
    role: Role = ""
    parts: list["Box | Line"] = field(default_factory=list)

    def lines(self) -> Iterator[Line]:
        for part in self.parts:
            if isinstance(part, Line):
                yield part
            elif part.role != "hidden":
                yield from part.lines()
