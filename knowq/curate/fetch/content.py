"""From a reply's bytes to a source's text, by what the bytes are and not by what they are called.

An error page, a bot wall or an empty shell may stand in the source's place.
"""

import re
import unicodedata

from knowq.curate.fetch.client import Reply
from knowq.curate.http import retry_after
from knowq.documents.html import decode_page
from knowq.documents.isolation import Unreadable, html_page, is_pdf, pdf_text
from knowq.research.cache import MAX_CHARACTERS, Document, Reason, Unavailable
from knowq.text.decoding import to_lf

_LEAST_PDF_CHARACTERS = 200
_UNREADABLE = "it is neither text, HTML nor PDF"
_MARKUP = re.compile(r"<(?:!doctype html|html|head|body|title|p|div|h1|article)[\s>]", re.I)
_TEXT_TYPES = re.compile(r"text/|(?!image/).*(?:json|xml|html)|application/(?:octet-stream|pdf)|$")
_ASCII = str.maketrans(
    dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛′‵", "'") | dict.fromkeys("–—−", "-")
)

# An article may well quote any of these phrases, so only short pages are judged by them.
_STUB_CHARACTERS = 900
_ERROR_PAGE_CHARACTERS = 3000
_NOTICE_CHARACTERS = 400
_WALL = re.compile(
    r"^(?:just a moment|attention required|access denied|zugriff verweigert|security check|"
    r"pardon our interruption|client challenge|captcha)\W*(?:$|\| )"
    r"|checking (?:if the site connection is secure|your browser)"
    r"|(?:verify(?:ing)?|confirm|prove|mak(?:e|ing) sure) (?:that )?you(?: a|'|’)re "
    r"(?:a |not a )?(?:human|robot|bot)|are you a (?:robot|human)"
    r"|enable javascript and cookies to continue|the requested url was rejected"
    r"|unusual traffic from your|(?:complete|solve) the (?:security check|captcha)"
    r"|you have been blocked|incapsula incident|not available in your (?:country|region)"
    r"|sie (?:ein mensch|kein roboter) sind",
    re.IGNORECASE | re.MULTILINE,
)
_WALL_MARKUP = re.compile(rb"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|px-captcha")
_LOGIN_TITLE = re.compile(r"sign[ -]?in|log[ -]?in|anmelden", re.IGNORECASE)
_SHELL = re.compile(
    r"(?:enable|turn on|activate|requires?|needs?) javascript"
    r"|javascript (?:is|must be|needs to be) (?:required|disabled|enabled|not available)"
    r"|javascript (?:\w+ ){0,4}(?:de)?aktivier|aktivieren sie javascript|activer javascript"
    r"|work (?:\w+ )?without javascript|accept (?:all )?cookies|cookies (?:zu )?akzeptieren"
    r"|\A[^.]{0,80}(?:we use cookies|(?:verwenden|nutzen) cookies)"
    r"|\A[^.]{0,40}(?:you (?:are being|will be) redirected|sie werden (?:\w+ )?weitergeleitet)"
    r"|\A\W*(?:loading|please wait|redirecting|wird geladen)\W*\Z",
    re.IGNORECASE,
)
_ERROR_HEADINGS: dict[Reason, re.Pattern[str]] = {
    "webfetch_4xx": re.compile(
        r"^(?:error |fehler )?4(?:04|10)(?:\W*$|\W+(?:error|not|page|file|gone|seite))"
        r"|^(?:error )?(?:4\d\d\W+)?(?:not found|too many requests)\W*$"
        r"|^(?:error )?40[013]\W+(?:bad request|unauthori[sz]ed|forbidden)\W*$"
        r"|page (?:(?:was |could |can)?not (?:be )?found|(?:does not|doesn.t) exist)"
        r"|seite (?:(?:wurde |konnte )?(?:leider )?nicht gefunden|existiert (?:leider )?nicht)"
        r"|page introuvable|página no encontrada|pagina non trovata|pagina niet gevonden",
        re.IGNORECASE | re.MULTILINE,
    ),
    "webfetch_5xx": re.compile(
        r"^(?:error )?(?:50[0234]\W+)?(?:internal server error|bad gateway|gateway time-?out"
        r"|service (?:temporarily )?unavailable)\W*$"
        r"|down for maintenance|site (?:is )?under maintenance|^wartungsmodus",
        re.IGNORECASE | re.MULTILINE,
    ),
}


