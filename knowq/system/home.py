"""The user's knowq folder: `config.toml`, logs and the embedded stack's state."""

import os
from pathlib import Path


def home_dir() -> Path:
    if configured := os.environ.get("KNOWQ_HOME"):
        return Path(configured).expanduser().resolve()
    import platformdirs  # Slow to import, and hooks come through here.

    return platformdirs.user_data_path("knowq").resolve()


def ensure_home() -> Path:
    home = home_dir()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def log_file(name: str) -> Path:
    """The path of a log, in a folder that exists."""
    logs = ensure_home() / "logs"
    logs.mkdir(mode=0o700, exist_ok=True)
    return logs / f"{name}.log"
