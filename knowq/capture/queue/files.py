"""A project's two queue files: read them, migrate old blocks, and remove confirmed ones."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from knowq.capture.messages import LEGACY_QUEUE, ROOT_QUEUE
from knowq.capture.mutation import Mutation, is_superseded, read_mutation, written_key
from knowq.capture.queue.blocks import Block, Flaw, ParsedQueue, parse_queue
from knowq.capture.queue.editing import replace_blocks, with_current_labels, with_key
from knowq.capture.queue.status import queue_outboxes
from knowq.capture.triage import Triage, group_blocks, hold_secrets
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.system import faults
from knowq.system.errors import KnowqError
from knowq.text.decoding import TextFile, first_unreadable, to_lf
from knowq.text.markdown import is_rule

_HEADER = "# Knowz Pending Captures\n\nWhat waits here has not reached a vault yet.\n\n---\n"
_MOVED_NOTICE = (
    "# Legacy Pending-Capture Location\n\n"
    "This location is deprecated: queue captures in `knowz-pending.md` at the project's root.\n"
)
_STILL_WRITING = Flaw("UNFINISHED", "It has no closing `---` line, and may still be being written.")


@dataclass
class Reading:
    """Both files at one moment."""

    triage: Triage
    warnings: list[str]

    def old_blocks(self, file: str) -> Iterator[tuple[Block, Mutation]]:
        """The runnable blocks of `file` that are keyless or in the legacy location."""
        for group in self.triage.ready:
            for place, block in group.places:
                if place == file and (file == LEGACY_QUEUE or not written_key(block)):
                    assert group.mutation is not None
                    yield block, group.mutation

    @property
    def old_block_count(self) -> int:
        return sum(1 for file in (ROOT_QUEUE, LEGACY_QUEUE) for _ in self.old_blocks(file))


class Queue:
    def __init__(self, project: Project) -> None:
        self._root, self._legacy = queue_outboxes(project)
        self.files = {ROOT_QUEUE: self._root, LEGACY_QUEUE: self._legacy}

    def exists(self) -> bool:
        return self._root.path.exists() or self._legacy.path.exists()

    @contextmanager
    def lock(self) -> Iterator[None]:
        with ExitStack() as locks:
            locks.enter_context(self._root.lock())
            if self._legacy.path.exists():
                locks.enter_context(self._legacy.lock())
            yield

    def append(self, blocks: str) -> None:
        """Durably add rendered blocks. Needs the lock."""
        self._root.read_settled(_lacks_closing_rule)  # Do not land inside an agent's block.
        self._root.append(blocks, header=_HEADER)

    def read(self) -> Reading:
        parsed, warnings = {}, []
        for name, outbox in self.files.items():
            text = outbox.read_settled(_lacks_closing_rule).text
            parsed[name], quoted = _parse(text, is_growing=outbox.just_changed())
            _require_one_encoding(outbox, text, parsed[name])
            warnings += [
                f"{name}, line {line}: this looks like a block heading, but it is inside a code "
                "fence or a payload, so it is taken as text."
                for line in quoted[:20]
            ]
        triage = group_blocks(parsed)
        hold_secrets(triage)
        return Reading(triage, warnings)

    def migrate(self, reading: Reading) -> None:
        """Key the keyless blocks, and move the legacy ones to the root. Needs the lock.

        Each move is append, confirm, remove. A crash in between leaves a block in both files
        under one key, which is one retry group.
        """
        keyless = {mutation.identity for _, mutation in reading.old_blocks(ROOT_QUEUE)}
        if keyless:
            self._root.rewrite(lambda file: _with_keys(file, keyless))
            faults.reach("capture.keyed")
        if legacy := {mutation.identity for _, mutation in reading.old_blocks(LEGACY_QUEUE)}:
            self._copy_to_root(legacy - self._in_root(legacy))
            faults.reach("capture.copied")
            self._remove_from(self._legacy, self._in_root(legacy))
            faults.reach("capture.moved")

    def remove(self, identities: Collection[str]) -> None:
        """Take every block of these retry groups out of both files. Needs the lock."""
        if identities:
            for outbox in self.files.values():
                self._remove_from(outbox, identities)

    def edit(self, file: str, change: Callable[[TextFile], str]) -> bool:
        return self.files[file].rewrite(change)

    def _in_root(self, identities: Collection[str]) -> set[str]:
        return {mutation.identity for _, mutation in _matching(self._root.read().text, identities)}

    def _copy_to_root(self, identities: Collection[str]) -> None:
        text = self._legacy.read().text
        copies = {}
        for block, mutation in _matching(text, identities):
            keyed = with_key(to_lf(text[block.start : block.end]), block, mutation, "\n")
            copies[mutation.identity] = "\n" + with_current_labels(keyed).rstrip() + "\n"
        if copies:
            self.append("".join(copies.values()))

    def _remove_from(self, outbox: Outbox, identities: Collection[str]) -> None:
        def without_them(file: TextFile) -> str:
            text = replace_blocks(file.text, ((b, "") for b, _ in _matching(file.text, identities)))
            if outbox is self._legacy and text != file.text and _needs_notice(text):
                return _MOVED_NOTICE.replace("\n", file.newline) + (text and file.newline + text)
            return text

        outbox.rewrite(without_them)


def _parse(text: str, *, is_growing: bool) -> ParsedQueue:
    """A keyless block needs no closing rule, so a cut-off last one shows only by other signs."""
    parsed = parse_queue(text)
    if parsed.blocks and not (last := parsed.blocks[-1]).closed:
        opened = text[max(0, last.start - 20) : last.start].rstrip().endswith("---")
        if is_growing or (opened and not text.endswith(("\n", "\r"))):
            last.flaw = last.flaw or _STILL_WRITING
    return parsed


def _matching(text: str, identities: Collection[str]) -> Iterator[tuple[Block, Mutation]]:
    for block in parse_queue(text).blocks:
        mutation = read_mutation(block)
        if isinstance(mutation, Flaw) or is_superseded(block):
            continue
        if mutation.identity in identities:
            yield block, mutation


def _with_keys(file: TextFile, identities: Collection[str]) -> str:
    return replace_blocks(
        file.text,
        (
            (block, with_key(file.text[block.start : block.end], block, mutation, file.newline))
            for block, mutation in _matching(file.text, identities)
            if not written_key(block)
        ),
    )


def _lacks_closing_rule(text: str) -> bool:
    last_line = to_lf(text[-200:]).rstrip().rpartition("\n")[2]
    return "###" in text and not is_rule(last_line)


def _needs_notice(text: str) -> bool:
    return "knowz-pending.md" not in text and not parse_queue(text).blocks


def _require_one_encoding(outbox: Outbox, text: str, blocks: list[Block]) -> None:
    # UTF-16 added to a UTF-8 file hides its headings. Inside a block, that block reports it.
    header = text[: blocks[0].start] if blocks else text
    if "\0" in header:
        line = header.count("\n", 0, first_unreadable(header)) + 1
        raise KnowqError(
            f"{outbox.path}, line {line}: text in another encoding was added to the file.",
            "Convert it to UTF-8 and run the command again.",
        )
