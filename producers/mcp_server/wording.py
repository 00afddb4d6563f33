"""Reword advice that was written for the command line, for an agent that has only the tools."""

import re
from collections.abc import Collection

from knowq import KnowqError
from knowq.text.credentials import redact

_TOOLS = {
    name: name for name in ("search", "list", "show", "brief", "check", "flush", "digest", "curate")
}
_TOOLS["jobs wait"] = "job_result"
_COMMAND = re.compile(rf"`knowq ({'|'.join(_TOOLS)})(?: [^-`\s]+)?`")
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]+)")
_SENTENCE_END = re.compile(r"(?<=\.)\s+")
# Advice that has no counterpart among the arguments.
_REWORDED = {
    " or, if it is harmless, pass --allow-secret": "; only the user can save it as it is",
    " with --body or on stdin": " as `body`",
    "un the command again": "un the tool again",
}


def explain(error: KnowqError, arguments: Collection[str] = ()) -> str:
    """`arguments` are those of the tool that failed."""
    return redact(" ".join(f"{error.cause} {for_agent(error.fix, arguments)}".split()))


def for_agent(advice: str, arguments: Collection[str] = ()) -> str:
    for written, reworded in _REWORDED.items():
        advice = advice.replace(written, reworded)
    advice = _COMMAND.sub(lambda found: f"the `{_TOOLS[found[1]]}` tool", advice)
    return " ".join(_sentence(each, arguments) for each in _SENTENCE_END.split(advice))


def _sentence(sentence: str, arguments: Collection[str]) -> str:
    """A flag becomes the tool's argument. What only a command can do is left to the user."""

    def as_argument(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"`{name}`" if name in arguments else flag[0]

    if not re.search(r"`knowq [^`]*--", sentence):
        sentence = _FLAG.sub(as_argument, sentence)
    if sentence.startswith("the `"):
        sentence = f"T{sentence[1:]}"
    if _FLAG.search(sentence):
        return f"For the user, on knowq's command line: {sentence}"
    return sentence
