"""Act on a classified message: look a question or an order up, or prepare an offer."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from knowq.agents.classifier import Intent
from knowq.agents.questions import has_subject, question_in
from knowq.agents.router import route
from knowq.agents.rules import CLAUDE, Agent, search_for
from knowq.agents.speech import speech_in, typed_in
from knowq.aging.knowledge import Knowledge
from knowq.aging.links import JointKnowledge
from knowq.project.root import Project
from knowq.search.collections import (
    NOTES,
    Collection,
    record_collections,
)
from knowq.search.embeddings.model import has_judge
from knowq.search.evidence import borne_on, doubts_about, perhaps_replaced, worth_giving
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.text.credentials import find_credential, redact
from knowq.text.vocabulary import keywords
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry

_CANDIDATES = 5
_PATIENCE_SECONDS = 1.6  # Loading the model may take one more, and a hook has three.
_MOST_SEARCHES = 3  # Each may be a call to a server, within the hook's deadline.
_USUAL_TEMPLATE = """\
[CONTEXT] {where this came up}
[INSIGHT] {what is now known, complete in itself}
[RATIONALE] {why, and what else was considered}
[TAGS] {keywords}"""


class Outcome(NamedTuple):
    """What came of one chat message."""

    intent: Intent
    vault: str | None = None
    """The vault whose rules match."""
    items: tuple[Found, ...] = ()
    """What answers a question, bears on an order, or may be replaced by what is on offer."""
    template: str | None = None
    """Set exactly when a save is on offer."""
    known: Found | None = None
    """The item that already says what would have been offered."""
    failure: KnowqError | None = None
    """Why the vault could not be searched."""


def consider(project: Project, message: str, intent: Intent, agent: Agent = CLAUDE) -> Outcome:
    message = typed_in(message)
    # Masked before it is cut or split, so that no part of a credential goes into a search.
    speech = speech_in(redact(message))
    question = question_in(speech, intent)
    if not (question or intent == "save" or (has_subject(speech) and has_judge(project.root))):
        return Outcome(intent)
    with JointKnowledge(Library(project), patience=_PATIENCE_SECONDS) as knowledge:
        table = knowledge.library.table
        if question:
            outcome = _look_up(knowledge, question, agent)._replace(intent=intent)
        elif intent == "save" and (vaults := route(speech.text, intent, table.routed)):
            outcome = _offer(knowledge, vaults[0], speech.text, bool(find_credential(message)))
        else:
            near = _own(knowledge, speech.text, agent, knowledge.of_links())
            found = borne_on(speech.text, near, knowledge.judge, knowledge.cosines)
            outcome = Outcome(intent, found[0].vault if found else None, tuple(found))
        return outcome._replace(items=tuple(chain(*knowledge.with_rivals(outcome.items))))


def _own(
    knowledge: Knowledge, text: str, agent: Agent, also: Sequence[Collection] = ()
) -> list[Found]:
    """A server is told nothing but questions."""
    own = record_collections(knowledge.library.table)
    return search_for(agent, knowledge, text, _CANDIDATES, [*own, *also])


def _offer(knowledge: Knowledge, vault: VaultEntry, statement: str, is_secret: bool) -> Outcome:
    from knowq.agents.novelty import is_said_by

    if is_secret:
        return Outcome("save", vault.name)
    found = []
    with suppress(KnowqError):  # A save would be queued all the same.
        found = _own(knowledge, statement, CLAUDE)
    same = [each for each in found if not each.superseded_by and is_said_by(statement, each)]
    if known := next((each for each in same if each.kind == "item"), None):
        return Outcome("save", vault.name, known=known)
    replaced = perhaps_replaced(statement, [each for each in found if each not in same])
    return Outcome("save", vault.name, tuple(replaced), vault.template or _USUAL_TEMPLATE)


def _look_up(knowledge: JointKnowledge, question: str, agent: Agent) -> Outcome:
    library = knowledge.library
    routed = route(question, "query", library.table.routed)[:_MOST_SEARCHES]
    unrouted = [each for each in library.table.usable if not each.is_routed]
    chosen = routed[0].name if routed else None
    # "How do we store sessions?" sounds like a pattern, but may have been saved as a decision.
    for within in _searches([*routed, *unrouted]) if keywords(question) else []:
        first = within[0].vault
        try:
            if NOTES in within:
                within += knowledge.of_links()
                results = search_for(agent, knowledge, question, _CANDIDATES, within)
            else:  # A server is told only the core of the question.
                results = knowledge.search(keywords(question), _CANDIDATES, within)
        except KnowqError as error:
            return Outcome("query", first.name, failure=error)
        searched = knowledge.documents_searched(), knowledge.rules_searched()
        found = worth_giving(question, results, *searched)
        if not found and doubts_about(question) >= 1:  # It may be a task, put as a question.
            found = borne_on(question, results, knowledge.judge, knowledge.cosines)
        if found:
            name = next((each.vault for each in found if each.kind == "item"), chosen)
            return Outcome("query", name or NOTES.vault.name, tuple(found))
        if library.warnings:
            return Outcome("query", first.name, failure=KnowqError(library.warnings[0]))
    return Outcome("query", chosen)


def _searches(vaults: list[VaultEntry]) -> list[list[Collection]]:
    """In the vaults' order. Each on a server is asked alone; the rest are one list with notes."""
    own = [*(Collection("item", each) for each in vaults if not each.is_remote), NOTES]
    searches = [[Collection("item", each)] for each in vaults if each.is_remote]
    searches.insert(next((n for n, v in enumerate(vaults) if not v.is_remote), len(vaults)), own)
    return searches
