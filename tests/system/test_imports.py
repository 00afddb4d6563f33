import subprocess
import sys


def modules_after(code):
    program = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_curators_load_their_http_client_without_its_command_line():
    loaded = modules_after("import knowq.curate.preload, knowq.curate.job")
    assert "httpx2" in loaded and not loaded & {"rich", "httpx2._main"}


def test_an_extra_that_one_library_went_without_is_there_for_the_next():
    code = """
from workers.worker import import_without
import_without("billiard.util", "cffi")
sys.modules["billiard.util"].set_pdeathsig(0) if sys.platform == "linux" else None
assert "cffi" not in sys.modules
import cffi
"""
    assert {"billiard.util", "cffi"} <= modules_after(code)
