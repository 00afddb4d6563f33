"""Act on a classified message: search its vault, or prepare an offer. This never saves."""

from knowq.auto.classifier import Intent
from knowq.auto.message import speech_in
from knowq.auto.outcome import Outcome
from knowq.auto.routing import route
from knowq.auto.terms import keywords
from knowq.project.root import Project
from knowq.recall.collections import NOTES, Collection, is_indexed
from knowq.recall.ranking import CLOSE_MEANING
from knowq.recall.reader import Found, Recall
from knowq.system.errors import KnowqError
from knowq.text.credentials import find_credential, redact
from knowq.text.words import english
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry

_FINDINGS = 5
_PATIENCE_SECONDS = 1.2  # Loading the model may take another, and a hook has three.
_MOST_SEARCHES = 3  # Each may be a call to a server, within the hook's deadline.
_USUAL_TEMPLATE = """\
[CONTEXT] {where this came up}
[INSIGHT] {what is now known, complete in itself}
[RATIONALE] {why, and what else was considered}
[TAGS] {keywords}"""


def consider(project: Project, message: str, intent: Intent) -> Outcome:
    if intent == "none":
        return Outcome(intent)
    library = Library(project)
    # Masked before it is cut or split, so that no part of a credential goes into a search.
    text = speech_in(redact(message)).text
    vaults = route(text, intent, library.table.routed)[:_MOST_SEARCHES]
    if intent == "query":  # These have no rules to meet.
        vaults += [each for each in library.table.usable if not each.is_routed]
    if not vaults:
        return Outcome(intent)
    vault = vaults[0]
    if intent == "save":
        if find_credential(message):
            return Outcome(intent, vault.name)
        return Outcome(intent, vault.name, template=vault.template or _USUAL_TEMPLATE)
    if not keywords(text):
        return Outcome(intent, vault.name)
    with Recall(library, patience=_PATIENCE_SECONDS) as recall:
        # "How do we store sessions?" sounds like a pattern, but may have been saved as a decision.
        for within in _searches(vaults):
            first = within[0].vault
            # A server is told only the core of the question.
            query = text if NOTES in within else keywords(text)
            try:
                found = recall.search(query, _FINDINGS, within, plain_rank=True)
            except KnowqError as error:
                return Outcome(intent, first.name, failure=error)
            if found := [each for each in found if _is_on_subject(each, text)]:
                name = next((each.vault for each in found if each.kind == "item"), vault.name)
                return Outcome(intent, name, tuple(found))
            if library.warnings:
                return Outcome(intent, first.name, failure=KnowqError(library.warnings[0]))
    return Outcome(intent, vault.name)


def _is_on_subject(found: Found, text: str) -> bool:
    """To share only a question's phrasing, such as "decide", is not enough."""
    if found.evidence is None or (found.evidence.cosine or 0) >= CLOSE_MEANING:
        return True
    analyzer = english()
    telling = analyzer.query(keywords(text)).weights.keys()
    return not telling.isdisjoint(analyzer.terms(f"{found.title}\n{found.document.text}"))


def _searches(vaults: list[VaultEntry]) -> list[list[Collection]]:
    """In the vaults' order. Each on a server is asked alone; the rest are one list with notes."""
    own = [*(Collection("item", each) for each in vaults if is_indexed(each)), NOTES]
    searches = [[Collection("item", each)] for each in vaults if not is_indexed(each)]
    searches.insert(next((n for n, v in enumerate(vaults) if is_indexed(v)), len(vaults)), own)
    return searches
