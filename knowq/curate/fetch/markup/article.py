"""Choose the lines of the article: those of the box where prose most outweighs the rest."""

import re
from collections.abc import Iterator

from knowq.curate.fetch.markup.boxes import HEADINGS, Box, Line
from knowq.curate.fetch.markup.weights import LABEL, LITTLE_PROSE, MUCH_PROSE, Weighed, weigh

_BULK = 0.75
_FEW_LINKS, _MANY_LINKS = 3, 10
_TEXT_TAGS = HEADINGS | {"p", "ul", "ol", "dl", "table", "pre", "blockquote", "section"}
_SENTENCE_END = re.compile(r"[.!?:…。！？।؟][\"'”“’»«)\]]*$")


def article_lines(page: Box, links: int) -> list[Line]:
    """No lines for a page of menus. `links` counts those of the whole page."""
    root = weigh(page)
    score, best = _best(root, 1)
    lines = list(_kept(_narrowed(best) if score >= LITTLE_PROSE else root))
    while len(lines) > 1 and lines[-1].is_heading:  # What it announced was left out.
        lines.pop()
    own = sum(len(line.text) - line.linked for line in lines if not line.is_heading)
    is_drowned = own < 2 * LITTLE_PROSE and root.linked > 2 * own
    is_only_menus = is_drowned or not any(map(_says_something, lines))
    return [] if is_only_menus and links >= (_MANY_LINKS if own else _FEW_LINKS) else lines


def _best(weighed: Weighed, share: float) -> tuple[float, Weighed]:
    """Names can mislead, so prose inside furniture still counts for a share."""
    if weighed.is_left_out:
        share = min(share, 0.02 if weighed.box.role == "foreign" else 0.15)
    elif weighed.box.role == "article":
        share = min(4 * share, 1)
    best = weighed.score * share, weighed
    for part in weighed.parts:
        if isinstance(part, Weighed) and (found := _best(part, share))[0] > best[0]:
            best = found
    return best


def _narrowed(weighed: Weighed) -> Weighed:
    """Step into a box that holds the bulk of the prose, unless the article goes on beside it."""
    inner = [part for part in weighed.parts if isinstance(part, Weighed) and not part.is_left_out]
    bulk = max(inner, key=lambda part: part.prose, default=None)
    if bulk is None or bulk.prose < _BULK * weighed.prose or weighed.box.role == "article":
        return weighed
    beside = (part for part in weighed.parts if part is not bulk)
    is_text = bulk.box.tag in _TEXT_TAGS
    return weighed if is_text or any(_continues(p, bulk) for p in beside) else _narrowed(bulk)


def _continues(part: Weighed | Line, bulk: Weighed) -> bool:
    if isinstance(part, Line):
        return len(part.text) - part.linked > 2 * LABEL
    if part.is_left_out or part.score <= 0:
        return False
    is_whole = bulk.box.tag == "article" and bulk.has_headline
    is_wordy = part.score > MUCH_PROSE and part.noise < part.prose / 20
    if part.has_article or (is_wordy and not is_whole):
        return True
    if not is_whole and part.score > LITTLE_PROSE and not part.noise:
        return True
    is_twin = (part.box.tag, part.box.classes) == (bulk.box.tag, bulk.box.classes)
    return bulk.box.role != "article" and (is_twin or part.box.tag in _TEXT_TAGS)


def _kept(weighed: Weighed) -> Iterator[Line]:
    """Bare links are kept only in a list among other things, or where a sentence announces them."""
    is_announced = False
    for part in weighed.parts:
        if isinstance(part, Line):
            lines = [part] if part.is_structured or not part.is_link else []
        elif part.is_left_out:
            continue
        elif part.is_menu and part.prose < LABEL and part.box.tag not in ("li", "dt", "dd"):
            lines = list(part.box.lines()) if is_announced else []
        else:
            lines = list(_kept(part))
        yield from lines
        is_announced = bool(lines) and lines[-1].text.endswith(":") and len(lines[-1].text) > LABEL


def _says_something(line: Line) -> bool:
    if line.is_link or line.is_heading:
        return False
    is_data = line.tag in ("tr", "pre", "dt")
    return is_data or len(line.text) > 80 or bool(_SENTENCE_END.search(line.text))
