"""The public class, as a user's program calls it."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import pytest

from knowq import Knowq, KnowqError, StillRunning, UsageError
from knowq.jobs import kinds

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.fixture
def api(knowq):
    with mock.patch.dict(os.environ, knowq.env, clear=True):
        yield Knowq(knowq.project)


def test_importing_the_package_loads_nothing_heavy():
    script = (
        "import sys, knowq; assert 'pydantic' not in sys.modules\n"
        "knowq.Knowq; assert not {'celery', 'redis', 'httpx2'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_results_have_the_commands_json_fields(api, knowq):
    api.init()
    saved = api.save("Fares", body="Whole cents.", category="Decision")
    item = saved.applied[0].id
    assert (saved.created, saved.applied[0].key) == (1, saved.key)
    assert api.amend(item, "Round once.").amended == 1
    for result, command in [
        (api.search("cents"), ["search", "cents"]),
        (api.list(), ["list"]),
        (api.show(item, versions=True), ["show", item, "--versions"]),
        (api.pending(), ["pending"]),
        (api.flush(dry_run=True), ["flush", "--dry-run"]),
        (api.job(saved.job_id), ["jobs", "show", saved.job_id]),
    ]:
        assert result.model_dump(mode="json") == knowq.json(*command)


def test_a_job_need_not_be_waited_for(api):
    api.init()
    submitted = api.save("Fares", "Whole cents.", no_wait=True)
    assert not submitted.ended
    assert api.wait(submitted.job_id).created == 1
    with pytest.raises(StillRunning) as waiting:
        api.save("Tides", "High at noon.", timeout=0)
    assert "safe on disk" in str(waiting.value)
    assert api.wait(waiting.value.job_id).created == 1


def test_every_failure_is_a_knowq_error(api, tmp_path):
    api.init()
    api.save("Fares", "Whole cents.")
    (tmp_path / "a file").touch()
    with pytest.raises(KnowqError, match="a file"):
        api.export(tmp_path / "a file")
    with pytest.raises(UsageError):
        api.save("", "")
    with pytest.raises(KnowqError, match="not a folder"):
        Knowq(tmp_path / "nowhere")


def test_a_programs_own_celery_settings_are_neither_used_nor_touched(api):
    theirs = {"CELERY_BROKER_URL": "nonsense://", "CELERY_CONFIG_MODULE": "their.missing.module"}
    with mock.patch.dict(os.environ, theirs):
        assert api.flush().job_id
        assert theirs.items() <= os.environ.items()


def test_the_manuals_examples_run_and_it_lists_every_method(knowq):
    text = PAGE.read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", text, re.S))
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=knowq.project, env=knowq.env, capture_output=True
    )
    assert ran.returncode == 0, ran.stderr.decode()
    assert b"Fares are whole cents" in ran.stdout
    methods = [name for name, _ in inspect.getmembers(Knowq, inspect.isfunction) if name[0] != "_"]
    assert [name for name in methods if f"`{name}(" not in text] == []


@pytest.mark.parametrize("kind", kinds.registered().values(), ids=lambda kind: kind.name)
def test_each_registration_names_code_that_exists(kind):
    steps = resolve_name(kind.steps)
    assert (steps.parts is None) == (kind.part is None)
    assert all(callable(resolve_name(n)) for n in (kind.result, kind.describe, kind.waiting) if n)
