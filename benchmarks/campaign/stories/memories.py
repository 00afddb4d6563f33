"""An agent's memory changes while a person harvests it, and accepts or dismisses each proposal."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.campaign.checker import Problem
from benchmarks.campaign.stories.base import Story
from tests.support.git import Git
from tests.support.memory import Memory

_SUBJECTS, _ROUNDS = ("Ferries", "Taxes", "Clocks"), 2


class Memories(Story):
    def play(self) -> None:
        Git.init(self.knowq)
        self.system.ask(self.knowq, "init", *self.rng.choice([(), ("--shared",)]))
        memory = Memory(self.knowq)
        memory.remember("About Ann", "She is new here.", "user")
        self.meant: dict[str, str] = {}
        self.problems: list[Problem] = []
        for number in range(_ROUNDS):
            texts = {f"On {each}": f"{each} <{self.name}x{number}>" for each in _SUBJECTS}
            for title, text in texts.items():
                memory.remember(title, text)
            with self.overlapping() as start:
                start("harvest")
                start("harvest")
            entries = self._entries()
            self.problems += _compared(texts, entries)
            with self.overlapping() as start:
                for entry in entries:
                    answer = self.rng.choices(["accept", "dismiss"], [3, 1])[0]
                    self.meant |= {entry["title"]: entry["content"]} if answer == "accept" else {}
                    self.accepted["proposals"] += 1
                    start("review", answer, entry["id"])
        self.run("harvest")

    def check(self) -> Iterator[Problem]:
        listed = self.system.ask(self.knowq, "list")["items"]
        items = [self.system.ask(self.knowq, "show", each["id"]) for each in listed]
        yield from (*self.problems, *_compared(self.meant, items))
        yield from (Problem("stranded", f"{each} still waits") for each in self._entries())

    def _entries(self) -> list[dict]:
        return self.system.ask(self.knowq, "review", "list")["entries"]


def _compared(meant: dict[str, str], found: list[dict]) -> Iterator[Problem]:
    times = Counter(each["title"] for each in found)
    yield from (Problem("lost", title) for title in meant if not times[title])
    yield from (Problem("doubled", title) for title, count in times.items() if count > 1)
    yield from (Problem("altered", str(e)) for e in found if meant.get(e["title"]) != e["content"])
