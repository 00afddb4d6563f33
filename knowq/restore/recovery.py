"""`knowq restore`: list what is missing, and put it back or let it go."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby

from knowq.capture.intake import append_blocks
from knowq.increments.buffer import outbox_of
from knowq.increments.folder import Draft, IncrementFolder
from knowq.increments.increment import INCREMENTS
from knowq.project.copies import Copy
from knowq.project.root import Project
from knowq.restore.erasure import erase_copies
from knowq.restore.formats import is_outbox
from knowq.restore.messages import Restored, Text
from knowq.restore.missing import Missing, by_id, find_missing
from knowq.system.errors import KnowqError, UsageError, explained
from knowq.system.files import locked
from knowq.text.credentials import find_credential, redact
from knowq.text.decoding import encodable
from knowq.vaults.folder.editor import FolderEditor
from knowq.vaults.folder.place import folders_of
from knowq.vaults.vault_file import FOLDER_PREFIX, load_vaults

_TITLE_CHARACTERS = 200


def restore(project: Project, ids: Sequence[str], *, everything: bool, discard: bool) -> Restored:
    if (ids and everything) or (discard and not (ids or everything)):
        raise UsageError("Name some ids, or give --all.", "`knowq restore` lists them.")
    if not (ids or everything):
        return Restored(missing=_listed(find_missing(project)))
    with locked(project.ensure_state_dir() / "restore.lock"):  # Two at once would double it.
        missing, warnings = find_missing(project), list[str]()
        chosen = missing if everything else _chosen(missing, ids)
        if discard:
            gone = {each.accepted.marks for each in chosen}
            erase_copies(project, {each.accepted.id for each in chosen}, lambda a: a.marks in gone)
            return Restored(missing=_listed(find_missing(project)), discarded=_listed(chosen))
        safe = [each for each in chosen if ids or not find_credential(each.accepted.text)]
        if len(safe) < len(chosen):
            warnings.append("What seems to hold a credential comes back only if you name its id.")
        done = list(_put_back(project, safe, warnings.append))
        return Restored(
            missing=_listed(find_missing(project)),
            restored=_listed(done),
            warnings=list(dict.fromkeys(warnings)),
            needs_attention=len(done) < len(chosen),
        )


def _chosen(missing: list[Missing], ids: Sequence[str]) -> list[Missing]:
    chosen = set[Missing]()
    for given in ids:
        if not (found := set(by_id(missing, given))):
            raise KnowqError(
                f"Nothing that is missing has the id {given}.", "`knowq restore` lists the ids."
            )
        chosen |= found
    return [each for each in missing if each in chosen]


def _listed(missing: Sequence[Missing]) -> list[Text]:
    def safe(text: str) -> str:
        return encodable(redact(text))

    texts = {
        (accepted.id, accepted.marks if accepted.kind == "block" else None): Text(
            id=safe(accepted.id),
            kind=accepted.kind,
            title=safe(accepted.title.strip())[:_TITLE_CHARACTERS],
            file=safe(copy.name),
            has_credential=bool(find_credential(accepted.text)),
        )
        for accepted, copy in missing
    }
    return list(texts.values())


def _put_back(
    project: Project, chosen: Sequence[Missing], warn: Callable[[str], None]
) -> Iterator[Missing]:
    """What cannot be put back stays missing, and keeps nothing else from coming back."""
    for (kind, place), group in groupby(chosen, lambda each: _destination(project, each, warn)):
        batch = list(group)
        try:
            if kind == "block":
                append_blocks(project, "".join(each.accepted.text for each in batch))
            elif kind == "item":
                batch = list(_put_back_items(project, str(place), batch, warn))
            elif isinstance(place, Copy):
                _put_back_increment(project, place, batch)
            else:
                with (outbox := outbox_of(project)).lock():
                    outbox.append("".join(each.accepted.text for each in batch))
        except (KnowqError, OSError) as error:
            warn(str(explained(error)))
        else:
            yield from batch


def _destination(
    project: Project, missing: Missing, warn: Callable[[str], None]
) -> tuple[str, Copy | str | None]:
    kind, name = missing.accepted.kind, missing.copy.name
    if kind != "item":
        return kind, None if is_outbox(name) else missing.copy
    with suppress(KnowqError, OSError):
        for _, folder in folders_of(project, load_vaults(project)):
            if name.startswith(f"{folder.name}/"):
                return kind, folder.name
    folder_name = name.rpartition("/")[0]
    warn(f"{folder_name} is no vault here. `knowq init --shared` or `vaults add` makes it one.")
    return kind, folder_name


def _put_back_items(
    project: Project, folder: str, batch: Sequence[Missing], warn: Callable[[str], None]
) -> list[Missing]:
    done = []
    with closing(FolderEditor(project, FOLDER_PREFIX + folder)) as vault, vault.editing():
        for each in batch:
            try:
                vault.put_back(each.copy.name, each.copy.data)
                done.append(each)
            except KnowqError as error:
                warn(str(error))
    return done


def _put_back_increment(project: Project, copy: Copy, batch: Sequence[Missing]) -> None:
    """Under its own name only if it is whole: another version of it may be here, or in git."""
    text = INCREMENTS.only(copy.text, [each.accepted for each in batch])
    path = project.root / copy.name
    has_its_title = text.startswith(f"# {path.stem.replace('_', ' ', 1)}\n")
    is_whole = text == copy.text and has_its_title and not os.path.lexists(path)
    data = copy.data if is_whole else text.encode(errors="surrogateescape")
    increments = IncrementFolder(project)
    increments.write(Draft(path if is_whole else increments.unused_path_beside(path), None, [data]))
