"""Spot likely credentials in text, so that they are neither stored nor shown.

Hooks run this, so a pattern is compiled only for a text that holds its opening. Large files pass
through it too, so each pattern starts with a literal and looks a bounded way ahead.
"""

import re
from collections.abc import Iterable, Iterator

from knowq.text.passwords import Credential, is_random, passwords_in

# The kind, the literal opening and the rest of each token that shows by itself what it is.
_SHAPES = (
    (
        "private key",
        "-----BEGIN ",
        r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?s:(?!-----).){0,10000}+-----END [A-Z0-9 ]{0,50}+-----"
        r"|(?:(?:[\s>]|\\n)++[A-Za-z0-9+/=]{20,}+)*+)",
    ),
    ("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("AWS access key", "AKIA", r"(?<!\w....)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("AWS access key", "ASIA", r"(?<!\w....)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("GitHub token", "gh", r"(?<!\wgh)[pousr]_[A-Za-z0-9]{30,}"),
    ("GitHub token", "github_pat_", r"\w{30,}"),
    (
        "GitLab token",
        "gl",
        r"(?<!\wgl)(?:pat-|(?:pt|d|r|cb|f|im|soa)t-(?=[\w-]{0,20}?\d))[\w-]{20,}",
    ),
    ("Slack token", "xox", r"[abeoprs]-[A-Za-z0-9-]{16,}"),
    ("Slack token", "xapp-", r"\d-[A-Za-z0-9-]{16,}"),
    ("Slack webhook", "hooks.slack.com/", r"[a-z]{1,20}/T\w{6,20}/(?:\w{6,20}/){1,2}\w{20,}"),
    ("Discord webhook", "/api/webhooks/", r"\d{17,20}/[\w-]{60,}"),
    ("Teams webhook", "/IncomingWebhook/", r"[a-f0-9]{32}/[a-f0-9-]{36}"),
    ("Telegram token", ":AA", r"(?<=\d{8}:AA)[\w-]{33}(?![\w-])"),
    ("Google API key", "AIza", r"[\w-]{35}"),
    ("Google token", "ya29.", r"[\w.-]{30,}"),
    ("Google token", "1//0", r"[\w-]{60,}"),
    ("Google client secret", "GOCSPX-", r"[\w-]{28}"),
    ("Azure storage key", "AccountKey=", r"[A-Za-z0-9/+]{60,}"),
    ("Azure client secret", "Q~", r"(?<=[\w~.]{3}\dQ~)[\w~.-]{31,34}(?![\w~])"),
    ("Sentry token", "sntrys_eyJ", r"[\w+/=]{60,}"),
    ("Sonar token", "sq", r"(?<!\wsq)[apu]_[a-f0-9]{40}"),
    ("Meta token", "EAA", r"(?<![\w+/]EAA)[A-Za-z0-9]{100,}+(?![+/=])"),
    ("Square token", "sq0", r"(?:atp|csp)-[\w-]{22,}"),
    ("Stripe key", "k_", r"(?<=[sr]k_)(?:live|test)_[A-Za-z0-9]{16,}"),
    ("npm token", "npm_", r"[A-Za-z0-9]{36}"),
    ("PyPI token", "pypi-AgE", r"[\w-]{40,}"),
    ("Hugging Face token", "hf_", r"(?<!\whf_)[A-Za-z0-9]{34,}"),
    ("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("Vault token", "hvs.", r"[\w-]{24,}"),
    ("Shopify token", "shp", r"(?:at|ca|pa|ss)_[a-f0-9]{32}"),
    ("DigitalOcean token", "do", r"[opr]_v1_[a-f0-9]{64}"),
    ("Atlassian token", "ATATT3", r"[\w=-]{100,}"),
    ("Docker token", "dckr_", r"[op]at_[\w-]{27,}"),
    ("Databricks token", "dapi", r"(?<!\wdapi)[a-f0-9]{32}"),
    ("Postman key", "PMAK-", r"[a-f0-9]{24}-[a-f0-9]{34}"),
    ("New Relic key", "NRAK-", r"[A-Z0-9]{27}"),
    ("Tavily key", "tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{20,}"),
    ("API key", "sk-", r"(?<![\w-]sk-)(?:(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}|[^\W_]{32,})"),
    ("Knowz API key", "kz_", r"(?:(?<!\wkz_)|(?<=\bukz_))(?=[\w-]{0,60}?[0-9A-Z])[\w-]{17,}"),
    ("Knowz API key", "ksh_", r"(?:(?<!\wksh_)|(?<=\buksh_))(?=[\w-]{0,60}?[0-9A-Z])[\w-]{17,}"),
    ("signed web token", "eyJ", r"(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{16,}"),
)
# Most services now put a short prefix before a long random tail. Ids of that form are shorter.
_TAIL = r"([A-Za-z0-9]{32,}+)(?![./+]\w|=)[\w-]*"
_PREFIX = r"(?<![\w./%+#-])(?!pk_|sha\d)(?:[a-z][a-z0-9]{1,9}[_-]){1,3}$"
_LONGEST_PREFIX = 33
_PLACEHOLDER = r"(?i)x{8}|\*{4}|your[_-]"
_URL_LOGIN = r"://[^\s/:@]{0,200}:([^\s/]{1,400})@"
_URL_KEY = r"(?i)[?&](?:api_?key|key|token|password)=([^\s&\"']+)"


def find_credential(text: str) -> str | None:
    """The kind of a likely credential in `text`, such as "GitHub token"."""
    return next((each.kind for each in _credentials_in(text)), None)


def mask_credentials(document: str) -> str:
    """The text with `***` for whatever `find_credential` would find."""
    return _masked(document, ((start, end) for start, end, _ in _credentials_in(document)))


def redact(text: str) -> str:
    """For a message or a log. It also masks a URL's password or key that looks like an example."""
    for sign, pattern in (("://", _URL_LOGIN), ("=", _URL_KEY)):
        if sign in text:
            text = _masked(text, (found.span(1) for found in re.finditer(pattern, text)))
    return mask_credentials(text)


def _credentials_in(text: str) -> Iterator[Credential]:
    for kind, opening, rest in _SHAPES:
        for found in re.finditer(re.escape(opening) + rest, text, re.A) if opening in text else ():
            if kind == "private key" or not re.search(_PLACEHOLDER, found[0]):
                yield Credential(*found.span(), kind)
    yield from passwords_in(text)
    for found in (each for joint in "_-" for each in re.finditer(joint + _TAIL, text, re.A)):
        start, tail = found.start(1), found[1]
        prefix = re.compile(_PREFIX, re.A).search(text, max(start - _LONGEST_PREFIX, 0), start)
        if prefix and not (tail.islower() or tail.isupper()) and is_random(tail):
            yield Credential(prefix.start(), found.end(), "access token")


def _masked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces += [text[done:start], "***"] if start >= done else []
        done = max(done, end)
    return "".join(pieces) + text[done:]