def extract(data: bytes, content_type: str, url: str | None = None) -> Document:
    """The main text, which may be blank. Raises Unavailable for what is not readable."""
    if is_pdf(data):
        return _read_pdf(data)
    media_type = content_type[:200].partition(";")[0].strip().lower()
    if not _TEXT_TYPES.match(media_type):
        raise Unavailable("webfetch_refused", _UNREADABLE)
    text = to_lf(decode_page(data, content_type, url))
    start = text[:2000].lstrip()
    if "html" in media_type or (start.startswith("<") and _MARKUP.search(start)):
        if text[:2000].count("\0") <= 2:
            return _read_html(text)
    elif media_type == "application/pdf":
        raise Unavailable("pdf_extraction_failed", "it is called a PDF but is none")
    if "\0" in text:
        raise Unavailable("webfetch_refused", _UNREADABLE)
    return Document(text[:MAX_CHARACTERS])


def _read_html(markup: str) -> Document:
    try:
        page = html_page(markup)
    except Unreadable as problem:
        raise Unavailable("webfetch_empty_body", str(problem)) from None
    return Document(page.text[:MAX_CHARACTERS], page.title)


def _read_pdf(data: bytes) -> Document:
    try:
        pdf = pdf_text(data)
    except Unreadable as problem:
        raise Unavailable("pdf_render_unavailable", str(problem)) from None
    if len(pdf.text) < _LEAST_PDF_CHARACTERS:
        raise Unavailable("pdf_render_unavailable", "the PDF has next to no text layer")
    return Document(pdf.text, pdf.title, pdf.pages, pdf.truncated)


def stored_text(document: Document, normalize_pdf: bool) -> str:
    is_folded = normalize_pdf and document.pdf_pages
    return normalize_pdf_text(document.text) if is_folded else document.text


def normalize_pdf_text(text: str) -> str:
    """Fold ligatures, quotes and dashes, and undo the line wrapping."""
    text = unicodedata.normalize("NFKC", text).translate(_ASCII)
    text = re.sub(r"(\w)-\n(\w)", r"\1\2", text)
    text = re.sub(r"\n[ \t]*+\n[ \t\n]*", "\0", text)
    text = re.sub(r"(?<![ \t])[ \t]*+\n[ \t]*", " ", text)
    return text.replace("\0", "\n\n").strip()


def check_status(reply: Reply) -> None:
    status = reply.status
    if status == 451 or reply.headers.get("cf-mitigated") == "challenge":
        raise Unavailable("webfetch_blocked", "the site blocks this request", status)
    if 200 <= status < 300:
        return
    if status in (401, 403, 429, 503) and _is_wall(reply.body):
        raise Unavailable("webfetch_blocked", "a bot wall stands before it", status)
    reasons: dict[int, Reason] = {4: "webfetch_4xx", 5: "webfetch_5xx"}
    reason = reasons.get(status // 100, "webfetch_refused")
    raise Unavailable(reason, f"the server answered {status}", status, retry_after(reply.headers))


def check_text(document: Document, body: bytes, *, pdf_promised: bool) -> None:
    text, title = document.text.strip(), document.title
    if document.pdf_pages or len(text) > _ERROR_PAGE_CHARACTERS:
        return
    is_stub = len(text) <= _STUB_CHARACTERS
    if is_stub and (_WALL.search(f"{title}\n{text}") or _WALL_MARKUP.search(body)):
        raise Unavailable("webfetch_blocked", "a bot wall stands before it")
    title_parts = re.split(r" [-–—|·] ", title)
    if is_stub and any(map(_LOGIN_TITLE.fullmatch, title_parts)):
        raise Unavailable("webfetch_blocked", "it asks for a login")
    heading = "\n".join([title, text.partition("\n")[0][:80]])
    for reason, pattern in _ERROR_HEADINGS.items():
        # A site's links can make its error page long; then only its title tells.
        if any(map(pattern.fullmatch, title_parts)) or (is_stub and pattern.search(heading)):
            raise Unavailable(reason, "it is an error page")
    is_notice = len(text) < _NOTICE_CHARACTERS
    if is_notice and pdf_promised:
        raise Unavailable("pdf_extraction_failed", "a notice came in place of the PDF")
    asks_for_browser = is_notice and _SHELL.search(text)
    is_only_a_menu = len(text) < 60 and b"<script" in body
    if text in ("", title) or asks_for_browser or is_only_a_menu:
        raise Unavailable("webfetch_empty_body", "it shows no text without a browser")


def _is_wall(body: bytes) -> bool:
    lines = re.sub(r"<[^<>]*>", "\n", body[:50_000].decode(errors="replace"))
    return bool(_WALL_MARKUP.search(body) or _WALL.search(lines))
