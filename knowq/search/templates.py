"""Read a text that follows a vault's content template, without the template's markers."""

import re

_MARKER = re.compile(
    r"(?<!\S)\**+\[(CONTEXT|INSIGHT|RATIONALE|PATTERN|EXAMPLE|GOAL|OUTCOME|NODES|DURATION|SUMMARY"
    r"|TAGS)\](?!\():?\**+:?"
)


def without_markers(text: str, *, with_context: bool = True) -> str:
    """Each part becomes a sentence. The tags are only there to be searched."""
    before, *parts = _MARKER.split(text)
    said = [before.strip()]
    for name, part in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if name == "TAGS":
            said.append(part.partition("\n")[2].strip())
        elif with_context or name != "CONTEXT":
            said.append(part + "." * part[-1:].isalnum())
    return "\n\n".join(filter(None, said)) if parts else text
