"""One index of commit messages for all branches and worktrees, seen from this checkout's HEAD."""

import hashlib
import json
import math
import re
import sqlite3
import time
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from knowq.git import commits
from knowq.git.commits import Message
from knowq.git.repository import GitError, NoRepository, commit_named
from knowq.project.root import Project
from knowq.search.collections import index_folder
from knowq.search.documents import Claims, Document
from knowq.search.index import Index
from knowq.search.writer import Writer, entry_of
from knowq.system.database import transaction
from knowq.system.files import LockTimeout
from knowq.text.credentials import mask_credentials
from knowq.text.decoding import counted

KEY = "commits"

_COMMITS_A_TURN = 500
_KEPT_HEADS = 16
_HEAD = "SELECT last, lacks FROM heads WHERE id = ?"
_IN_HEAD = "number NOT IN (SELECT value FROM json_each(?1))"

REQUEST_LABEL = "Pull request: "

_LONGEST_MESSAGE, _LONGEST_TITLE = 20_000, 200
# The subjects that GitHub, GitLab and Bitbucket give a merge. Its title is the next line.
_UNTITLED = re.compile(
    r"Merge pull request #\d+ (?:from|in) \S.*|Merge branch '.+' into '.+'"
    r"|Merged in \S+ \(pull request #\d+\)"
)
# Those of Gitea, Azure and Bitbucket's server hold it.
_TITLED = re.compile(
    r"Merge pull request '(.+)' \(#\d+\) from .+|(?:Merged PR |Pull request #)\d+: (.+)"
)
# A squashed commit has these all through its text.
_ADDED_BY_TOOLS = re.compile(
    r"^[ \t*]*+(?:[a-z][a-z-]{1,30}-(?:by|id):.*|\(cherry picked from commit \w+\)"
    r"|See merge request \S+|-{3,}|(?:# )?Conflicts:(?:\n+#?\t.*)*)[ \t]*+$\n?",
    re.IGNORECASE | re.MULTILINE,
)
# A name, an address or a reference. "Reason: it was too slow" is no trailer.
_TRAILER = re.compile(
    r"[A-Za-z][\w-]{0,40}: ++(?:.{0,100}<\S+@\S+>|[^\s,]++(?:, ?[^\s,]++)*+|[0-9a-f]{7,} \(.*) *"
    r"|(?!BREAKING)[A-Za-z]++(?:-[A-Za-z]++)++:(?: ++\S++){1,4} *"
)
_REVERTS = re.compile(r"This reverts commit\s+([0-9a-f]{7,64})\b")
_REVERT_TITLE = re.compile(r'Revert "(.+)"(?: \(#\d+\))?')


class Arrival(NamedTuple):
    """0 stands for none."""

    merge: int
    request: int
    """The nearest merge above it that is a pull request's."""


def _arrivals(
    head: int, parents: Mapping[int, Sequence[int]], requests: Set[int]
) -> dict[int, Arrival]:
    """For each commit that `head` holds. A merge brought what its first parent lacks."""
    found: dict[int, Arrival] = {}
    waiting = [(head, Arrival(0, 0))]
    while waiting:
        commit, arrival = waiting.pop()
        # Down one branch to its fork. Its oldest merge is then on top, and so is taken first.
        while commit and commit not in found:
            found[commit] = arrival
            first, *others = parents[commit] or [0]
            for other in others:
                request = commit if commit in requests else arrival.request
                waiting.append((other, Arrival(commit, request)))
            commit = first
    return found


def path_of(project: Project) -> Path:
    return index_folder(project) / f"{KEY}.db"


