"""Choose the vaults whose rules speak of a message."""

import re
from enum import IntEnum
from typing import NamedTuple

from knowq.agents.classifier import Intent
from knowq.text.vocabulary import kinds, says_everything, subjects, terms, topics
from knowq.vaults.vault_file import VaultEntry, VaultTable

_RULE_CHARACTERS = 1000
_EXCEPTION = re.compile(r"\b(?:except|excluding|other than|but not|not about|not for)\b|^never\b")
_ALTERNATIVE = re.compile(r"[,;:(，、：]|\bor\b|\bsuch as\b|\bincluding\b")
_QUALIFIER = re.compile(r"\b(?:about|for|on|in|of|to|with|around|regarding|concerning)\b|的|相关")


class Fit(IntEnum):
    """How closely a rule speaks of a message. The closest wins."""

    NONE = 0
    GENERAL = 1
    KIND = 2
    SUBJECT = 3
    WORD = 4
    NAMED = 5


class _Message(NamedTuple):
    text: str
    intent: Intent
    topics: set[str]
    kinds: set[str]


def route(text: str, intent: Intent, table: VaultTable) -> list[VaultEntry]:
    """The vault whose rules fit best. If no subject decided that, all that fit, best first."""
    message = _Message(text.lower(), intent, topics(text), kinds(text))
    fitting = [(fit, vault) for vault in table.usable if (fit := _vault_fit(vault, message))]

    def rank(candidate: tuple[Fit, VaultEntry]) -> tuple[Fit, int, bool]:
        fit, vault = candidate
        wording = " ".join([vault.name, vault.description, *_rules(vault, intent)])
        return fit, len(terms(wording) & message.topics), vault == table.default

    fitting.sort(key=rank, reverse=True)
    is_decided = any(fit >= Fit.SUBJECT for fit, _ in fitting)
    return [vault for _, vault in (fitting[:1] if is_decided else fitting)]


def _rules(vault: VaultEntry, intent: Intent) -> list[str]:
    rules = vault.when_to_query if intent == "query" else vault.when_to_save
    return [rule[:_RULE_CHARACTERS].lower() for rule in rules]


def _vault_fit(vault: VaultEntry, message: _Message) -> Fit:
    if f"{vault.name.lower()} vault" in message.text:
        return Fit.NAMED
    best = Fit.NONE
    for rule in _rules(vault, message.intent):
        wanted, *unwanted = _EXCEPTION.split(rule, maxsplit=1)
        if unwanted and _is_excepted(wanted, unwanted[0], message):
            return Fit.NONE
        if wanted.strip():
            best = max(best, _topic_fit(wanted, message) or _general_fit(wanted, message))
    return best


def _is_excepted(wanted: str, unwanted: str, message: _Message) -> bool:
    """In "billing, except prices" both share a subject, so only the word itself is ruled out."""
    is_one_subject = subjects(topics(wanted)) & subjects(topics(unwanted))
    return _topic_fit(unwanted, message) >= (Fit.WORD if is_one_subject else Fit.SUBJECT)


def _topic_fit(rule: str, message: _Message) -> Fit:
    named = topics(rule)
    if named & message.topics:
        return Fit.WORD
    return Fit.SUBJECT if subjects(named) & subjects(message.topics) else Fit.NONE


def _general_fit(rule: str, message: _Message) -> Fit:
    if not _is_general(rule):
        return Fit.NONE
    if says_everything(rule) and len(kinds(rule)) != 1:
        return Fit.GENERAL
    if kinds(rule) & message.kinds:
        return Fit.KIND
    # A question seldom shows which kind of knowledge will answer it; a statement does.
    is_other_kind = message.intent == "save" and kinds(rule) and message.kinds
    return Fit.NONE if is_other_kind else Fit.GENERAL


def _is_general(rule: str) -> bool:
    """Whether a rule also holds beyond the subjects that it names.

    "Past decisions, conventions or runbooks" does; "decisions or rules about billing" does not.
    """
    if not topics(rule):
        return True
    first, *others = _ALTERNATIVE.split(rule)
    if topics(first) or any(_QUALIFIER.search(other) and topics(other) for other in others):
        return False
    if rule[len(first)] in ":：(":  # What follows narrows it, unless it only gives examples.
        return says_everything(first) and bool(kinds(" ".join(others)))
    return bool(kinds(first))
