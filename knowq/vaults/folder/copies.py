"""The copies of the files that knowq has written to a folder vault."""

from knowq.project.copies import Accepted, Copies, Copy, Format
from knowq.project.root import Project
from knowq.vaults.folder.parser import parse_file, read_marks


class _Items(Format):
    def read(self, name: str, text: str) -> list[Accepted]:
        item = parse_file(name, text.encode(errors="replace")).item
        return [Accepted(item.id, "item", item.title, text, frozenset(self.marks_in(text)))]

    def marks_in(self, text: str) -> set[str]:
        """Without their timestamps: a change that was saved anew is the same change."""
        return {f"{mark.key}-{mark.change}" for mark in read_marks(text)}


ITEMS = _Items()


def copies_of(project: Project, item_id: str) -> list[Copy]:
    """In any checkout."""
    named = (copy for copy in Copies(project).all() if item_id in copy.name + copy.text)
    return [copy for copy in named if parse_file(copy.name, copy.data).item.id == item_id]
