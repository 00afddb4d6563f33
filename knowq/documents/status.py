"""What a document's statements of its status come to. Only a word known to be current is."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from knowq.documents import Status
from knowq.text.dates import dates_in

LINE_CHARACTERS = 500
"""Of a line that states something. Some patterns are quadratic on a run of punctuation."""
PARTLY = re.compile(
    r"(?:\bpart(?:ly|ial\w*|iel\w*)|(?<!as )\bparts? of|\bin part|teilweise|parcial\w*|частично)\b"
    r"(?! because| due)|一部|部分",
    re.IGNORECASE,
)
LINK = re.compile(r"(!?)\[([^\[\]]*+)\]\([^()]*+\)")

_AGREED = "(?:accepted|approved|adopted|agreed|decided|ratified)"
# In the order of a record's life: among statements without dates, the last of these holds.
_WORDS: tuple[tuple[Status, str], ...] = (
    (
        "proposed",
        r"propos\w+|draft|pending|wip|(?:in|under) (?:review|discussion)|awaiting \w+|en cours"
        rf"|(?:not yet|to be) {_AGREED}|not {_AGREED} yet|brouillon|vorgeschlagen|entwurf"
        r"|propuest[ao]|borrador|rascunho|предлож\w+|(?:提案|草案|提议|検討中|제안)\w{0,2}",
    ),
    (
        "current",
        rf"{_AGREED}|active|implemented|current|final|finali[sz]ed|done|completed?|published|stable"
        r"|live|released|shipped|effective|valid|confirmed|enacted|in (?:use|force|effect)"
        r"|akzeptiert|angenommen|beschlossen|genehmigt|aktiv|gültig|(?:accept|approuv|adopt|valid)ée?"
        r"|(?:acept|apro[bv]|adopt)ad[ao]|aceit[aeo]|vigente|(?:accett|approv)at[ao]|принят[ао]?"
        r"|(?:承認|採用|採択|接受|通过|完成|批准|采纳|승인|채택)(?:済み?|됨)?|[✅✔🟢]",
    ),
    ("proposed", "on hold"),
    ("unknown", "deferred|postponed|parked|shelved|suspended|paused|inactive|archived|expired"),
    (
        "deprecated",
        r"deprecated|obsol\w+|outdated|retired|removed|discontinued|no longer \w+|dépréciée?"
        r"|caduc\w*|veraltet|depreciad[ao]|descontinuad[ao]|устарел\w*"
        r"|(?:非推奨|廃止|弃用|废弃|폐기)\w{0,2}",
    ),
    (
        "rejected",
        rf"not {_AGREED}|reject(?:ed)?|declined|denied|withdrawn|abandon\w+|cancell?ed|dropped"
        r"|rejetée?|refus\w+|abgelehnt|verworfen|rechazad[ao]|rejeitad[ao]|rifiutat[ao]|отклон\w+"
        r"|(?:却下|否決|拒绝|거부)\w{0,2}",
    ),
    ("reverted", "reverted|reversed|rolled back|revoked|rescinded|repealed|undone"),
    (
        "superseded",
        r"super[sc]eded|replaced|overridden|invalidated(?= by)|remplacée?|ersetzt(?= durch|\W*$)"
        r"|abgelöst|reemplazad[ao]|sustituid[ao]|substitu[ií]d[ao]|supersedid[ao]|sostituit[ao]"
        r"|замен[её]н\w?|(?:置換|置き換え|取代|替代|대체)\w{0,4}",
    ),
)
_CURRENT = 1
_FILLER = (
    r"(?:this|the) (?:adr|decision|record|document|proposal|rfc)|it|is|was|has|been|now|then|but"
    r"|later|and|on(?! hold)|since|as of|currently|fully|formally|status"
)
_TICKED = re.compile(r"\[[xX✓✔]\]|[☑☒]")
_UNTICKED = re.compile(r"(?:\[ ?\]|☐)[^\[☐☑☒]*+")
_STRUCK = re.compile(r"~~.*?~~|<(s|del|strike)>.*?</\1>")
_MARKUP = re.compile(r"</?\w[^<>]*+>|:\w+:(?!\w)|[*`\"\ufe0f]|(?<![^\W_])_|_(?![^\W_])")
_DAY = re.compile(r"@(\d{8})")
_SENTENCE_END = re.compile(r"[.!。] |[。;；]")
_CLAUSE_END = re.compile(r"[,，、|/&)）—–]| - | (?:and|but) |(?=[(（→]| Super[sc]eded by)")
# What may follow a status that is one, and not the start of "Deprecated APIs are…".
_ALONE = re.compile(
    r"\W*(?:$|@|\d)|\s*+(?:by|on|in|since|as of|with|after|durch|par|por|da)\b(?! this\b)", re.I
)
_UNDECIDED = re.compile(
    r"\s*+(?:\?|: (?:no|false)\b|draft|propos|review|discussion|comment|call)", re.IGNORECASE
)
_ONLY_LINKS = re.compile(
    r"\W*(?:super[sc]edes|replaces|amend|clarifie|extend|relate|updated|revised|reviewed|see\b)",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"[\s!-/:-@\[-`{-~—–]*+(?:n/?a|none|null|nil)?[!-/:-@\[-`{-~]*+", re.I)
_WORD_CHARACTERS = 40


class Stated(NamedTuple):
    status: Status
    word: str
    """As the document has it."""


class _Statement(NamedTuple):
    day: str
    stage: int
    stated: Stated


def read_status(lines: Sequence[str]) -> Stated | None:
    """The first line states a status, whatever it says. The others may be a log, or only prose."""
    said: list[_Statement] = []
    is_template = False
    for line in (_STRUCK.sub("", each[:LINE_CHARACTERS]) for each in lines):
        ticked = _TICKED.sub("; ", _UNTICKED.sub("", line))
        plain = _plain(ticked)
        if _lists_the_choices(plain) or (ticked != line and not re.search(r"\w", plain)):
            is_template = True
        elif not _NOTHING.fullmatch(plain):
            is_logged = bool(said and said[0].day and re.match(r"\W*@\d", plain))
            said += _statements(
                plain, leads=not (said or is_template) or is_logged or (not said and ticked != line)
            )
    if not said:
        return Stated("proposed", "proposed") if is_template else None
    is_log = all(each.day for each in said if each.stage >= 0)
    return max(said, key=lambda each: (each.stage >= 0, each.day * is_log, each.stage)).stated


def is_status(line: str) -> bool:
    """Whether a line that nothing marks as a status reads as one."""
    return any(_statements(_plain(_TICKED.sub("", line[:LINE_CHARACTERS])), leads=False))


def _plain(line: str) -> str:
    """Each date becomes `@YYYYMMDD`, so that its punctuation ends no clause."""

    def label(link: re.Match[str]) -> str:
        is_own = not re.search(r"\w", line[: link.start()]) and _opening().match(link[2])
        return link[2] if is_own else "" if link[1] else "link"

    line = re.sub(r"[-=]{1,2}>", "→", LINK.sub(label, line))
    for written, day in dates_in(line):
        line = line.replace(written, f" @{day.replace('-', '') or 0} ", 1)
    return " ".join(_MARKUP.sub("", line).split())


def _lists_the_choices(line: str) -> bool:
    choices = (_opening().match(each) for each in re.split(r"[|/,：:]| or ", line))
    fewest = 2 if re.fullmatch(r"\W*\w+ or \w+\W*", line) else 3
    return len({each.lastgroup for each in choices if each}) >= fewest and "@" not in line


def _statements(line: str, *, leads: bool) -> Iterator[_Statement]:
    """Each sentence counts for as long as its clauses are statuses. What `leads` always is one."""
    days = _DAY.findall(line)
    for sentence in _SENTENCE_END.split(line):
        clauses = [each.strip() for each in _CLAUSE_END.split(sentence) if each.strip()]
        for clause, following in zip(clauses, [*clauses[1:], ""], strict=False):
            found = _opening().match(clause)
            if not (found or re.search(r"[^\d\s!-/:-@\[-`{-~]", _fillers().sub("", clause))):
                continue
            day = "".join(days if len(days) == 1 else _DAY.findall(f"{clause} {following}")[:1])
            is_alone = bool(found and _ALONE.match(clause, found.end()))
            if leads or is_alone or (clause[0] == "→" and clause != clauses[0]):
                is_partial = PARTLY.search(clause) or PARTLY.fullmatch(following.strip("(."))
                yield _Statement(day, *_meaning(clause, found, bool(is_partial)))
            leads = False
            if not (is_alone or clause[0] in "(（"):
                break


def _meaning(clause: str, found: re.Match[str] | None, is_partial: bool) -> tuple[int, Stated]:
    """With its stage in a record's life, which is -1 if it says nothing of that."""
    word = " ".join(re.sub(r"@\d+", "", clause).split()).strip(".:([{}]→ ")[:_WORD_CHARACTERS]
    if is_partial:
        found = _opening().match(PARTLY.sub("", clause))
    stage = int((found.lastgroup or "")[1:]) if found else None
    status = "unknown" if stage is None else _WORDS[stage][0]
    if _ONLY_LINKS.match(word) or (
        is_partial and status in ("superseded", "deprecated", "current")
    ):
        return -1, Stated("current", word)
    if not found or stage is None or (stage == _CURRENT and _UNDECIDED.match(clause, found.end())):
        return _CURRENT + 1, Stated("unknown", word)
    return stage, Stated(status, found[found.lastgroup or 0])


@cache
def _fillers() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{_FILLER})\b", re.IGNORECASE)


@cache  # It takes milliseconds to compile, and most texts state no status.
def _opening() -> re.Pattern[str]:
    words = "|".join(f"(?P<s{stage}>{words})" for stage, (_, words) in enumerate(_WORDS))
    successor_first = r"已?[被由].{0,40}?|已经?|.{0,40}?(?:により|によって|으?로) ?"
    return re.compile(
        rf"(?:[^\w✅✔🟢]|\d|(?:{_FILLER})\b|[✅✔🟢](?=.*\w))*+(?:{successor_first})??(?:{words})(?!\w)",
        re.IGNORECASE,
    )
