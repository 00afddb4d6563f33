import os
import shutil
import subprocess
from functools import cache

import pytest


def require_tool(name):
    """The program's path. Without it the test skips, but in CI it fails."""
    if path := shutil.which(name):
        return path
    end = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return end(f"{name} is not on PATH")


def hiding(folder):
    """Words before a command, which then runs in a mount namespace where `folder` is empty."""
    mount = 'mount -t tmpfs none "$0" && cd / && exec "$@"'
    return [*_unshare(), "sh", "-c", mount, str(folder)] if folder else []


@cache
def _unshare():
    command = [require_tool("unshare"), "--mount", *["--map-root-user"] * bool(os.geteuid())]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    return command
