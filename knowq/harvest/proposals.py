"""The proposals, and what a person has said of each. They never leave the state folder."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from knowq.harvest.memory import Memory
from knowq.project.root import Project
from knowq.system.database import Database

FILE = "proposals.db"

_MEMORY = "origin, title, content, category, credential"
_MIGRATIONS = [
    (
        f"CREATE TABLE inbox (id PRIMARY KEY, {_MEMORY})",
        f"CREATE TABLE proposals (id PRIMARY KEY, {_MEMORY}, run, state, item)",
    )
]
_WAITING = f"""
    SELECT new.id, new.run, coalesce(old.item, ''), coalesce(old.title, ''),
        {", ".join(f"new.{name}" for name in Memory._fields)}
    FROM proposals AS new
    LEFT JOIN proposals AS old ON old.origin = new.origin AND old.state = 'accepted'
    WHERE new.state = 'waiting' GROUP BY new.id ORDER BY new.rowid
"""


class Proposal(NamedTuple):
    id: str
    run: str
    item: str
    """The one that an earlier text of its memory became."""
    item_title: str
    """Names that item instead, if its block was still in the queue when it was accepted."""
    memory: Memory


class Proposals(Database):
    """Of a settled proposal it keeps the id, which is a digest of its text, and not the text."""

    def __init__(self, project: Project) -> None:
        super().__init__(project.ensure_state_dir() / FILE, _MIGRATIONS)

    def hand_over(self, memories: Iterable[Memory], *, withdrawn: Iterable[str]) -> None:
        with self.transaction():
            self.execute("DELETE FROM inbox")
            for each in memories:
                self.execute("REPLACE INTO inbox VALUES (?, ?, ?, ?, ?, ?)", (each.id, *each))
            for origin in withdrawn:
                self.execute(
                    "DELETE FROM proposals WHERE origin = ? AND state = 'waiting'", [origin]
                )

    def propose(self, run: str) -> None:
        """A changed memory takes the place of its waiting text, and a renamed one is not new."""
        with self.transaction():
            self.execute(
                """DELETE FROM proposals WHERE state = 'waiting'
                AND origin IN (SELECT origin FROM inbox) AND id NOT IN (SELECT id FROM inbox)"""
            )
            self.execute(
                """INSERT INTO proposals SELECT *, ?, 'waiting', '' FROM inbox ORDER BY rowid
                ON CONFLICT (id) DO UPDATE SET origin = excluded.origin""",
                [run],
            )
            self.execute("DELETE FROM inbox")

    def waiting(self) -> list[Proposal]:
        return [Proposal._make([*row[:4], Memory(*row[4:])]) for row in self.rows(_WAITING)]

    def settled(self) -> dict[str, str]:
        """`accepted` or `dismissed`, by id."""
        return dict(self.rows("SELECT id, state FROM proposals WHERE state != 'waiting'"))

    def accept(self, proposal: Proposal, item: str | None, title: str) -> None:
        """Its memory's earlier text is forgotten, so that to go back to it is a change too."""
        with self.transaction():
            earlier = "DELETE FROM proposals WHERE origin = ? AND state = 'accepted'"
            self.execute(earlier, [proposal.memory.origin])
            self._settle(proposal, "accepted", item or "", "" if item else title)

    def dismiss(self, proposal: Proposal) -> None:
        with self.transaction():
            self._settle(proposal, "dismissed")

    def _settle(self, proposal: Proposal, state: str, item: str = "", title: str = "") -> None:
        row = (proposal.id, proposal.memory.origin, title, proposal.run, state, item)
        self.execute("REPLACE INTO proposals VALUES (?, ?, ?, '', '', '', ?, ?, ?)", row)


def read_proposals(project: Project) -> tuple[list[Proposal], dict[str, str]]:
    """The waiting and the settled ones. To look creates nothing."""
    if not (project.state_dir / FILE).exists():
        return [], {}
    with closing(Proposals(project)) as proposals:
        return proposals.waiting(), proposals.settled()
