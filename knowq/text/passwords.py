"""Credentials with no shape of their own. They are known by their place: a login, or after a name.

Documentation is full of such places, so a value must also be no placeholder, reference or prose.
A password may be any other word. A token or a key must look random.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CHUNK = 1 << 20  # Names are sought in a lower-case copy, which must not be of a whole large file.
_OVERLAP = 5000

# The literal opening of each name, and its rest.
_PASSWORD_NAMES = {
    "pass": r"(?:wd|wor[dt]|phrase|code|(?<=[_.-]pass)|(?<=storepass)|(?<!bypass)(?=[\"']?[:=]))",
    "pw": r"(?:d|(?<=[_.-]pw)|(?<=rootpw)|(?<=bindpw)|(?<=\bpw)(?= ?[:=]))",
    "pswd": "",
    "密码": "",
}
_SECRET_NAMES = {
    "secret": "s?",
    "token": "s?",
    "key": "s?",
    "cred": "(?:ential)?s?",
    "auth": "(?:ori[sz]ation|entication)?",
    "bearer": "",
    "cookie": r"(?:: [\w.-]{1,40}(?==))?",
    "_pat": "",
    "_salt": "",
    "sonar.login": "",
    "sig": "(?<=[?&-]sig)(?:nature)?(?==)",
    "密钥": "",
    "令牌": "",
}
# With one of these words beside it, a name is of something that is no secret.
_HARMLESS_BEFORE = (
    r"(?:pub(?:lic|lishable)?(?:[\W_]?key)?|idempoten\w+|cache|primary|foreign|partition|sort|row"
    r"|object|routing|dedup\w*|unique|lookup|host|site|gpg|pgp|page|next|continuation|cursor|sync"
    r"|lease|lock|fencing|[cx]srf|hashed|resource)[\W_]?$"
)
_HARMLESS_AFTER = (
    r"(?:ids?|name|file|path|dir|ur[il]|endpoint|hash|digest|sha\d*|fingerprint|type|version|arn"
    r"|ref|len(?:gth)?|size|ttl|expir\w+|prefix|field|header|label|policy|regex|pattern)$"
)
# Alone, "key" and "token" also name hashes and UUIDs. After one of these words they do not.
_TELLING_BEFORE = (
    r"(?:api|access|secret|private|auth|sign(?:ing)?|encryption|master|licen[sc]e|app(?:lication)?"
    r"|client|account|service|subscription|admin|shared|consumer|deploy|write|refresh|bot|bearer)"
    r"[\W_]?$"
)

_VALUE = (
    r"(?:(?P<quote>[\"'`“‘])(?P<quoted>[^\n\"'`”’]{4,2000}?)\\?[\"'`”’]"
    r"|(?P<bare>(?:[!#-%(-+\--:<-_a-~]|&(?!&|\w{1,30}[=;])){4,500}+))"
)
# What leads from a name to its value, in settings, code, markup, tables, commands and prose.
_ASSIGNMENT = (
    r"(?P<suffix>(?:[_.-]?[a-z0-9]{1,20}+){0,3}?)[\\\"'`*\]]{0,3}+(?: \([\w ]{1,20}\)\**)?"
    r"(?:(?:\s{1,40}+|,\s{0,40}+\"|</\w{1,9}>\s{0,40}+<)(?:value\"? ?[:=>]|string>)"
    r"|(?::? &?str(?:ing)?)?[^\S\n]{0,40}+(?P<sign>[:?+.!=]{0,3}=>?|[:：]|(?<=[\"']),(?= ?[\"']))"
    r"|(?P<tag>>)(?=\s{0,40}+[^\s<]{4,2000}+\s{0,40}+</)\s*+"
    r"|(?P<word> is:?| was| to|[是为]| {1,40}\|(?= )|\((?=[\"'])|(?=[ \t])))"
    r"(?:\*\*(?= ))?+(?P<gap>[^\S\n]{0,40}+)(?:\\|[@bru](?=[\"']))?"
    r"(?:(?P<scheme>[\"']?(?:basic|bearer|token|bot|apikey)) (?=\S))?" + _VALUE
)
# A few words may stand between a name and a value that can be nothing but a credential.
_NEARBY = (
    r"(?![a-z])(?P<between>(?:[^/.;\n]|\.(?=\w)|(?<=<)/){0,48}?(?:\s{1,40}+(?:```\w*\s++)?)?)"
    r"(?<![\w+/.~-])(?!//)(?P<value>[\w+/.~-]{20,2000}+=*)"
)
_DIGEST_NEARBY = r"sha\d|hash|fingerprint|ssh-|(?:\b|_)id\b|public|\$"

_USER_AND_PASSWORD = r"[ =]{0,9}+(?P<user>[^\s:]{0,100}+):[\"']?(?P<value>[^\s\"'`]{1,200}+)"
_PASSWORD = r"[\"']?(?P<value>(?!-)[^\s\"'`]{4,200}+)"
_ARGUMENTS = r"(?:[^\n|;`]|(?<=\\)\n|(?<=\\\r)\n){0,300}?\s"
# The literal opening of each place where a login stands without a name, and its rest.
_LOGINS = {
    "://": r"(?P<user>[^\s/:@\"'`]{0,200}+):(?!\d+[?#])(?P<value>[^\s/\"`]{1,200})@[\w\[$<{]",
    ":thin:": r"(?P<user>\w{1,100}+)/(?P<value>[^\s@]{1,200}+)@",
    ":": r"(?P<value>[^\s:@]{4,200}+)@(?:tcp|unix)\(",
    "curl": rf"{_ARGUMENTS}(?:-[a-z]{{0,4}}u|--(?:proxy-)?user){_USER_AND_PASSWORD}",
    "--auth": _USER_AND_PASSWORD,
    "mysql": rf"{_ARGUMENTS}-p{_PASSWORD}",
    "mongo": rf"(?:sh|dump|restore)?(?= -| mongodb){_ARGUMENTS}-p {_PASSWORD}",
    " login": rf"(?= ){_ARGUMENTS}-p {_PASSWORD}",
    "sshpass": rf" -p ?{_PASSWORD}",
    "sqlcmd": rf"{_ARGUMENTS}-p ?{_PASSWORD}",
    "redis-cli": rf"{_ARGUMENTS}-a {_PASSWORD}",
    "machine ": rf"\S{{1,200}}+\s+login \S{{1,200}}+\s+password {_PASSWORD}",
    "requirepass": rf" (?=\S*\d){_PASSWORD}",
    "identified ": rf"(?:with \w{{1,40}} )?by (?=[\"']|[a-z]+\d+[a-z]+\d){_PASSWORD}",
}
_TOKEN_LOGINS = {
    "://": r"(?P<value>[\w-]{20,200}+)(?::|:x-oauth-basic)?@\w",
    "-u ": r"[\"']?(?P<value>[\w-]{20,200}+):(?![^\s\"'`])",
}

_STAND_IN_WORDS = (
    r"\.\.\.|…|\*\*\*|xxx|your|example|sample|placeholder|redacted|change.?(?:me|it|this)"
    r"|replace|dummy|fake|insert|(?:^|[_ -])(?:here|todo|tbd)$"
)
# A reference or a template; an address; a hash or a cipher text.
_REFERENCE = (
    r"^[<{\[]\S*[>}\]]$|^<|^[$%@!&*][a-z_:.]+\d?%?$|^\$\d|[$#]\{|\$\([a-z_]{2}|\{\{|<\w+>|://|^arn:"
    r"|^\$(?:argon|scrypt|apr1|y\$)|^(?:sha\d+[:-]|pbkdf2|\{s?sha|enc[\[(]|pk_)"
)
_NO_PASSWORD = r"^[{\[(=\\]|<\w.*>|%[s(]|^(.)\1*$|^[~.]{0,2}/|^[a-z_-]*(?:password|_key)[a-z_-]*$"
# Words that describe a password instead of being one, alone or joined: `my-db-password`.
_DESCRIPTION = (
    r"(?i)(?:[\W_]|pass(?:word|wd|phrase)?|pwd|(?<=.)pw|secret|token|key|api|access|auth|my|the"
    r"|user(?:name)?|some|new|old|db|test(?:ing)?|foo|bar|baz|str(?:ing)?|value|text|none|null|nil"
    r"|true|false|required|optional|hidden|masked|empty|unset|密码){1,8}+\d?"
)
_VARIABLE = r"\$?[A-Z]+\d?(?:_[A-Z]+\d?)+|(?:env|vault|ssm|op|file|secrets?):.*"
_CALL = r"[A-Za-z_][\w:-]*+(?:(?:\.|->)[A-Za-z_]\w*+)*+[(\[].*"
_ATTRIBUTE = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+"
_WORDS = r"[A-Za-z]+(?:[_/-][A-Za-z]+)*[!?]?"
_TERM = r"(?i:argon|sha|md|pbkdf|base|utf|aes|oauth|[hr]s|u?int|bytes)-?\d+[\w-]*|v?\d+[-+.].*"
_HASH = r"(?i)[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# Each letter, then those that often follow it. These pairs are nine tenths of those in English
# words, and a quarter of those in random letters.
_FOLLOWERS = (
    "abcdgiklmnprstuy baeloru caehiklortu daeiorsu eacdeflmnprstvwxy faefio gehiru haeio "
    "iacdefglmnoprstv keis ladeilostuy maeimop nacdeginost oacdklmnoprstuvw paeiloprstu qu "
    "radeikmnorstuy sacehiopstu tacehilorstuy uacelmnprst vaei waeio ys"
)
_COMMON_PAIRS = {row[0] + each for row in _FOLLOWERS.split() for each in row[1:]}
_SHORTEST_RANDOM, _FEWEST_PAIRS, _JUDGED_CHARACTERS = 12, 8, 80


class Credential(NamedTuple):
    start: int
    end: int
    kind: str


class _Name(NamedTuple):
    before: str
    word: str
    is_of_password: bool

    @property
    def is_flag(self) -> bool:
        return bool(re.search(r"(?<!\S)--?[\w-]*$", self.before))

    @property
    def is_telling(self) -> bool:
        """As are "API key", `MAPS_KEY` and `?key=`."""
        is_variable = self.before.endswith("_") and self.word.isupper()
        is_in_query = self.before.endswith(("?", "&"))
        return is_variable or is_in_query or bool(re.search(_TELLING_BEFORE, self.before.lower()))


def passwords_in(text: str) -> Iterator[Credential]:
    names = _PASSWORD_NAMES | _SECRET_NAMES
    readers = ((_LOGINS, _login), (_TOKEN_LOGINS, _token_as_login), (names, _named))
    for offset in range(0, len(text), _CHUNK):
        before = min(offset, _OVERLAP)
        # This capital alone has a longer lower case, which would shift the positions.
        chunk = text[offset - before : offset + _CHUNK + _OVERLAP].replace("İ", "I")
        lower = chunk.lower()
        for places, read in readers:
            for opening, rest in places.items():
                pattern = re.compile(opening + rest) if opening in lower else None
                for place in pattern.finditer(lower, before) if pattern else ():
                    if place.start() < before + _CHUNK and (found := read(place, chunk, opening)):
                        shift = offset - before
                        yield Credential(shift + found.start, shift + found.end, found.kind)


def is_random(value: str) -> bool:
    """Whether a machine drew it, as against words, numbers and names that a person joined."""
    if len(value) < _SHORTEST_RANDOM or " " in value or not value.isascii():
        return False
    if re.fullmatch(_HASH, value):
        return not value.isdigit() and len(set(value)) > 4
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", value[-_JUDGED_CHARACTERS:])
    pairs = re.findall(r"(?=([^ _./:-]{2}))(?!\d\d)", words)
    common = sum(each.lower() in _COMMON_PAIRS and not _is_hump(each) for each in pairs)
    return len(pairs) >= _FEWEST_PAIRS and 2 * common < len(pairs) and len(set(value)) > 6


def _is_hump(pair: str) -> bool:
    return pair[0].islower() and pair[1].isupper()


def _login(place: re.Match[str], text: str, opening: str) -> Credential | None:
    start, end = place.span("value")
    # `guest:guest` and `postgres:postgres` are well-known defaults, and `-p 80:80` maps a port.
    is_default = place["value"] == place.groupdict().get("user", "").strip("\"'")
    is_port = opening != "://" and re.fullmatch(r"[\d:]+", place["value"])
    if is_default or is_port or _is_stand_in(text[start:end]):
        return None
    return Credential(start, end, f"password in a {'URL' if ':' in opening else 'command'}")


def _token_as_login(place: re.Match[str], text: str, opening: str) -> Credential | None:
    start, end = place.span("value")
    is_real = is_random(text[start:end]) and not _is_elsewhere(text[start:end])
    return Credential(start, end, "token as a login") if is_real else None


def _named(found: re.Match[str], text: str, opening: str) -> Credential | None:
    lower, (start, end) = found.string, found.span()
    if text[end : end + 1].islower():  # As in "keyboard" and "author".
        return None
    name = _Name(text[max(start - 30, 0) : start], text[start:end], opening in _PASSWORD_NAMES)
    assigned = re.compile(_ASSIGNMENT).match(lower, end)
    span = (assigned and _assigned(assigned, name, text)) or _nearby(lower, end, text)
    if not span or re.search(_HARMLESS_BEFORE, name.before.lower()):
        return None
    if assigned and re.search(_HARMLESS_AFTER, assigned["suffix"]):
        return None
    return Credential(*span, "assigned password" if name.is_of_password else "assigned secret")


def _assigned(assigned: re.Match[str], name: _Name, text: str) -> tuple[int, int] | None:
    start, end = assigned.span("quoted" if assigned["quote"] else "bare")
    value = text[start:end]
    if not assigned["quote"]:  # It may end a sentence, a line of JSON text or an element.
        value = value.partition("\\n")[0].partition("</")[0].rstrip(".:)]}\\")
    is_real = _is_secret(value, name, assigned) or _is_password(value, name, assigned)
    return (start, start + len(value)) if is_real else None


def _nearby(lower: str, position: int, text: str) -> tuple[int, int] | None:
    nearby = re.compile(_NEARBY, re.A).match(lower, position)
    if not nearby or re.search(_DIGEST_NEARBY, nearby["between"]):
        return None
    start, end = nearby.span("value")
    value = text[start:end].rstrip(".")
    return (start, start + len(value)) if _is_token(value) else None


def _is_secret(value: str, name: _Name, assigned: re.Match[str]) -> bool:
    if not is_random(value) or _is_elsewhere(value):
        return False
    if not assigned["quote"] and re.match(r"[A-Za-z_.]{3,}\d{0,3}[(\[]", value):  # A call.
        return False
    if name.is_telling or assigned["scheme"] or _is_token(value):
        return True
    # What is left may be a hash or a UUID, as in "Fix auth 3f9a1c20…" or "the lease's token: …".
    word, is_uuid = name.word.lower(), "-" in value and re.fullmatch(_HASH, value)
    is_stated = assigned["word"] != "" or name.is_flag or word == "bearer"
    return is_stated and not word.startswith("key") and not (word.startswith("token") and is_uuid)


def _is_password(value: str, name: _Name, assigned: re.Match[str]) -> bool:
    if not name.is_of_password:
        return False
    is_quoted = assigned["quote"] in ('"', "'", "“", "‘")
    is_code = not is_quoted and re.fullmatch(f"{_CALL}|{_ATTRIBUTE}", value)
    if len(value) < 4 or is_code or _is_stand_in(value):
        return False
    if assigned["word"] is not None or assigned["suffix"]:  # In prose, most words are just words.
        is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]{2}", value)
        return bool(is_mixed and re.fullmatch(r"[!-~]{7,}", value) and not _is_name(value))
    if is_quoted:
        # After a colon, a phrase is a label or a message, as in a file of translations.
        is_phrase = " " in value or not value.isascii()
        is_label = is_phrase and assigned["sign"] in (":", "：", "=>", ",")
        is_listed = assigned["sign"] == "," and re.fullmatch(_WORDS, value)
        return value == value.strip() and not (is_label or is_listed)
    # A bare word is prose or a variable, except in `DB_PASSWORD=word` and `--password=word`.
    is_tight = assigned["sign"] == "=" and not assigned["gap"]
    is_setting = assigned["tag"] or (is_tight and (name.is_flag or name.word[0].isupper()))
    is_word = not is_setting and re.fullmatch(_WORDS, value)
    return not (is_word or " " in value or re.fullmatch(_TERM, value))


def _is_token(value: str) -> bool:
    """Random in a way that hashes, UUIDs and the ids of things are not."""
    is_mixed = len(value) >= 20 and not (value.islower() or value.isupper())
    return is_mixed and is_random(value) and not _is_elsewhere(value)


def _is_name(value: str) -> bool:
    """Of an algorithm, a version, a file or a ticket."""
    return bool(re.fullmatch(rf"{_TERM}|[A-Za-z]+-\d+|#\d+|.*[/=].*|[0-9a-f]{{7,40}}", value))


def _is_elsewhere(value: str) -> bool:
    return bool(re.search(f"{_STAND_IN_WORDS}|{_REFERENCE}", value[:_JUDGED_CHARACTERS].lower()))


def _is_stand_in(value: str) -> bool:
    return bool(
        _is_elsewhere(value)
        or re.search(_NO_PASSWORD, value[:_JUDGED_CHARACTERS].lower())
        or re.fullmatch(_DESCRIPTION, value)
        or re.fullmatch(_VARIABLE, value)
    )
