"""The files that a block is about, and the records that it supersedes."""

import json
from contextlib import suppress
from dataclasses import dataclass

from knowq.text.front_matter import flow
from knowq.text.names import names_in
from knowq.vaults.base import Item, with_references

MOST = 200


@dataclass(frozen=True, slots=True)
class References:
    files: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.files or self.supersedes)

    @classmethod
    def read(cls, fields: dict[str, str]) -> "References":
        """Raises ValueError. Other tools' `Files` and `Supersedes` fields are content."""
        if "knowqfiles" not in fields and "knowqsupersedes" not in fields:
            return NO_REFERENCES
        return cls(
            _listed(fields.get("knowqfiles", "")), _listed(fields.get("knowqsupersedes", ""))
        )

    @property
    def fields(self) -> dict[str, str]:
        listed = {"Knowq Files": self.files, "Knowq Supersedes": self.supersedes}
        return {label: flow(values) for label, values in listed.items() if values}

    @property
    def as_text(self) -> str:
        """What follows the payload in its fingerprint, and on a server that has no such fields."""
        if not self:
            return ""
        listed = {"Files": self.files, "Supersedes": self.supersedes}
        return "".join(f"\n\n{k}: {', '.join(sorted(v))}" for k, v in listed.items() if v)

    def are_in(self, item: Item) -> bool:
        older = set(self.supersedes) - {item.id}
        return set(self.files) <= set(item.files) and older <= set(item.supersedes)

    def added_to(self, item: Item) -> Item:
        return with_references(item, self.files, self.supersedes)


NO_REFERENCES = References()


def _listed(written: str) -> tuple[str, ...]:
    """A JSON list, or as a person types it."""
    if written.startswith("[") and written.count("[") != written.count("]") and '"]' not in written:
        raise ValueError("It is not closed.")
    values = names_in(written)
    try:
        with suppress(json.JSONDecodeError):
            values = json.loads(written) if written.startswith("[") else values
    except RecursionError:
        raise ValueError("It is nested.") from None
    if len(values) > MOST or not all(isinstance(each, str) for each in values):
        raise ValueError("It is no short list of texts.")
    "".join(values).encode()  # An escaped half of a surrogate pair raises a ValueError too.
    return tuple(sorted({name for each in values if (name := each.strip().strip("`"))}))
