"""What waits for a person, and their answers. Every id is checked before anything changes."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from knowq.aging.check import check
from knowq.aging.knowledge import Knowledge
from knowq.capture import saves
from knowq.capture.intake import Draft, flush_request
from knowq.capture.messages import PASSING, FlushResult, SaveResult, describe_remaining, remedy_for
from knowq.capture.survey import waiting_groups
from knowq.digest import notes
from knowq.harvest.proposals import Proposal, Proposals, read_proposals
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.review.messages import Answered, Entry, Review, Settled
from knowq.search.searcher import SHORTEST_PREFIX
from knowq.system.errors import KnowqError, UsageError
from knowq.text.credentials import mask_credentials
from knowq.vaults.library import NoSuchItem

_TO_SHARE = "A verdict on shared records is a note. To tell the team, `knowq digest` and commit."


def review(knowledge: Knowledge) -> Review:
    project = knowledge.library.project
    proposed = (_proposed(knowledge, each) for each in read_proposals(project)[0])
    entries = [*proposed, *_on_records(knowledge), *_held_blocks(project)]
    return Review(entries=entries, **knowledge.warnings(of_all=True))


def _on_records(knowledge: Knowledge) -> Iterator[Entry]:
    checked = check(knowledge, None)
    for each in checked.conflicts:
        yield Entry(
            id=each.id,
            kind="conflict",
            title=" / ".join(side.title for side in each.sides),
            records=each.records,
            sides=each.sides,
            fix=f"`knowq review choose RECORD` keeps one. `knowq review dismiss {each.id}` says "
            "that both hold.",
        )
    for record in checked.stale:
        name = shlex.quote(record.id)
        yield Entry(
            id=record.id,
            kind="stale",
            title=record.title,
            records=[record.id],
            sides=[record],
            fix=f"Its files are gone. If it still holds, run `knowq verify {name}`. If not, save "
            f"what does with `--supersedes {name}`.",
        )


def _held_blocks(project: Project) -> Iterator[Entry]:
    for group, hold in waiting_groups(project):
        if hold:
            block = group.remaining(hold)
            yield Entry(
                id=block.handle,
                kind="held",
                title=block.title,
                content=mask_credentials(group.mutation.payload) if group.mutation else "",
                origin=f"{block.file}:{block.line}",
                code=block.code,
                detail=block.detail,
                fix=remedy_for(block),
            )


def _item_of(knowledge: Knowledge, proposal: Proposal) -> str:
    """The id of the item that a proposal updates, if there is one."""
    if proposal.item or not proposal.item_title:
        return proposal.item
    namesakes = knowledge.records.having("title", [proposal.item_title])
    return next((each.id for each in namesakes if each.kind == "item"), "")


def _proposed(knowledge: Knowledge, proposal: Proposal) -> Entry:
    memory, item = proposal.memory, _item_of(knowledge, proposal)
    entry = Entry(
        id=proposal.id,
        kind="proposal",
        title=memory.title,
        records=[item] if item else [],
        content=memory.content,
        category=memory.category,
        origin=memory.origin,
        fix=f"`knowq review accept {proposal.id}` {'updates the item' if item else 'saves it'}, "
        "and `dismiss` drops it.",
    )
    held = {
        "kind": "held",
        "code": "LIKELY_CREDENTIAL",
        "detail": f"The memory seems to hold a credential ({memory.credential}).",
        "fix": f"Take it out and harvest again, or run `knowq review dismiss {proposal.id}`.",
    }
    return entry.model_copy(update=held) if memory.credential else entry


class Edits(NamedTuple):
    """What a person changes in a proposal before it is saved."""

    title: str | None = None
    body: str | None = None
    category: str | None = None
    vault: str | None = None
    files: Sequence[str] = ()


def accept(knowledge: Knowledge, given: Sequence[str], edits: Edits, runner: JobRunner) -> Answered:
    if len(given) > 1 and (edits.title or edits.body):
        raise UsageError("A title or a body is for one proposal.", "Give one id.")
    targets = _targets(knowledge, given, "accepted")
    for each in targets:
        if isinstance(each, Entry):
            raise KnowqError(f"{each.id} is no proposal.", each.fix)
        if isinstance(each, Proposal) and each.memory.credential and not edits.body:
            raise KnowqError(
                f"{each.id} seems to hold a credential ({each.memory.credential}).",
                f"Take it out of {each.memory.origin} and harvest again, or pass --body.",
            )
    settled, warnings = [each for each in targets if isinstance(each, Settled)], list[str]()
    if settled:  # The flush may have failed the first time.
        held = runner.run(flush_request(knowledge.library.project), FlushResult).remaining
        if failed := [each for each in held if each.reason in PASSING]:
            settled = [each.model_copy(update={"outcome": "held"}) for each in settled]
            warnings += describe_remaining(failed)
    for each in (each for each in targets if isinstance(each, Proposal)):
        saved = _saved(knowledge, each, edits, runner)
        title = edits.title or each.memory.title
        done = Settled(id=each.id, title=title, outcome="held")
        if own := next((a for a in saved.applied if a.key == saved.key), None):
            facts = {"outcome": own.effect, "records": [own.id] * bool(own.id), "vault": own.vault}
            done = done.model_copy(update=facts)
        settled.append(done)
        warnings += saved.warnings
        warnings += describe_remaining([e for e in saved.remaining if e.key == saved.key])
        warnings += [f"{e.id} says much the same as {each.id}: {e.title}" for e in saved.similar]
    return Answered(settled=settled, warnings=warnings)


def dismiss(knowledge: Knowledge, given: Sequence[str], author: str) -> Answered:
    targets, settled = _targets(knowledge, given, "dismissed"), list[Settled]()
    for each in targets:
        if isinstance(each, Entry) and each.kind == "held":
            raise KnowqError(f"{each.id} is a held block, which knowq does not drop.", each.fix)
    for each in targets:
        if isinstance(each, Proposal):
            with closing(Proposals(knowledge.library.project)) as proposals:
                proposals.dismiss(each)
            each = Settled(id=each.id, title=each.memory.title, outcome="dismissed")
        elif isinstance(each, Entry):
            if each.kind == "conflict":
                notes.both_hold(knowledge, *each.records)
            else:
                notes.verify(knowledge, each.id, author)
            outcome = "both hold" if each.kind == "conflict" else "verified"
            each = Settled(id=each.id, title=each.title, outcome=outcome, records=each.records)
        settled.append(each)
    return Answered(settled=settled, warnings=[_TO_SHARE] * any(e.records for e in settled))


def choose(knowledge: Knowledge, given: str) -> Answered:
    found = knowledge.record(given)
    rivals = notes.choose(knowledge, found.id)
    chosen = Settled(id=found.id, title=found.title, outcome="supersedes", records=rivals)
    return Answered(settled=[chosen], warnings=[_TO_SHARE])


def _saved(knowledge: Knowledge, proposal: Proposal, edits: Edits, runner: JobRunner) -> SaveResult:
    """It is settled only once its block is on disk. To accept it again repeats that block."""
    project, memory = knowledge.library.project, proposal.memory
    item, title = _item_of(knowledge, proposal), edits.title or memory.title
    category, body = edits.category or memory.category or None, edits.body or memory.content
    draft = Draft(title, body, edits.vault, category, source="knowq-harvest")
    try:
        if item:
            knowledge.record(item)
    except NoSuchItem:  # It was forgotten, or is on another branch.
        item = ""
    with closing(Proposals(project)) as proposals:
        try:
            if item:
                draft = draft._replace(key=f"knowq:proposal:{proposal.id}:{proposal.run}")
                saved = saves.change(project, "update", item, draft, runner)
            else:
                saved = saves.save(project, draft, edits.files, (), runner)
        except KnowqError as error:
            if "key" in error.details:  # It is in the queue, and only the flush has failed.
                proposals.accept(proposal, item, title)
            raise
        proposals.accept(proposal, item or saved.own_id, title)
    return saved


def _targets(
    knowledge: Knowledge, given: Sequence[str], outcome: str
) -> list[Proposal | Entry | Settled]:
    """What each id means. One that was given this answer before is settled already."""
    if not given:
        raise UsageError("No id was given.", "`knowq review list` shows them.")
    project = knowledge.library.project
    waiting, settled = read_proposals(project)
    known: dict[str, Proposal | Entry | Settled] = {each.id: each for each in waiting}
    known |= {e: Settled(id=e, title="", outcome=f"already {was}") for e, was in settled.items()}
    if not known.keys() >= set(given):
        known |= {each.id: each for each in (*_on_records(knowledge), *_held_blocks(project))}
    ids = dict.fromkeys(_whole_id(each, known) for each in given)
    if other := next((each for each in ids if settled.get(each, outcome) != outcome), None):
        fix = "`knowq save` saves a text, and `knowq forget` erases an item."
        raise KnowqError(f"{other} was already {settled[other]}.", fix)
    return [known[each] for each in ids]


def _whole_id(given: str, known: Collection[str]) -> str:
    fitting = [e for e in known if e.startswith(given) and len(given) >= SHORTEST_PREFIX]
    if given in known or len(fitting) == 1:
        return given if given in known else fitting[0]
    cause = "Several ids start with" if fitting else "Nothing waits under the id"
    raise KnowqError(f"{cause} {given}.", "`knowq review list` shows the ids.")
