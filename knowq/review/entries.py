"""The one list: proposals, conflicts, stale records and held blocks."""

import shlex
from collections.abc import Iterator

from knowq.aging.check import check
from knowq.aging.knowledge import Knowledge
from knowq.capture.summary import remedy_for
from knowq.capture.survey import waiting_groups
from knowq.harvest.proposals import Proposal, read_proposals
from knowq.project.root import Project
from knowq.review.messages import Entry, Review
from knowq.text.credentials import mask_credentials


def review(knowledge: Knowledge) -> Review:
    project = knowledge.library.project
    proposed = (_proposed(knowledge, each) for each in read_proposals(project)[0])
    entries = [*proposed, *on_records(knowledge), *held_blocks(project)]
    return Review(entries=entries, **knowledge.warnings(of_all=True))


def on_records(knowledge: Knowledge) -> Iterator[Entry]:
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


def held_blocks(project: Project) -> Iterator[Entry]:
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


def item_of(knowledge: Knowledge, proposal: Proposal) -> str:
    """The id of the item that a proposal updates, if there is one."""
    if proposal.item or not proposal.item_title:
        return proposal.item
    namesakes = knowledge.records.having("title", [proposal.item_title])
    return next((each.id for each in namesakes if each.kind == "item"), "")


def _proposed(knowledge: Knowledge, proposal: Proposal) -> Entry:
    memory, item = proposal.memory, item_of(knowledge, proposal)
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
