"""Act on a classified message: look its question up, or prepare an offer. This never saves."""

from itertools import chain
from typing import NamedTuple

from knowq.agents.classifier import Intent
from knowq.agents.message import speech_in, typed_in
from knowq.agents.questions import question_in
from knowq.agents.router import route
from knowq.agents.rules import CLAUDE, Agent, search_for
from knowq.agents.vocabulary import keywords
from knowq.aging.knowledge import Knowledge
from knowq.aging.links import JointKnowledge
from knowq.project.root import Project
from knowq.search.collections import NOTES, Collection, collections_of, is_indexed
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.text.credentials import find_credential, redact
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry

_CANDIDATES = 5
_PATIENCE_SECONDS = 1.2  # Loading the model may take another, and a hook has three.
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
    if intent == "save":
        return _offer(Library(project), speech.text, has_credential=bool(find_credential(message)))
    if not (question := question_in(speech, intent)):
        return Outcome(intent)
    with JointKnowledge(Library(project), patience=_PATIENCE_SECONDS) as knowledge:
        return _look_up(knowledge, question, agent)._replace(intent=intent)


def _offer(library: Library, statement: str, *, has_credential: bool) -> Outcome:
    from knowq.agents.novelty import is_said_by

    if not (vault := next(iter(route(statement, "save", library.table.routed)), None)):
        return Outcome("save")
    if has_credential:
        return Outcome("save", vault.name)
    # A server is told nothing that the user has not agreed to save.
    own = [each for each in collections_of(library.table) if each.kind == "item"]
    with Knowledge(library, patience=_PATIENCE_SECONDS) as knowledge:
        try:
            found = knowledge.search(statement, _CANDIDATES, own) if own else []
        except KnowqError:  # A save would be queued all the same.
            found = []
    for each in found:
        if not each.superseded_by and is_said_by(statement, each):
            return Outcome("save", vault.name, known=each)
    return Outcome("save", vault.name, template=vault.template or _USUAL_TEMPLATE)


def _look_up(knowledge: JointKnowledge, question: str, agent: Agent) -> Outcome:
    from knowq.agents.evidence import worth_giving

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
        if found := worth_giving(question, results, knowledge.documents_searched()):
            name = next((each.vault for each in found if each.kind == "item"), chosen)
            return Outcome(
                "query", name or NOTES.vault.name, tuple(chain(*knowledge.with_rivals(found)))
            )
        if library.warnings:
            return Outcome("query", first.name, failure=KnowqError(library.warnings[0]))
    return Outcome("query", chosen)


def _searches(vaults: list[VaultEntry]) -> list[list[Collection]]:
    """In the vaults' order. Each on a server is asked alone; the rest are one list with notes."""
    own = [*(Collection("item", each) for each in vaults if is_indexed(each)), NOTES]
    searches = [[Collection("item", each)] for each in vaults if not is_indexed(each)]
    searches.insert(next((n for n, v in enumerate(vaults) if is_indexed(v)), len(vaults)), own)
    return searches
