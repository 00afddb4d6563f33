"""What a block made by `import` says of its file, besides the title, category and text."""

from dataclasses import asdict, dataclass
from functools import cache

from pydantic import TypeAdapter

from knowq.vaults.versions import Version


@dataclass(frozen=True, slots=True)
class Imported:
    origin: str
    """A digest of what the file is known by."""
    id: str = ""
    created: str = ""
    updated: str = ""
    front: str = ""
    exported_as: str = ""
    """The item's content digest when it was exported."""
    versions: tuple[Version, ...] = ()
    earlier_digest: str = ""
    """The content digest that the same file had when its first heading was its title."""

    @property
    def line(self) -> str:
        from knowq.text.front_matter import flow

        return flow({name: value for name, value in asdict(self).items() if value})

    @staticmethod
    def parse(line: str) -> "Imported":
        return _adapter().validate_json(line)


@cache
def _adapter() -> TypeAdapter[Imported]:
    return TypeAdapter(Imported)
