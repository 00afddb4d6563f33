"""Notice a slip in the files that a new record names, while its writer can still mend it."""

import os
from collections.abc import Iterable
from pathlib import Path


def missing_files(root: Path, paths: Iterable[str]) -> list[str]:
    """A warning, or none. It is no error, since the file may be still to come."""
    if not (paths := list(paths)):
        return []
    from knowq.aging.claims import tidy

    missing = [
        path
        for path in tidy(paths)
        if path.startswith(("/", "../")) or not os.path.lexists(root / path)
    ]
    advice = "Name each file or folder in full, from the project's root."
    return [f"The project has no {' and no '.join(missing)}. {advice}"] if missing else []
