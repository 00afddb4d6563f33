"""Deliver to a folder vault, where git may have moved any file since.

A file's own receipts say what it holds. The clone's say what was done, perhaps on another branch.
A batch is written under one lock, and synced in one go.
"""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from knowq.capture import preflight
from knowq.capture.delivery.base import OwnDelivery
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.git.contents import deleted_since
from knowq.system import clock
from knowq.text.dates import read_date
from knowq.text.decoding import MB
from knowq.vaults.absence import left_out
from knowq.vaults.base import Item, Receipt, RefusedVault, UnreadableItem
from knowq.vaults.folder.copies import copies_of
from knowq.vaults.folder.editor import ITEM_LIMIT, FolderEditor
from knowq.vaults.folder.ledger import ERASED_PATH, Use
from knowq.vaults.folder.parser import CONVERTED, ItemFile, Mark
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.renderer import key_digest, mark_of, stamp_digest
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import load_vaults

if TYPE_CHECKING:
    from knowq.jobs.steps import Step
    from knowq.jobs.store import JobStore


_ANEW = "Saving it anew writes it again."
_FORGOTTEN = f"Its item was forgotten, and a replayed block does not bring it back. {_ANEW}"
_PRIVATE = "A block had been applied to this clone's private items, so it was not published."


class FolderWriter:
    def __init__(
        self,
        vault: FolderEditor,
        former: LocalVault | None,
        mutations: Sequence[Mutation],
        job: str | None,
    ) -> None:
        self.vault, self._former, self._mutations, self._job = vault, former, mutations, job

    def remembered(self, key: str) -> list[Receipt]:
        return [use.receipt for use in self._uses(key)]

    def apply(self, mutation: Mutation) -> Done | Hold:
        try:
            if mutation.imported:
                return self._import(mutation)
            if known := self._check_receipts(mutation):
                return known
            if verdict := preflight.check(mutation, self.vault):
                return self._unwritten(mutation, verdict)
            return self._create(mutation) if not mutation.knowledge_id else self._change(mutation)
        except UnreadableItem as error:
            return Hold("ambiguous_target", "UNREADABLE_FILE", error.cause)

    # Has it been done?

    def _check_receipts(self, mutation: Mutation) -> Done | Hold | None:
        earlier = mutation.under_previous_key()
        if earlier and isinstance(known := self._check_files(earlier), Done):
            return known
        return self._check_files(mutation)

    def _check_files(self, mutation: Mutation) -> Done | Hold | None:
        carried = self._carried(mutation)
        receipts = [use.receipt for use in carried]
        known = preflight.check_receipts(mutation, receipts, self._job)
        if isinstance(known, Done):
            use = next(use for use in reversed(carried) if use.receipt.item_id == known.item_id)
            file = self.vault.read(use.path)
            is_anew = mutation.is_anew([*receipts, *self.remembered(mutation.key)])
            if is_anew and file and not file.problem:
                again = preflight.check_again(mutation, known, file.item)
                if not isinstance(again, Done):
                    return again
            self._note(mutation, known, use.path)
            return known._replace(remark=file.problem if file else "")
        return known or self._check_ledger(mutation)

    def _check_ledger(self, mutation: Mutation) -> Done | Hold | None:
        """No file here has the receipt."""
        uses = self._uses(mutation.key)
        known = preflight.check_receipts(mutation, [use.receipt for use in uses], None)
        if not isinstance(known, Done) or known.item_id is None:
            return known
        same = [use for use in uses if use.receipt.fingerprint == mutation.fingerprint]
        seen = {stamp for use in same for stamp in use.receipt.stamp.split("\n")}
        if not seen.issuperset(mutation.stamp.rpartition("\n\n")[2].split("\n")):
            return None  # Somebody asks for it anew, here.
        use = next((use for use in reversed(same) if use.path), same[-1])
        if isinstance(visible := preflight.check(mutation, self.vault), Done):
            return visible
        if not use.path and self.vault.with_id(known.item_id):
            return known  # It had needed no write.
        return self._gone(known.item_id, use.path)

    def _carried(self, mutation: Mutation) -> list[Use]:
        """The receipts that files have of its key, with digests undone where they fit it."""
        key = mutation.receipt_key
        digest = key_digest(key)
        if not (files := self.vault.with_key(digest)):
            return []
        jobs = {mark_of(key, use.receipt): use.receipt.job for use in self.vault.ledger.uses(key)}
        stamps = {stamp_digest(stamp): stamp for stamp in mutation.stamp.split("\n")}
        own = mutation.fingerprint

        def use_of(file: ItemFile, mark: Mark) -> Use:
            fingerprint = own if own.startswith(mark.change) else mark.change
            stamp = "\n".join(stamps.get(each, each) for each in mark.stamps)
            receipt = Receipt(fingerprint, stamp, file.item.id, jobs.get(mark, ""))
            return Use(key, receipt, file.path)

        # Of twins, the one that is shown comes last, and so is the one that is named.
        files.sort(key=lambda file: file.path, reverse=True)
        files.sort(key=lambda file: len(file.marks))
        return [use_of(file, mark) for file in files for mark in file.marks if mark.key == digest]

    def _uses(self, key: str) -> list[Use]:
        before = self._former.receipts(key) if self._former else []
        own = (use for use in self.vault.ledger.uses(key) if use.is_done)
        return [*(Use(key, receipt) for receipt in before), *own]

    def _gone(self, item_id: str, path: str) -> Done:
        if self._former and self._former.get(item_id):
            return Done("reconciled", None, _PRIVATE)
        if path == ERASED_PATH or (self._former and self._former.is_forgotten(item_id)):
            return Done("reconciled", None, _FORGOTTEN)
        if copies_of(self.vault.project, item_id):
            way_back = "`knowq restore` has a copy."
        else:
            way_back = f"`git log --all -- {shlex.quote(path or self.vault.folder.name)}` finds it."
        remark = (
            f"A replayed block was not applied again, though what it wrote to {path or item_id} is "
            f"gone from this checkout: deleted, or on another branch. {_ANEW} Or, {way_back}"
        )
        return Done("reconciled", None, remark)

    @cached_property
    def _deleted(self) -> set[str]:
        """A file can only have been deleted after its block was written."""
        stamps = (_first_stamp(each) for each in self._mutations if not each.knowledge_id)
        folder = self.vault.folder
        return deleted_since(folder.root, folder.name, min(map(_earliest, stamps)))

    # Doing it

    def _unwritten(self, mutation: Mutation, verdict: Done | Hold) -> Done | Hold:
        if isinstance(verdict, Done):
            self._note(mutation, verdict)
        elif verdict.reason == "missing_target":
            is_private = self._former and self._former.get(mutation.knowledge_id)
            hint = (
                "It is private: `knowq vaults` names its vault."
                if is_private
                else "It may be on another branch."
            )
            return verdict._replace(detail=f"{verdict.detail} {hint}")
        return verdict

    def _import(self, mutation: Mutation) -> Done | Hold:
        # An import that needed no write has left its receipt only in this clone.
        remembered = self._uses(mutation.receipt_key)
        uses = [*self._carried(mutation), *(use for use in remembered[-1:] if "/" not in use.path)]
        step = preflight.check_import(
            mutation, self.vault, [use.receipt for use in uses], self._job
        )
        if not isinstance(step, preflight.ImportWrite):
            is_own_work = isinstance(step, Done) and step.effect != "reconciled"
            if isinstance(step, Done):
                self._note(mutation, step, uses[-1].path if is_own_work else "")
            return step
        for use in remembered:
            if use.receipt[:2] == (mutation.fingerprint, mutation.stamp) and use.receipt.item_id:
                return self._gone(use.receipt.item_id, use.path)
        if step.item is None:
            return self._create(mutation, step.versions)
        return self._replace(
            mutation, step.item, preflight.reimported(step.item, mutation, _now(mutation))
        )

    def _create(self, mutation: Mutation, versions: Sequence[Item] = ()) -> Done | Hold:
        key, receipt = mutation.receipt_key, self._receipt(mutation)
        item = mutation.as_item(read_date(_first_stamp(mutation)))
        file = self.vault.new_file(item, mark_of(key, receipt))
        path = file.path
        if other := self.vault.read(path):
            raise UnreadableItem(other.problem or f"{path} is in the way: it holds something else.")
        is_asked_anew = mutation.imported or mutation.send_anyway
        if not is_asked_anew and path in self._deleted:  # By a teammate who had flushed it.
            self._note(mutation, Done("reconciled", file.item.id), path)
            return self._gone(file.item.id, path)
        self.vault.write(file, key, receipt, versions)
        return Done("created", file.item.id)

    def _change(self, mutation: Mutation) -> Done | Hold:
        item = self.vault.get(mutation.knowledge_id)
        assert item is not None
        if item.id == item.path and mutation.operation == "amend":
            # A document's last line end is no part of what it says.
            item = item._replace(content=item.content.removesuffix("\n"))
        return self._replace(mutation, item, preflight.changed(item, mutation, _now(mutation)))

    def _replace(self, mutation: Mutation, item: Item, new: Item) -> Done | Hold:
        file, *others = self.vault.with_id(mutation.knowledge_id or item.id)
        if others:
            paths = " and ".join(each.path for each in (file, *others[:4]))
            return Hold("ambiguous_target", "REPEATED_ID", f"{paths} have the same id.")
        if file.path.lower().endswith(CONVERTED):
            detail = f"{file.item.path} is not Markdown, so knowq cannot change it."
            return Hold("ambiguous_target", "READ_ONLY_DOCUMENT", detail)
        if len(new.content) * 4 > ITEM_LIMIT and len(new.content.encode()) > ITEM_LIMIT:
            detail = f"Item {item.id} would be over the limit of {ITEM_LIMIT // MB} MB."
            return Hold("malformed", "ITEM_TOO_LARGE", detail)
        is_amend = mutation.operation == "amend"
        file = file._replace(item=new._replace(id=file.item.id))
        self.vault.write(
            file, mutation.receipt_key, self._receipt(mutation), [] if is_amend else [item]
        )
        return Done("amended" if is_amend else "updated", item.id)

    def _receipt(self, mutation: Mutation) -> Receipt:
        return Receipt(mutation.fingerprint, mutation.stamp, None, self._job or "")

    def _note(self, mutation: Mutation, done: Done, path: str = "") -> None:
        job = "" if done.effect == "reconciled" else self._job or ""
        receipt = Receipt(mutation.fingerprint, mutation.stamp, done.item_id, job)
        self.vault.note(Use(mutation.receipt_key, receipt, path))


