"""`save`, `amend`, `update`, `flush`, `pending` and `resolve`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from knowq.aging.intake import missing_files
from knowq.api.base import Base, as_tuple, operation
from knowq.capture.messages import FlushResult, Pending, ResolveResult, SaveResult, Similar
from knowq.system.errors import KnowqError, adding_to_errors

if TYPE_CHECKING:
    from knowq.capture.mutation import Mutation

_SIMILAR_SECONDS = 0.3


class Capturing(Base):
    _source = "knowq-save"

    @operation
    def save(
        self,
        title: str,
        body: str,
        *,
        vault: str | None = None,
        category: str | None = None,
        key: str | None = None,
        files: str | Iterable[str] = (),
        supersedes: str | Iterable[str] = (),
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> SaveResult:
        """Queue a new item, then flush. Repeating the same save changes nothing."""
        from knowq.aging.heads import note_written
        from knowq.aging.intake import older_records, still_superseded
        from knowq.capture.intake import queue_create
        from knowq.capture.references import References

        older = older_records(self._project, [*map(self._record_id, as_tuple(supersedes))])
        paths = self._from_root(files)
        queued = queue_create(
            self._project,
            title,
            body,
            vault=vault,
            category=category,
            key=key,
            source=self._source,
            references=References(tuple(sorted(set(paths))), tuple(older.ids)),
            allow_secret=allow_secret,
        )
        saved = self._flush_queued(queued, no_wait, timeout)
        if not saved.ended:
            return saved
        warnings = list(saved.warnings)
        for own in (each for each in saved.applied if each.key == saved.key and each.id):
            if own.effect == "created":
                note_written(self._project, own.id or "")
                warnings += [*older.warnings(own.id), *missing_files(self.root, paths)]
            else:
                warnings += still_superseded(self._project, own.id or "")
        similar = self._similar(title, body, saved.own_id)
        return saved.model_copy(update={"similar": similar, "warnings": warnings})

    @operation
    def amend(
        self,
        id: str,
        body: str,
        *,
        vault: str | None = None,
        category: str | None = None,
        key: str | None = None,
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> SaveResult:
        """Queue a correction or an addition to an item, then flush."""
        from knowq.aging.intake import item_to_change
        from knowq.capture.intake import queue_change

        queued = queue_change(
            self._project,
            "amend",
            item_to_change(self._project, id),
            body,
            vault=vault,
            category=category,
            key=key,
            allow_secret=allow_secret,
        )
        return self._flush_queued(queued, no_wait, timeout)

    @operation
    def update(
        self,
        id: str,
        body: str,
        *,
        title: str | None = None,
        vault: str | None = None,
        category: str | None = None,
        key: str | None = None,
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> SaveResult:
        """Queue a replacement of an item's whole text, then flush."""
        from knowq.aging.intake import item_to_change
        from knowq.capture.intake import queue_change

        queued = queue_change(
            self._project,
            "update",
            item_to_change(self._project, id),
            body,
            title=title,
            vault=vault,
            category=category,
            key=key,
            allow_secret=allow_secret,
        )
        return self._flush_queued(queued, no_wait, timeout)

    @operation
    def flush(
        self, *, dry_run: bool = False, no_wait: bool = False, timeout: float | None = None
    ) -> FlushResult:
        """Drain `knowz-pending.md` into the vaults."""
        if dry_run:
            from knowq.capture import survey

            return survey.dry_run(self._project, self._settings())
        from knowq.capture.intake import flush_request

        return self._run(flush_request(self._project), FlushResult, no_wait, timeout)

    @operation
    def pending(self) -> Pending:
        """The waiting blocks, and why they wait."""
        from knowq.capture import survey

        return survey.pending(self._project)

    @operation
    def resolve(
        self,
        keys: str | Iterable[str],
        *,
        vault: str | None = None,
        update: str | None = None,
        title: str | None = None,
        rekey: bool = False,
        send: bool = False,
        done: bool = False,
        supersede: bool = False,
        reason: str = "",
        discard: bool = False,
        confirm: Callable[[list[str]], bool] | None = None,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> ResolveResult:
        """Settle held blocks in one of these ways. Those that can then be sent are flushed.

        Before `discard` deletes blocks, `confirm` is asked with their places and titles.
        """
        from knowq.aging.intake import item_to_change
        from knowq.capture import decisions, resolving
        from knowq.capture.intake import flush_request

        decision = decisions.chosen(
            self._project,
            vault=vault,
            update=update and item_to_change(self._project, update),
            title=title,
            rekey=rekey,
            send=send,
            done=done,
            supersede=supersede,
            reason=reason,
            discard=discard,
        )
        names = as_tuple(keys)
        selections = resolving.select(self._project, list(names))
        places = [each.group.describe(*place) for each in selections for place in each.places]
        if discard and confirm and not confirm(places):
            raise KnowqError("Nothing was discarded.")
        blocks, removed = resolving.settle(self._project, selections, decision)
        for place in removed:
            self._observer.notice(f"Removed {place}")
        if any(name.startswith(("line:", "legacy:")) for name in names):
            self._observer.notice("Later blocks have new line numbers; `knowq pending` lists them.")
        if supersede or discard:
            return (
                ResolveResult(superseded=blocks) if supersede else ResolveResult(discarded=blocks)
            )
        return self._run(flush_request(self._project), ResolveResult, no_wait, timeout)

    def _similar(self, title: str, body: str, own_id: str | None) -> list[Similar]:
        """A save waits neither for the model to load nor for a large vault to be indexed."""
        from knowq.aging.knowledge import Knowledge
        from knowq.vaults.library import Library

        with (
            suppress(KnowqError, OSError),
            Knowledge(
                Library(self._project), patience=_SIMILAR_SECONDS, may_load_model=False, skims=True
            ) as recall,
        ):
            found = recall.similar(title, body, own_id)
            return [Similar(id=each.id, title=each.title, vault=each.vault) for each in found]
        return []

    def _flush_queued(self, queued: "Mutation", no_wait: bool, timeout: float | None) -> SaveResult:
        from knowq.capture.intake import flush_request

        safe = f"Your text is safe on disk, in {self._project.queue_file}; `knowq flush` sends it."
        with adding_to_errors(safe, key=queued.key):
            request = flush_request(self._project, saved_to=queued.target)
            result = self._run(request, SaveResult, no_wait, timeout)
            if result.ended and not result.mentions(queued.key):  # A racing flush drained it.
                from knowq.api.receipts import with_own_outcome

                result = with_own_outcome(queued, result, self._client())
        return result.model_copy(update={"key": queued.key})
