"""Know what surrounds an article by what its markup calls it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from knowq.curate.fetch.markup.marks import Mark, mark_of_look

Role = Literal["", "article", "notes", "trimming", "apart", "foreign", "hidden"]
"""An element may call itself the article's text, or its notes. A trimming is left out unless it
holds much prose, and what is apart or hidden unless the page has little else. Readers' comments
and legal notices are foreign to it, however long they are."""
FURNITURE = ("trimming", "apart", "foreign", "hidden")


class Look(NamedTuple):
    role: Role = ""
    mark: Mark | None = None


ROLE_OF_TAG: dict[str, Role] = {
    **dict.fromkeys(("nav", "aside", "menu", "dialog", "noscript"), "apart"),
    "footer": "foreign",
    **dict.fromkeys(("form", "figcaption", "button", "label", "fieldset"), "trimming"),
}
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
        sponsored banner subscribe subscription signup login paywall follow widget teaser teasers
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


@lru_cache(maxsize=2048)
def look_of(classes: str, names: str, style: str) -> Look:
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