class FolderDelivery(OwnDelivery):
    batch_size = 500  # Each lists the whole folder, and holds the lock for under a second.

    def foresee(self, mutations: Sequence[Mutation]) -> list[Done | Hold | None]:
        if refusal := self._refusal() or self._left_out():
            return [refusal] * len(mutations)
        with self._writer(None, mutations) as writer:
            return list(preflight.in_order(mutations, writer.apply))  # Nothing commits it.

    def receipts(
        self, mutations: Sequence[Mutation], step: "Step | None", store: "JobStore | None" = None
    ) -> list[Sequence[Receipt]]:
        if self._refusal():
            return [()] * len(mutations)
        with self._writer(step) as writer:
            return [writer.remembered(each.key) for each in mutations]

    def obstacle(self, step: "Step") -> Hold | None:
        return self._refusal() or self._left_out()

    def mark_done(self, step: "Step", mutation: Mutation) -> None:
        if not self._refusal():
            with self._writer(step) as writer, writer.vault.editing():
                receipt = Receipt(mutation.fingerprint, mutation.stamp, None)
                writer.vault.note(Use(mutation.receipt_key, receipt))

    def write(self, step: "Step", mutations: Sequence[Mutation]) -> list[Done | Hold]:
        with self._writer(step, mutations) as writer, writer.vault.editing(step.check_lease):
            return preflight.in_order(mutations, writer.apply)

    def _refusal(self) -> Hold | None:
        try:
            Folder.of(self.project, self.vault_id)
        except RefusedVault as error:
            return Hold("ambiguous_target", "REFUSED_VAULT", error.cause)
        return None

    def _left_out(self) -> Hold | None:
        """The files that are not here may have this title, or this very change."""
        folder = Folder.of(self.project, self.vault_id).name
        error = left_out(self.project, folder, "The vault")
        return Hold("ambiguous_target", "NOT_CHECKED_OUT", str(error)) if error else None

    @contextmanager
    def _writer(
        self, step: "Step | None", mutations: Sequence[Mutation] = ()
    ) -> Iterator[FolderWriter]:
        with (
            closing(FolderEditor(self.project, self.vault_id, may_cache=bool(step))) as vault,
            self._former(step) as former,
        ):
            if step:
                step.confine(vault.folder.path)
                step.confine(vault.ledger.folder)
            yield FolderWriter(vault, former, mutations, step.lease.job if step else None)

    @contextmanager
    def _former(self, step: "Step | None") -> Iterator[LocalVault | None]:
        """The local vault that it has replaced. What went there must not be published now."""
        table = load_vaults(self.project)
        ids = (table.former_id(each) for each in table.usable if each.id == self.vault_id)
        path = next((vault_path(self.project, each) for each in ids if each), None)
        if path is None or not (step.confine(path) if step else path).exists():
            yield None
            return
        with closing(LocalVault(path)) as vault:
            yield vault


def _first_stamp(mutation: Mutation) -> str:
    return mutation.stamp.partition("\n")[0]


def _now(mutation: Mutation) -> str:
    """The block's own time, so that two clones write the same bytes for it."""
    stamp = mutation.stamp.rpartition("\n\n")[2].partition("\n")[0]
    return read_date(stamp) or clock.timestamp(clock.now())[:10]


def _earliest(stamp: str) -> str:
    """The first moment that a timestamp in an unknown zone may mean."""
    moment = read_date(stamp)
    if moment < "1971":
        return "1971-01-01"
    if stamp.endswith("Z"):
        return moment
    return str((datetime.fromisoformat(moment) - timedelta(days=2)).date())
