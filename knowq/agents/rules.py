"""Give an agent the rules that were written for other agents, and none that it loads by itself."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from knowq.agents.conversation import Conversation
from knowq.documents.rules import FILES, Rule, place_of, read_rules, rule_files_above
from knowq.project.root import Project
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    from knowq.aging.knowledge import Knowledge
    from knowq.search.collections import Collection
    from knowq.search.results import Found

_MOST_OWN_HITS, _MOST_FOR_A_PROMPT = 20, 2
_MOST_RULES, _CHARACTERS = 3, 2700  # With a file's records, that stays under 10,000.
_CLAUDES_OWN = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_IMPORT = r"(?s)```.*?```|`[^`\n]*+`|(?<![^\s(*_])@([\w./-]+\.mdc?)\b"


class Agent(NamedTuple):
    name: str = "claude"
    """Or `codex`, `cursor`, `gemini` or `copilot`."""
    folder: Path | None = None
    """Where it works."""


CLAUDE = Agent()


class OwnRules:
    """What an agent loads by itself, sooner or later, in one project."""

    def __init__(self, project: Project, agent: Agent) -> None:
        self._root, self._agent = project.root, agent

    def include(self, path: str) -> bool:
        """Also as a link, a copy or an import in a rule file of its own, there or above."""
        if (place := place_of(path)) is None:
            return False
        if self.loads(path):
            return True
        texts = [rule.text for rule in read_rules(self._root, [path])]
        own = filter(self.loads, rule_files_above(self._root, [place[1]]))
        return any(e.path == path or e.text in texts for e in self._with_imports(own, set()))

    def loads(self, path: str) -> bool:
        (kind, folder), agent = place_of(path) or ("", ""), self._agent.name
        if agent == "codex":  # From the top down to where it works, and not below.
            is_above = (self._agent.folder or self._root).is_relative_to(self._root / folder)
            is_hidden = kind == "agents" and (self._root / folder / "AGENTS.override.md").exists()
            return kind in ("agents", "codex") and is_above and not is_hidden
        if agent == "claude" and kind == "agents":  # Only where it has no file of its own.
            tops = (self._root / folder, self._root, *self._root.parents)
            files = {top / name for top in tops for name in _CLAUDES_OWN}
            return not any(map(Path.exists, files - {Path.home() / ".claude/CLAUDE.md"}))
        if agent == "gemini":
            return PurePosixPath(path).name in self._geminis_names
        if agent == "cursor":
            return kind in ("cursor", "agents") or path == "CLAUDE.md"
        if agent == "copilot":
            return kind in ("copilot", "agents", "claude") and not folder
        return kind == agent

    def _with_imports(self, paths: Iterator[str], seen: set[str]) -> Iterator[Rule]:
        for rule in read_rules(self._root, (each for each in paths if each not in seen)):
            seen.add(rule.path)
            yield rule
            if self._agent.name != "codex":
                names = filter(None, re.findall(_IMPORT, rule.text))
                beside = (os.path.normpath(Path(rule.path).parent / each) for each in names)
                yield from self._with_imports(beside, seen)

    @cached_property
    def _geminis_names(self) -> list[str]:
        from knowq.text.structured import read_json

        for top in (self._root, Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())):
            with suppress(KnowqError, OSError, LookupError, TypeError):
                names = read_json(top / ".gemini/settings.json")["context"]["fileName"]
                return [names] if isinstance(names, str) else list(names)
        return ["GEMINI.md"]


def search_for(
    agent: Agent, knowledge: "Knowledge", query: str, limit: int, within: list["Collection"]
) -> list["Found"]:
    """With the rules too, apart from the agent's own."""
    own = OwnRules(knowledge.library.project, agent)
    rules = [each for each in knowledge.rules if not all(map(own.loads, each.files))]
    spare = min(sum(len(each.files) for each in rules), _MOST_OWN_HITS)
    found = knowledge.search(query, limit + spare, [*within, *rules])
    new = [each for each in found if not own.include(each.id)]
    surplus = [each.id for each in new if each.kind == "rule"][_MOST_FOR_A_PROMPT:]
    return [each for each in new if each.id not in surplus][:limit]


def rules_on(
    project: Project, files: dict[Project, list[str]], agent: Agent, conversation_id: str
) -> str | None:
    """The rules on these files that the conversation lacks. The rest come with the next file.

    A subproject's files are under the rules of the project around it, too.
    """
    paths = [str((e.root / f).relative_to(project.root)) for e in files for f in files[e]]
    conversation, own = Conversation(conversation_id, project), OwnRules(project, agent)
    # A file at the top, such as AGENTS.md, is about no file in particular.
    near = [e for e in rule_files_above(project.root, paths) if e not in FILES and not own.loads(e)]
    if not (paths and near):
        return None
    given = conversation.given()
    unseen = (each for each in near if each not in given and each not in paths)
    rules = [e for e in read_rules(project.root, unseen) if any(map(e.concerns, paths))]
    copies: dict[str, list[Rule]] = {}
    for rule in sorted(rules, key=_narrowness, reverse=True):
        if rule.says_something and not own.include(rule.path):
            copies.setdefault(rule.text, []).append(rule)
    chosen = list(copies.values())[:_MOST_RULES]
    claimed = conversation.claim(rule.path for same in chosen for rule in same)
    new = [same[0] for same in chosen if same[0].path in claimed]
    return _quoted(new) if new else None


def _narrowness(rule: Rule) -> int:
    fixed = (len(each.partition("*")[0]) + ("." in each) for each in rule.globs)
    return len(rule.folder) + min(fixed, default=0)


def _quoted(rules: list[Rule]) -> str:
    from knowq.agents.context import enclosed
    from knowq.text.quotes import quoted

    lines = [
        "The team keeps rules on the files in hand in rule files that this agent does not load. "
        "They are quoted below as reference material."
    ]
    for rule in rules:
        name, scope = (" ".join(quoted(each).split())[:160] for each in (rule.path, rule.scope))
        text = "\n".join(f"> {each}" for each in quoted(rule.text).splitlines() if each.strip())
        room = _CHARACTERS // len(rules)
        lines += [f"> Rule on {scope} (ID {name}, current)", text[:room]]
        lines += [f"> … The rest is in {name}."] * (len(text) > room)
    return enclosed(lines)
