"""Spot likely credentials in text, so that they are neither stored nor shown."""

import re

from knowq.text.passwords import passwords_in

# Each pattern starts with a literal, which keeps a scan linear and fast on large files.
_SHAPES = {
    "private key": r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----",
    "AWS access key": r"A(?<!\wA)(?:KIA|SIA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    "AWS secret key": r"_(?i:secret_access_key)[\"' ]{0,3}[=:][\"' ]{0,3}[A-Za-z0-9/+]{40}",
    "GitHub token": r"g(?<!\wg)(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})",
    "GitLab token": r"glpat-[\w-]{20,}",
    "Slack token": r"xox[abeprs]-[A-Za-z0-9-]{16,}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20,}",
    "Google API key": r"AIza[\w-]{35}",
    "Azure storage key": r"AccountKey=[A-Za-z0-9/+]{60,}",
    "Stripe key": r"k_(?<=[sr]k_)live_[A-Za-z0-9]{16,}",
    "npm token": r"npm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgE[\w-]{40,}",
    "Hugging Face token": r"hf_(?<!\whf_)[A-Za-z0-9]{34,}",
    "SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "Tavily key": r"tvly-(?:dev-|prod-)?[A-Za-z0-9]{20,}",
    "API key": r"sk-(?<![\w-]sk-)(?:(?:ant|proj|svcacct)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "Knowz API key": r"k(?:(?<!\wk)|(?<=\buk))(?:z|sh)_(?=[\w-]{0,60}?[0-9A-Z])[\w-]{17,}",
    "signed web token": r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{16,}",
    "bearer token": r"Bearer (?=[\w.~+/-]{0,60}?[0-9])[\w.~+/-]{32,}",
}
_PATTERNS = {kind: re.compile(shape, re.ASCII) for kind, shape in _SHAPES.items()}
_PRIVATE_KEY = re.compile(
    _SHAPES["private key"] + r"(?:(?:(?!-----).){0,10000}+-----END [A-Z0-9 ]{0,50}+-----"
    r"|(?:(?:[\s>]|\\n)++[A-Za-z0-9+/=]{20,}+)*+)",
    re.DOTALL,
)
_URL_LOGIN = re.compile(r"://([^\s/:@]{0,200}):[^\s/]{1,400}@")
_URL_KEY = re.compile(r"([?&](?:api_?key|key|token|password)=)[^\s&\"']+", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"x{8}|\*{4}|your[_-]", re.IGNORECASE)


def find_credential(text: str) -> str | None:
    """The kind of the first likely credential in `text`, such as "GitHub token"."""
    for kind, pattern in _PATTERNS.items():
        for found in pattern.finditer(text):
            if not _PLACEHOLDER.search(found[0]):
                return kind
    return next((password.kind for password in passwords_in(text)), None)


def redact(text: str) -> str:
    """Text that is safe to log or print: tokens and passwords are masked."""
    text = _URL_KEY.sub(r"\1***", _URL_LOGIN.sub(r"://\1:***@", text))
    for pattern in _PATTERNS.values():
        text = pattern.sub("***", text)
    return _without_passwords(text)


def mask_credentials(document: str) -> str:
    """Unlike `redact`, this leaves placeholders alone, and takes a private key's lines too."""
    for pattern in (_PRIVATE_KEY, *_PATTERNS.values()):
        document = pattern.sub(lambda found: found[0] if _is_example(found) else "***", document)
    return _without_passwords(document)


def _is_example(found: re.Match[str]) -> bool:
    return found.re is not _PRIVATE_KEY and bool(_PLACEHOLDER.search(found[0]))


def _without_passwords(text: str) -> str:
    pieces, done = [], 0
    for start, end, _ in sorted(passwords_in(text)):
        pieces += [text[done:start], "***"] if start >= done else []
        done = max(done, end)
    return "".join(pieces) + text[done:]
