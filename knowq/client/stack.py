"""Start, reach and stop the embedded stack. The supervisor is a subprocess, never an import."""

import hashlib
import json
import os
import subprocess
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn

from knowq.jobs import kinds
from knowq.jobs.accounts import accounts_in, fingerprint
from knowq.jobs.embedded import Stack, build_id, module_command, with_our_code_first
from knowq.project.settings import (
    STACK_SETTINGS,
    Settings,
    environment_settings,
    load_settings,
    variable_for,
)
from knowq.system.errors import KnowqError, RedisUnreachable, UsageError
from knowq.system.files import LockTimeout, locked
from knowq.system.home import home_dir, log_file

SUPERVISOR = module_command("workers.supervisor")
_START_SECONDS = 40.0
_STOP_SECONDS = 15.0
_NOTICE_SECONDS = 1.0  # For the supervisor to see that a child has ended.

# The stack outlives its starter and serves every project, so it inherits nothing else:
# a git hook's GIT_DIR, for one, would send other projects' digests to the wrong repository.
_INHERITED = {
    *("HOME", "LANG", "LANGUAGE", "LOGNAME", "PATH", "PYTHONPATH", "TMPDIR", "TZ", "USER"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("SSL_CERT_DIR", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
}


def ensure_running(settings: Settings, *, upgrade: bool = True) -> Stack:
    """Start the stack unless it runs. With `upgrade`, replace one of other code or settings."""
    stack = Stack.of_user()
    wanted = signature(settings)

    def is_fit(status: dict[str, Any] | None) -> bool:
        return status is not None and (status["signature"] == wanted or not upgrade)

    if not is_fit(stack.ask("status")):
        stack.prepare()
        with locked(stack.start_lock, wait=_START_SECONDS + _STOP_SECONDS):
            if not is_fit(stack.ask("status")):
                _stop(stack)
                _start(stack, settings)
    return stack


def stop() -> bool:
    """Stop the stack and whatever a killed supervisor left. Returns whether it was running."""
    stack = Stack.of_user()
    if not stack.folder.exists():
        return False
    with locked(stack.start_lock, wait=_START_SECONDS + _STOP_SECONDS):
        stack.stopped_marker.touch()
        return _stop(stack)


def become_supervisor(settings: Settings, queues: Sequence[str], slots: int | None) -> NoReturn:
    """Replace this process by a supervisor: of workers alone, or of the whole embedded stack."""
    command = [*SUPERVISOR, *(f"--queue={name}" for name in queues)]
    command += [f"--slots={slots}"] if slots else []
    if settings.redis_url:
        from knowq.git.repository import neutral_environment
        from knowq.jobs.connection import connect, require_fit_for_workers

        require_fit_for_workers(connect(settings.redis_url), settings.redis_url)
        # The address may come from this project's table, which a worker does not read.
        variables = with_our_code_first(neutral_environment())
        variables[variable_for("redis_url")] = settings.redis_url
    elif queues:
        raise UsageError(
            "The embedded stack must serve every queue.",
            "Leave out --queue, or set KNOWQ_REDIS_URL.",
        )
    else:
        stop()
        Stack.of_user().stopped_marker.unlink(missing_ok=True)
        command += ["--embedded", signature(settings)]
        variables = environment(settings)
    os.execve(command[0], command, variables)


def require_startable(stack: Stack, queues: Collection[str] = ()) -> None:
    """Raises with the cause if Redis, or the worker for one of `queues`, keeps failing to start."""
    refusals: dict[str, str] = (stack.ask("status") or {}).get("refusals", {})
    if "redis" in refusals:
        raise RedisUnreachable(
            f"The embedded Redis keeps stopping with an error: {refusals['redis']}.",
            _redis_fix(stack),
        )
    for name, last_words in refusals.items():
        if set(name.split("+")) & set(queues):
            raise KnowqError(
                f"The {name} worker cannot start: {last_words}.",
                f"See {log_file('stack')}. Once that is mended, `knowq down` and `knowq up` "
                "resume its jobs.",
            )


def redis_failure(stack: Stack, error: Exception) -> RedisUnreachable:
    """Redis ends itself when it cannot write, so its last words say more than our error."""
    deadline = time.monotonic() + _NOTICE_SECONDS
    while not (said := (stack.ask("status") or {}).get("redis_ended")):
        if time.monotonic() > deadline:
            said = str(error)[:200].rstrip(".")
            break
        time.sleep(0.05)
    return RedisUnreachable(f"The embedded Redis failed: {said}.", _redis_fix(stack))


def _redis_fix(stack: Stack) -> str:
    return (
        "If the disk is full, free some space. If Redis's data is damaged, "
        f"run `knowq down` and move {stack.folder / 'appendonlydir'} away: what waits is in your "
        f"projects' files. The log is {log_file('stack')}."
    )


def deposit_credentials(stack: Stack, settings: Settings, project: Path | None) -> dict[str, str]:
    """Give the supervisor our credentials. Returns the accounts at hand for this project."""
    for_everyone = accounts_in(load_settings()) if environment_settings() else {}
    deposits = [
        (owner, service, fingerprint(account), account)
        for owner, accounts in ((None, for_everyone), (str(project), accounts_in(settings)))
        for service, account in accounts.items()
    ]
    reply = stack.ask("use", project=str(project), deposits=deposits)
    return dict(reply["accounts"]) if reply else {}


def signature(settings: Settings) -> str:
    wanted = json.dumps(
        [build_id(), list(kinds.registered()), _stack_variables(settings)], sort_keys=True
    )
    return hashlib.sha256(wanted.encode()).hexdigest()[:16]


def environment(settings: Settings) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.startswith(("LC_", "HF_"))
    }
    return with_our_code_first(
        inherited | _stack_variables(settings) | {"KNOWQ_HOME": str(home_dir()), "PYTHONUTF8": "1"}
    )


def _stack_variables(settings: Settings) -> dict[str, str]:
    values = {variable_for(name): getattr(settings, name) for name in STACK_SETTINGS}
    return {
        variable: ",".join(value) if isinstance(value, tuple) else str(value)
        for variable, value in values.items()
        if value is not None
    }


def _start(stack: Stack, settings: Settings) -> None:
    stack.stopped_marker.unlink(missing_ok=True)
    complaints = log_file("start")
    with complaints.open("wb") as output:
        subprocess.run(
            [
                *SUPERVISOR,
                "--embedded",
                signature(settings),
                "--idle-seconds",
                str(settings.idle_seconds),
            ],
            cwd=stack.folder,
            env=environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            check=False,
        )
    deadline = time.monotonic() + _START_SECONDS
    while stack.ask("status") is None:
        said = complaints.read_text(errors="replace").strip().splitlines()
        if (said and _is_free(stack, 1)) or time.monotonic() > deadline:
            raise KnowqError(
                f"The embedded stack did not start. {said[-1] if said else ''}".strip(),
                f"See the logs in {complaints.parent}.",
            )
        time.sleep(0.01)


def _stop(stack: Stack) -> bool:
    was_running = stack.ask("stop") is not None
    _is_free(stack, _STOP_SECONDS)
    stack.end_recorded_processes()
    return was_running


def _is_free(stack: Stack, wait: float) -> bool:
    try:
        with locked(stack.supervisor_lock, wait):
            return True
    except LockTimeout:
        return False
