"""Take out of a page what its own markup calls no part of its article.

trafilatura goes by parts of names, so that `bar` costs it `class="barriers"`. Here whole words
count, and prose is kept unless its name leaves no doubt.
"""

import re
from functools import lru_cache
from itertools import islice

from lxml import etree
from lxml.html import HtmlElement

_WORDS = frozenset(
    """ad ads advert advertisement advertising aside author authors banner bio breadcrumb
    breadcrumbs byline caption captions carousel comment comments consent cookie cookies copyright
    credit credits cta date dateline disclaimer donate follow footer gallery login masthead menu
    meta metadata modal nav navbar navigation newsletter overlay pagination player popular popup
    print promo rating recommended related respond search share sharing sidebar signup slider
    slideshow social sponsored subscribe subscription tags teaser timestamp toc toolbar tools
    trending widget""".split()  # noqa: SIM905
)
# These say how a thing is laid out, and nothing on what it is about.
_LAYOUT = frozenset(
    """area articles bar block body bottom box button buttons card container content description
    form header info inner item items left link links list main module notice panel posts right
    section stories text title top wrap wrapper""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]?[a-z]+")
# Such a class tells of an element's state or subject.
_STATE = re.compile(r"(?:has|with|no|is|not|category|tag|topic|format|language)[-_]|.*[:\[]")
_HIDDEN = re.compile(r"(?<![a-z])hid(?:e|den)")
_SENTENCE_END = re.compile(r"[^\W_][)\"”’]?(?:[.!?](?:\s|$)|[。！？])")
_LEADS_AWAY = "a[@href][not(contains(@href, '#'))]"
_TEASER = f".//{_LEADS_AWAY}[(.//* | ..)[self::h2 or self::h3 or self::h4]]"
_LINKED = 0.75
_LITTLE_TEXT = 200


def drop_boilerplate(body: HtmlElement) -> None:
    prose = _prose(body)
    for element in body.xpath(".//*[@class or @id] | .//nav | .//aside | .//footer"):
        if next(element.iterancestors("body"), None) is None:
            continue  # It has gone with an outer one.
        names = f"{element.get('class', '')} {element.get('id', '')}"
        is_named, is_plain = _by_names(names[:500])
        is_plain |= element.tag in ("nav", "aside", "footer")
        is_suspect = is_plain or (is_named and not _is_text(element))
        if is_suspect and not (_holds_article(element, prose) or _is_part_of_text(element)):
            element.drop_tree()


def drop_bare_links(body: HtmlElement) -> None:
    for element in body.xpath(
        ".//*[self::p or self::ul or self::h2 or self::h3 or self::h4][.//a]"
    ):
        _drop_bare_links(element)
    # trafilatura takes a short sentence with several links for a menu.
    for paragraph in filter(_is_text, body.xpath(".//p[.//a]")):
        etree.strip_tags(paragraph, "a")


def keep_misnamed(doomed: list[HtmlElement]) -> None:
    """Of the elements that trafilatura would drop for their names, keep those that are text."""
    for element in doomed:
        names = f"{element.get('class', '')} {element.get('id', '')}"
        is_text = _is_part_of_text(element) or (not _by_names(names[:500])[1] and _is_text(element))
        if is_text and not _HIDDEN.search(names):
            element.attrib.pop("class", None)
            element.attrib.pop("id", None)


def widen(article: HtmlElement) -> None:
    """trafilatura stops at the first block that is named an article, but a site may split one."""
    for outer in islice(article.iterancestors("div", "section", "article", "main"), 3):
        more = _prose(outer) - _prose(article)
        is_dense = more > 0.8 * (_length(outer) - _length(article))
        if is_dense and more > max(400, _prose(article) / 5):
            outer.set("itemprop", "articleBody")
            article = outer


def is_only_links(body: HtmlElement) -> bool:
    linked = _linked(body)
    own = _length(body) - linked
    return own < _LITTLE_TEXT and linked > 2 * own


@lru_cache(maxsize=4096)
def _by_names(names: str) -> tuple[bool, bool]:
    """Whether a name has a word of boilerplate, and whether it plainly names boilerplate.

    A name's last word says what it is: `share-buttons` are buttons, and `share-price` is a price.
    """
    split = (_WORD.findall(name) for name in names.split() if not _STATE.match(name))
    named = [words for each in split if _WORDS.intersection(words := [*map(str.lower, each)])]
    return bool(named), any(words[-1] in _WORDS or words[-1] in _LAYOUT for words in named)


def _holds_article(element: HtmlElement, prose: int) -> bool:
    """A wrapper may be named after the sidebar that it makes room for."""
    if (
        element.tag in ("footer", "nav")
        or "comment" in f"{element.get('id')} {element.get('class')}"
    ):
        return bool(element.xpath(".//h1 | .//main")) and _prose(element) > prose / 4
    return element.tag in ("main", "article") or _prose(element) > prose / 3


def _is_text(element: HtmlElement) -> bool:
    is_worded = _SENTENCE_END.search(element.text_content()) or element.xpath(".//td | .//pre")
    return bool(is_worded) and _linked(element) < _length(element) / 3


def _is_part_of_text(element: HtmlElement) -> bool:
    if element.tag not in ("span", "a", "code"):
        return element.tag in ("tr", "td", "th")
    parent = element.getparent()
    return parent.tag in ("td", "th", "dt") or (
        parent.tag in ("p", "li", "dd") and _length(parent) > 2 * _length(element)
    )


def _drop_bare_links(element: HtmlElement) -> None:
    """A list of teasers goes too. Links stay where a sentence announces them."""
    if element.tag == "ul" and all(item.xpath(_TEASER) for item in element):
        element.drop_tree()
    elif _linked(element) > _LINKED * _length(element):
        before = element.getprevious()
        announcement = "" if before is None else before.text_content().strip()
        if announcement.endswith(":") and len(announcement) > 30:
            for link in element.findall(".//a"):
                link.drop_tag()
        elif not element.xpath("ancestor::li | ancestor::td"):
            element.drop_tree()


def _prose(element: HtmlElement) -> int:
    texts = element.xpath("descendant::text()[string-length() > 60][not(ancestor::a)]")
    return sum(length for text in texts if (length := len(text.strip())) > 60)


def _linked(element: HtmlElement) -> int:
    links = element.xpath(f"descendant-or-self::{_LEADS_AWAY}")
    return sum(_length(link) for link in links if not link.text_content().startswith("http"))


def _length(element: HtmlElement) -> int:
    return len(element.xpath("normalize-space()"))