class CommitIndex(Index):
    """It is empty without git, without a commit, or if the user does not want it."""

    def __init__(self, project: Project, is_wanted: bool) -> None:
        super().__init__(path_of(project))
        self._root, self._checkout = project.root, project.checkout
        self.head, self.problem = "", ""
        try:
            if self._checkout and is_wanted:
                self.head = commit_named(project.root, "HEAD") or ""
        except NoRepository:
            pass
        except GitError as error:
            self.problem = error.cause

    def update(self, patience: float = math.inf) -> None:
        return super().update(patience) if self.head else self._stay_empty()

    def update_graph(self) -> None:
        """Learn which commits there are, but read none."""
        try:
            self.mended(self._take_in_graph) if self.head else self._stay_empty()
        except GitError as error:
            self.problem = error.cause

    def count(self) -> int:
        """Of those that a search can find."""
        sql = "SELECT count(*) FROM documents WHERE number IN (SELECT value FROM json_each(?))"
        return int(self.totals()[0] - self.rows(sql, json.dumps(self.hidden()))[0][0])

    def hidden(self) -> list[int]:
        last, lacks = next(iter(self.rows(_HEAD, self.head)), (0, "[]"))
        later = self.rows("SELECT number FROM commits WHERE number > ?", last)
        return [*json.loads(lacks), *(row[0] for row in later)]

    def unread(self) -> list[int]:
        """The newest first."""
        sql = f"SELECT number FROM commits WHERE NOT is_read AND {_IN_HEAD} ORDER BY number DESC"
        return [row[0] for row in self.rows(sql, json.dumps(self.hidden()))]

    def latest(self, count: int) -> list[int]:
        """The newest first. A subfolder's few commits may lie far apart."""
        sql = f"""SELECT number FROM commits WHERE {_IN_HEAD}
            AND (NOT is_read OR number IN (SELECT number FROM documents))
            ORDER BY number DESC LIMIT ?2"""
        return [row[0] for row in self.rows(sql, json.dumps(self.hidden()), count)]

    def problems(self) -> list[str]:
        if self.problem:
            return [f"Some commits were not read: {self.problem}."]
        if self.is_current:
            return []
        count = len(self.unread())
        which = f"{counted(count, 'older commit')}" if count else "the latest commits"
        return [f"knowq has not read {which} yet. `knowq index` waits until it has."]

    def read(self, first: int, last: int) -> int:
        """Take in the unread messages with these numbers, and say how many they were."""
        sql = f"""SELECT id, number, instr(parents, ' ') FROM commits
            WHERE NOT is_read AND number BETWEEN ?2 AND ?3 AND {_IN_HEAD}"""
        rows = self.database.execute(sql, (json.dumps(self.hidden()), first, last)).fetchall()
        wanted = {commit: rest for commit, *rest in rows}
        of_folder = bool(self._checkout and self._checkout.top != self._root)
        entries, reverts = {}, []
        for document in self.from_git(list(wanted), of_folder=of_folder):
            number, is_merge = wanted[document.id]
            if document.text or not is_merge:
                entries[number] = entry_of(document, self.analyzer)
            title, targets = _reverted_title(document.title), document.claims.supersedes
            if not is_merge and (title or targets):
                reverts += [(number, target, title) for target in targets or [""]]
        with self._lock(), transaction(self.database):
            Writer(self.database, self.analyzer).put(entries)
            self.database.executemany("REPLACE INTO reverts VALUES (?, ?, ?)", reverts)
            sql = "UPDATE commits SET is_read = 1 WHERE number = ?"
            self.database.executemany(sql, [(row[1],) for row in rows])
        return len(entries)

    def from_git(self, ids: list[str], *, of_folder: bool = False) -> list[Document]:
        """Any commits, whether they have been read or not."""
        sql = """SELECT own.id, request.id FROM json_each(?) AS wanted
            CROSS JOIN commits AS own ON own.id = wanted.value
            JOIN commits AS request ON request.number = own.request
            WHERE NOT instr(own.parents, ' ')"""
        lenders = dict(self.rows(sql, json.dumps(ids)))
        requests = {each.id: each for each in commits.messages(self._root, [*{*lenders.values()}])}
        messages = commits.messages(self._root, ids, of_folder=of_folder)
        return [_document_of(each, requests.get(lenders.get(each.id, ""))) for each in messages]

    def latest_first(self, ids: list[str]) -> list[str]:
        """Those that HEAD holds, by descent, since a rebase gives many commits one time."""
        sql = f"""SELECT id FROM commits WHERE id IN (SELECT value FROM json_each(?2))
            AND {_IN_HEAD} ORDER BY number DESC"""
        return [row[0] for row in self.rows(sql, json.dumps(self.hidden()), json.dumps(ids))]

    def revert_of(self, commit: Document) -> Document | None:
        """The revert in HEAD that has undone it, or its merge, and has not been undone itself."""
        sql = """WITH RECURSIVE undone(id, merge) AS (
                SELECT id, merge FROM commits WHERE id = ?2 UNION
                SELECT up.id, up.merge FROM undone JOIN commits AS up ON number = undone.merge)
            SELECT number FROM reverts
            WHERE {0} AND number > (SELECT number FROM commits WHERE id = ?2) AND (
                target != '' AND EXISTS (SELECT 1 FROM undone WHERE instr(id, target) = 1)
                OR title IN (?3, ?4) AND (target = '' OR NOT EXISTS (
                    SELECT 1 FROM commits WHERE id >= target AND id < target || 'g' AND {0})))
            ORDER BY number DESC"""
        # GitHub's reverts name only a title, and after a rebase the hash that one names is gone.
        lent = commit.text.rpartition(REQUEST_LABEL)[2]
        given = (json.dumps(self.hidden()), commit.id, commit.title, lent)
        found = (self.document(row[0]) for row in self.rows(sql.format(_IN_HEAD), *given))
        return next((each for each in found if each and not self.revert_of(each)), None)

    def _catch_up(self) -> None:
        try:
            self._take_in_graph()
            unread = self.unread()
            while unread and time.monotonic() < self._deadline:
                turn, unread = unread[:_COMMITS_A_TURN], unread[_COMMITS_A_TURN:]
                self.read(turn[-1], turn[0])
            self.is_current = not unread
        except GitError as error:
            self.problem = error.cause
        except LockTimeout:
            if time.monotonic() < self._deadline:
                raise

    def _take_in_graph(self) -> None:
        """Git is asked only for the commits that no earlier head holds."""
        execute, head, edges = self.database.execute, self.head, f"edges {self._edges}"
        if self._cursor() not in ("", edges):
            raise sqlite3.DatabaseError("a shallow clone has changed its commits' parents")
        if execute(_HEAD, (head,)).fetchone():
            return
        known = [row[0] for row in execute("SELECT id FROM heads")]
        new = list(commits.graph(self._root, head, known))
        with self._lock(), transaction(self.database):
            numbers = dict(execute("SELECT id, number FROM commits"))
            rows = []
            for commit, parents, subject in (each for each in new if each.id not in numbers):
                numbers[commit] = len(numbers) + 1
                listed = " ".join(str(numbers[each]) for each in parents if each in numbers)
                rows.append(
                    (numbers[commit], commit, listed, " " in listed and _is_request(subject))
                )
            sql = "INSERT INTO commits (number, id, parents, is_request) VALUES (?, ?, ?, ?)"
            self.database.executemany(sql, rows)
            if head not in numbers:  # It is older than the limit, or its history was replaced.
                raise sqlite3.DatabaseError("an earlier head holds a commit that was not listed")
            held = self._note_arrivals(numbers[head])
            lacks = json.dumps([each for each in numbers.values() if each not in held])
            execute("REPLACE INTO heads VALUES (?, ?, ?)", (head, len(numbers), lacks))
            execute(f"DELETE FROM heads WHERE rowid <= last_insert_rowid() - {_KEPT_HEADS}")
            execute("UPDATE state SET cursor = ?", (edges,))

    def _note_arrivals(self, head: int) -> dict[int, Arrival]:
        """A commit that a pull request has now brought is read again, to get its title."""
        sql = "SELECT number, parents, is_request, merge, request FROM commits"
        rows = self.database.execute(sql).fetchall()
        parents = {row[0]: [*map(int, row[1].split())] for row in rows}
        held = _arrivals(head, parents, {row[0] for row in rows if row[2]})
        changed = (
            (new.merge, new.request or request, number)
            for number, _, _, merge, request in rows
            if (new := held.get(number)) and new.merge and new != (merge, request)
        )
        sql = """UPDATE commits SET merge = ?1, request = ?2, is_read = is_read AND request = ?2
            WHERE number = ?3"""
        self.database.executemany(sql, changed)
        return held

    @cached_property
    def _edges(self) -> str:
        """Stands for the commits at which a shallow clone is cut off."""
        with suppress(OSError):
            if self._checkout:
                return hashlib.sha256(
                    (self._checkout.common_dir / "shallow").read_bytes()
                ).hexdigest()
        return ""


