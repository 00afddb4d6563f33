"""Find what a message asks, however it is phrased, and whether an order has a subject.

Every prompt comes through here, and lists of words cost less to load than patterns.
"""

import re
from itertools import dropwhile

from knowq.agents.classifier import Intent
from knowq.agents.cues import with_cues
from knowq.agents.speech import Speech, tokens
from knowq.text.stopwords import ENGLISH


def _phrases(listed: str) -> tuple[str, ...]:
    """An underscore joins the words of one."""
    return tuple(f" {each.replace('_', ' ')} " for each in listed.split())


_FILLERS = _phrases(
    "ok okay so hey hi oh and but also btw well hmm now then just please pls wait sorry quick "
    "question , . : ; !"
)
_AUXILIARIES = _phrases(
    "do does did is are was were has have had can could should would will must am may "
    "dont doesnt didnt isnt arent wasnt havent shouldnt"
)
_OPENINGS = _phrases(
    """why how hows howd whyd what whats which who whos wheres any anyone anybody tell_me remind_me
    explain_why explain_how explain_our explain_what i_wonder i_forget i_forgot_why i_forgot_what
    wondering im_wondering curious im_curious not_sure_if not_sure_why not_sure_how not_sure_what"""
)
_NO_OPENINGS = _phrases("do_not do_it do_that do_this do_the dont have_a")
_ANYWHERE = _phrases("prior_art precedent 吗 嗎 呢 什_么 什_麼 怎_么 怎_麼 如_何 为_啥 哪 是_否")
# "Can you…" asks for work, unless it asks to be told something.
_POLITE_ORDERS = _phrases("can_you can_u could_you would_you will_you could_we_please why_dont_you")
_TELLING = _phrases(
    "tell explain remind recall remember know dig look_up pull_up search find check see_if "
    "summarise summarize walk_me show_me"
)
_WHOLE_CHARACTERS = 240
_CUES_OF_A_SUBJECT = ("SYSTEM", "SCREEN", "GENERAL", "LEISURE")
_ROUTINE = _phrases(
    "test tests code changes continue proceed ahead try yes yeah sure good great thanks looks "
    "works done typo first one out"
)


def question_in(speech: Speech, intent: Intent) -> str | None:
    """The text to look up. A short message is taken whole, since its background helps."""
    if intent == "save":
        return None
    spaced = speech.text.replace("。", "。 ").replace("？", "？ ").replace("！", "！ ")
    sentences = re.split(r"\n|(?:(?<=[.?!])|(?<=。)|(?<=？)|(?<=！)) +", spaced)
    words = [list(dropwhile(_is_filler, tokens(each))) for each in sentences]
    asked = [each for each, own in zip(sentences, words, strict=True) if _asks(own)]
    if intent == "none" and (not asked or speech.is_cut or any(map(_orders, words))):
        return None
    # "Add caching the way we usually do" sounds like a question about the past, but is work.
    if any(map(_orders, words)) and not any(_asks(each) and not _orders(each) for each in words):
        return None
    return " ".join(asked) if asked and len(speech.text) > _WHOLE_CHARACTERS else speech.text


def has_subject(speech: Speech) -> bool:
    """No record can bear on an order such as "Rename this and run the tests"."""
    words = (each for each in with_cues(tokens(speech.text)) if len(each) > 2 and each.isascii())
    telling = (each for each in words if each not in ENGLISH and f" {each} " not in _ROUTINE)
    return any(each in _CUES_OF_A_SUBJECT or not each.isupper() for each in telling)


def _is_filler(word: str) -> bool:
    return f" {word} " in _FILLERS or word.isdigit()


def _asks(words: list[str]) -> bool:
    text = _spaced(words)
    verb = _spaced(words[1:]) if words[:1] in (["where"], ["when"]) else text
    return (
        text.endswith("? ")
        or text.startswith(_OPENINGS)
        or (verb.startswith(_AUXILIARIES) and not text.startswith(_NO_OPENINGS))
        or any(each in text for each in _ANYWHERE)
    )


def _orders(words: list[str]) -> bool:
    if _spaced(words).startswith(_POLITE_ORDERS):
        return not _spaced([each for each in words[2:] if each != "please"]).startswith(_TELLING)
    # "Deploy freeze, when is it?" opens with a verb only by its looks.
    opening = dropwhile("PLEASE".__eq__, with_cues(words[:6]))
    return not _asks(words) and next(opening, "") == "EDIT"


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "
