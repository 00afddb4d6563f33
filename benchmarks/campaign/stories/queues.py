"""A careless agent fills a queue while flushes drain it."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

from benchmarks.campaign.checker import Histories, Problem, check_changes, check_search
from benchmarks.campaign.stories.base import Story
from knowq.project.root import Project
from knowq.vaults.folder.vault import FolderVault
from knowq.vaults.local import LocalVault, vault_path
from tests.capture.queue.careless import Case, write_queue
from tests.support.cli import Knowq
from tests.support.queue import FOLDER, LOCAL, block, enqueue, write_vaults

_SEEDS = ("one", "two")
_SEARCHES = 3
_MOST_RESOLVES = 30


class LocalQueue(Story):
    vault = LOCAL
    blocks = 40

    def play(self) -> None:
        self.before = self.seed()
        self.is_ordinary = self.rng.random() < 0.6
        self.case = write_queue(
            self.name,
            list(self.before),
            ordinary=self.is_ordinary,
            blocks=self.blocks if self.is_ordinary else None,
        )
        self.accepted["changes"] = len(self.case.changes)
        self.append_and_drain(self.root / "knowz-pending.md", self._pieces(), "flush")

    def seed(self) -> dict[str, str]:
        write_vaults(self.root, Team=self.vault)
        enqueue(self.root, *(block(title, title) for title in _SEEDS))
        self.run("flush")
        (self.root / "knowz-pending.md").write_text("")
        by_text = {texts[-1]: item for item, texts in self.histories().items()}
        return {by_text[text]: text for text in _SEEDS}

    def histories(self) -> Histories:
        return histories_in(Project(self.root), self.vault)

    def check(self) -> Iterator[Problem]:
        remaining = [] if self.is_ordinary else self.system.ask(self.knowq, "pending")["remaining"]
        held = {each["line"] for each in remaining if each["reason"] != "mcp_failure"}
        queue = (self.root / "knowz-pending.md").read_bytes().decode()
        self.accepted["held as malformed"] = sum(c.marker in queue for c in self.case.changes)
        yield from check_changes(self.case, self.before, self.histories(), queue, held)
        yield from self.check_search()

    def check_search(self) -> Iterator[Problem]:
        yield from searched(self, self.knowq, self.case, self.histories())

    def _pieces(self) -> Iterator[str]:
        text = self.case.text
        starts = [text.rfind("\n", 0, text.index(c.title)) + 1 for c in self.case.changes[1:]]
        cuts = sorted(self.rng.sample(starts, min(4, len(starts))))
        return (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))


class FolderQueue(LocalQueue):
    vault = FOLDER


class KnowzQueue(LocalQueue):
    blocks = 12

    def seed(self) -> dict[str, str]:
        write_vaults(self.root, Team=self.world.server.vault)
        return {self.world.server.add_item("Seed", text): text for text in _SEEDS}

    def histories(self) -> Histories:
        """From the server's own log, since it rewords an item that it amends."""
        histories = {item: [text] for item, text in self.before.items()}
        for operation, item, text in self.world.server.writes:
            if operation == "amend" and item in histories:
                histories[item][-1] += f"\n\n**Amended:**\n{text}"
            elif item in histories or f"<{self.name}x" in text:
                histories.setdefault(item, []).append(text)
        return histories

    def conclude(self) -> None:
        """Flush again, as the hold says. If the doubt stays, look into the vault and decide."""
        if self._in_doubt():
            self.run("flush")
        for _ in range(_MOST_RESOLVES):
            if not (held := self._in_doubt()):
                return
            [change] = (each for each in self.case.changes if each.title == held[0]["title"])
            has_landed = any(change.marker in text for _, _, text in self.world.server.writes)
            self.system.count("Knowz writes that a person had to look up")
            self.run("pending", "resolve", held[0]["key"], "--done" if has_landed else "--send")

    def check_search(self) -> Iterator[Problem]:
        yield from ()  # The server has its own.

    def _in_doubt(self) -> list[dict[str, str]]:
        remaining = self.system.ask(self.knowq, "pending")["remaining"]
        return [each for each in remaining if each["code"] == "OUTCOME_UNKNOWN"]


class IndexedQueue(LocalQueue):
    """Index jobs overlap the flushes and each other."""

    blocks = 15

    def play(self) -> None:
        self.vault = self.rng.choice([LOCAL, FOLDER])
        if self.rng.random() < 0.25:  # Loading the model costs more than the rest of the story.
            self.knowq = self.knowq.with_env(**self.world.with_model)
        super().play()

    def run(self, *arguments: object) -> None:
        super().run(*arguments)
        super().run("index", *(["--rebuild"] if self.rng.random() < 0.2 else []))


def histories_in(project: Project, vault_id: str) -> Histories:
    """Of a folder, every file counts, also one that knowq would hide as another's twin."""
    if vault_id == LOCAL:
        vault = LocalVault(vault_path(project, vault_id))
        items = list(vault.items())
    else:
        vault = FolderVault(project, vault_id, may_cache=False)
        paths = project.root.glob("knowledge/*.md")
        items = [vault.read(f"knowledge/{path.name}").item for path in paths]
    histories: dict[str, list[str]] = {}
    with closing(vault):
        for item in items:
            texts = [each.content for each in (item, *vault.earlier_versions(item))][::-1]
            replaced = [text for text, later in pairwise(texts) if not later.startswith(text)]
            histories.setdefault(item.id, []).extend([*replaced, item.content])
    return histories


def searched(story: Story, knowq: Knowq, case: Case, histories: Histories) -> Iterator[Problem]:
    """The last change and a few others must lead to the items that now hold them, and no more."""
    for change in [*case.changes[-1:], *story.rng.choices(case.changes, k=_SEARCHES - 1)]:
        word = change.marker.strip("<>")
        found = story.system.ask(knowq, "search", word, "--exact", "--kind", "item")["items"]
        meant = [item for item, texts in histories.items() if change.marker in texts[-1]]
        story.accepted["searches"] += 1
        yield from check_search(word, meant, [each["id"] for each in found])
