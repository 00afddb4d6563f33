"""The settings that hooks need. Loading them all is slow, so that is done only if need be."""

import os
from contextlib import suppress
from pathlib import Path

from knowq.system.home import home_dir


def plain_setting(name: str, root: Path) -> str | None:
    """As it is written, in the environment or else in `config.toml`."""
    setting = os.environ.get(f"KNOWQ_{name.upper()}", "").strip() or None
    with suppress(OSError):
        if not setting and name.encode() in _config_bytes():
            from knowq.project.settings import load_settings

            setting = getattr(load_settings(root), name)
    return None if setting is None else str(setting)


def is_off(setting: str | None) -> bool:
    return (setting or "").strip().lower() in ("off", "false", "no", "none", "0")


def _config_bytes() -> bytes:
    return (home_dir() / "config.toml").read_bytes().replace(b"\0", b"").lower()