def _is_request(subject: str) -> bool:
    """Whether a merge with this subject is that of a pull request."""
    return bool(_UNTITLED.fullmatch(subject) or _TITLED.fullmatch(subject))


def _document_of(message: Message, request: Message | None = None) -> Document:
    """`request` is the merge of the pull request that brought it, which lends its title."""
    title, text = _title_and_text(message.text)
    if request and (lent := _title_and_text(request.text)[0]) != title and not _is_request(lent):
        text = f"{text}\n\n{REQUEST_LABEL}{lent}".strip()
    reverted = _REVERTS.findall(text) if "This reverts" in text else []
    claims = Claims(supersedes=tuple(reverted), author=message.author)
    return Document(message.id, title, text, "", "", message.date, message.date, claims=claims)


def _reverted_title(title: str) -> str | None:
    found = _REVERT_TITLE.fullmatch(title)
    return found[1] if found else None


def _title_and_text(message: str) -> tuple[str, str]:
    text = mask_credentials(message[: 2 * _LONGEST_MESSAGE])[:_LONGEST_MESSAGE]
    title, _, text = text.replace("\r\n", "\n").strip().partition("\n")
    lines = _ADDED_BY_TOOLS.sub("", text).strip().split("\n")
    while lines and (not lines[-1].strip() or _TRAILER.fullmatch(lines[-1])):
        lines.pop()
    if lines and _UNTITLED.fullmatch(title):
        title = lines.pop(0)
    elif titled := _TITLED.fullmatch(title):
        title = titled[1] or titled[2]
    if len(title) > _LONGEST_TITLE:
        title, lines = f"{title[: _LONGEST_TITLE - 1]}…", [title, *lines]
    return title.strip(), "\n".join(lines).strip()
