"""A queue of several batches, in which changes to a few items are spread among the creates."""

from benchmarks.campaign.stories.queues import LocalQueue
from tests.capture.queue.careless import Case, Change
from tests.support.queue import FOLDER, LOCAL, block

_BLOCKS = {LOCAL: 1200, FOLDER: 550}


class BulkQueue(LocalQueue):
    is_ordinary = True

    def play(self) -> None:
        self.vault = self.rng.choice(list(_BLOCKS))
        self.before, self.case = self.seed(), Case()
        size = _BLOCKS[self.vault]
        pieces = ["".join(self._block() for _ in range(count)) for count in (size, 20, 20)]
        self.accepted["changes"] = len(self.case.changes)
        self.append_and_drain(self.root / "knowz-pending.md", pieces, "flush")

    def _block(self) -> str:
        operation = self.rng.choices(["create", "amend", "update"], [8, 1, 1])[0]
        item = None if operation == "create" else self.rng.choice(list(self.before))
        return add_change(self.case, self.name, operation, item)


def add_change(case: Case, story: str, operation: str, item: str | None) -> str:
    """Note a plain change as meant, and return its block."""
    name = f"{story}x{len(case.changes)}"
    title, text = f"Title {name}", f"Text <{name}>"
    case.changes.append(Change(f"<{name}>", operation, item, title, text, text))
    return block(title, text, operation=operation, item=item)
