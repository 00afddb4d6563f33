"""Know what surrounds an article by what its markup calls it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from knowq.curate.fetch.markup.marks import Mark, mark_of_look
from knowq.curate.fetch.markup.tree import Element

Role = Literal["", "article", "notes", "trimming", "apart", "foreign", "hidden"]
"""An element may call itself the article's text, or its notes. A trimming is left out unless it
holds much prose, and what is apart or hidden unless the page has little else. Readers' comments
and legal notices are foreign to it, however long they are."""
FURNITURE = ("trimming", "apart", "foreign", "hidden")


class Look(NamedTuple):
    role: Role = ""
    mark: Mark | None = None


PLAIN = Look()

_ROLE_OF_TAG: dict[str, Role] = {
    **dict.fromkeys(("nav", "aside", "menu", "dialog", "noscript"), "apart"),
    "footer": "foreign",
    **dict.fromkeys(("form", "figcaption", "button", "label", "fieldset"), "trimming"),
}
_TELLING = frozenset({"class", "id", "role", "itemprop", "style", "hidden", "aria-hidden"})
_ONLY_CLASS = frozenset({"class"})
_NAMED_AFTER_THEIR_TEXT = frozenset(
    {"section", "h1", "h2", "h3", "h4", "h5", "h6", "dt", "a", "li", "tr", "table", "p"}
)
_WORDS: dict[Role, str] = {
    "notes": "footnote footnotes endnote endnotes sidenote admonition",
    "foreign": """
        comment comments commentlist disqus kommentar kommentare respond replies footer contentinfo
        cookie cookies consent gdpr""",
    "apart": """
        sidebar aside rail nav navbar navbox navigation subnav menu submenu mainmenu breadcrumb
        breadcrumbs modal popup overlay dialog complementary related relatedposts recommended
        recommendations popular trending breaking ticker outbrain taboola newsletter bio cta promo
        donate caption captions gallery carousel""",
    "trimming": """
        share sharing sharedaddy social ad ads advert advertisement advertising adsense dfp sponsor
        sponsored banner subscribe subscription signup login follow widget teaser teasers
        more byline author authors meta metadata postmetadata date dateline timestamp published
        posted tag tags category categories topics credit credits slide slider slideshow player
        toolbar tools button buttons btn print pagination pager prev previous next rating like
        likes search copyright disclaimer toc skip navheader navfooter masthead""",
}
_ROLE_OF_WORD = {word: role for role, words in _WORDS.items() for word in words.split()}
_ARTICLE = re.compile(
    r"(?:(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)|body-?text)$", re.IGNORECASE
)
# Such a class tells of an element's state or subject, not of what it is.
_STATE = re.compile(r"(?:has|with|no|is|not|category|tag|topic|format|language)[-_]|.*[:\[]")
_HIDING_CLASSES = frozenset({"hidden", "hide", "headerlink", "hash-link", "mw-editsection"})
_HIDING_STYLE = re.compile(r"display: ?none|visibility: ?hidden", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STRONGEST_FIRST: tuple[Role, ...] = ("notes", "article", "foreign", "apart", "trimming")


def look_of(element: Element, tag: str) -> Look:
    if tag == "figcaption" and _is_beside_text(element):
        return PLAIN
    telling = _TELLING.intersection(element.keys())
    look = _by_attributes(element, tag, telling) if telling else PLAIN
    if tag in _ROLE_OF_TAG and look.role in ("", "trimming"):
        return Look(_ROLE_OF_TAG[tag], look.mark)
    return look


def _is_beside_text(caption: Element) -> bool:
    """A picture is not stored, and so neither is its caption."""
    beside = (caption.getprevious(), caption.getnext())
    return any(each is not None and each.tag in ("table", "pre") for each in beside)


def _by_attributes(element: Element, tag: str, telling: frozenset[str]) -> Look:
    get = element.get
    if telling == _ONLY_CLASS and tag not in ("body", "main"):  # Most elements.
        return _by_names(get("class", "")[:500], "", "")
    classes, role = get("class", ""), get("role", "")
    # Documentation names a section after its heading, which may well be "Comments".
    name = "" if tag in _NAMED_AFTER_THEIR_TEXT or "sect" in classes else get("id", "")
    names = f"{name} {role} {get('itemprop', '')}"
    look = _by_names(classes[:500], names[:200], get("style", "")[:500])
    if role == "tabpanel" or tag in ("body", "main") or get("hidden") == "until-found":
        return Look("", look.mark)
    return Look("hidden") if "hidden" in telling or get("aria-hidden") == "true" else look


@lru_cache(maxsize=2048)
def _by_names(classes: str, names: str, style: str) -> Look:
    """`names` are the element's id, role and item property."""
    listed = classes.split()
    mark = mark_of_look(f"{classes} {names} {style}")
    is_responsive = ":" in classes  # As in "hidden md:block".
    if _HIDING_STYLE.search(style) or not (is_responsive or _HIDING_CLASSES.isdisjoint(listed)):
        return Look("hidden", mark)
    if "hentry" in listed:  # A blog post, whose other classes are its tags and its author.
        return Look("", mark)
    return Look(_strongest({_role_of(name) for name in listed + names.split()}), mark)


@lru_cache(maxsize=4096)
def _role_of(name: str) -> Role:
    if _STATE.match(name):
        return ""
    role = _strongest({_ROLE_OF_WORD.get(word.lower(), "") for word in _WORD.findall(name)})
    return role or ("article" if _ARTICLE.search(name[-20:]) else "")


def _strongest(roles: set[Role]) -> Role:
    for role in _STRONGEST_FIRST:
        if role in roles:
            return role
    return ""
