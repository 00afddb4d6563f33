import os
import shutil

import pytest


def require_tool(name):
    """The program's path. Without it the test skips, but in CI it fails."""
    if path := shutil.which(name):
        return path
    end = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return end(f"{name} is not on PATH")
