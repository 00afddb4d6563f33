"""`knowq hook EVENT`. Every prompt comes through here, so imports wait until they are needed."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from knowq.agents import hooks, worktrees
from knowq.project.root import Project
from knowq.restore.watch import watch_outboxes
from knowq.system.errors import KnowqError
from producers.hooks.protocol import Payload, can_take_context, event_of, read_payload, reply

DEADLINES = {
    "session-start": 3.0,
    "prompt": 3.0,
    "tool": 3.0,
    "stop": 3.0,
    "session-end": 1.0,
    "post-commit": 3.0,
}
_START_AND_EXIT_SECONDS = 0.3  # The part of a deadline that passes outside `run_hook`.
_LAST_WORDS_SECONDS = 0.25
_ANSWERS = {"session-start": hooks.on_start, "prompt": hooks.on_prompt, "tool": hooks.on_tool}


def run_hook(arguments: list[str]) -> None:
    """Handle one event. Failures are logged, not raised; at the deadline the process ends."""
    os.environ["GIT_NO_LAZY_FETCH"] = "1"  # A partial clone must not wait for the network.
    event = next(iter(arguments[2:] if arguments[:1] == ["-C"] else arguments), "")
    seconds = DEADLINES.get(event, 1.0) - _START_AND_EXIT_SECONDS
    watchdog = start_watchdog(event, seconds)
    with _logging_failure(event), redirect_stderr(io.StringIO()):
        _handle(event, _named_folder(arguments))
    watchdog.cancel()


def start_watchdog(event: str, seconds: float) -> threading.Timer:
    """End the process quietly after `seconds`. Unlike a signal, it also ends a wait in C code."""

    def give_up() -> None:
        _after(_LAST_WORDS_SECONDS, lambda: os._exit(0))  # The log may hang too.
        _log(event, KnowqError(f"Gave up after {seconds:g} s.", "Run `knowq doctor`."))
        os._exit(0)

    return _after(seconds, give_up)


def _after(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def _handle(event: str, folder: str | None) -> None:
    if event not in DEADLINES:
        raise KnowqError(
            f"There is no hook event called {event!r}.",
            f"Use one of {', '.join(DEADLINES)}, or run `knowq install` again.",
        )
    payload = Payload() if event == "post-commit" else _payload(event)
    projects = [Project.at(Path(folder))] if folder else _projects(payload)
    for project in projects:
        with _logging_failure(event):
            watch_outboxes(project)
    if event == "tool" and not can_take_context(payload):
        return
    if event != "post-commit" and not payload.is_of_subagent:
        with _logging_failure(event):
            worktrees.report(projects[0], payload.conversation, is_new=event == "session-start")
    contexts = []
    for project in projects:
        with _logging_failure(event):  # One broken project hides no other.
            contexts.append(_serve(event, project, payload))
    if context := "\n".join(filter(None, contexts)):
        sys.stdout.write(reply(event, payload, context) + "\n")
        sys.stdout.flush()


def _serve(event: str, project: Project, payload: Payload) -> str | None:
    """The context for the agent, if there is any."""
    answer = _ANSWERS.get(event)
    context = answer(project, event_of(event, payload, project.root)) if answer else None
    with _logging_failure(event):
        if event not in ("prompt", "tool") and hooks.has_chores(event, project):
            _start_submitter(event, project)
    return context


def _start_submitter(event: str, project: Project) -> None:
    """It is detached, so that the agent or the commit need not wait."""
    import subprocess

    from knowq.git.repository import head_of, neutral_environment

    # HEAD is read now: by the time the submitter runs, it may be another commit.
    commit = head_of(project.root) if event == "post-commit" else None
    arguments = [event, str(project.root), *([commit] if commit else [])]
    subprocess.Popen(
        [sys.executable, "-P", "-m", "producers.hooks.submitter", *arguments],
        env=neutral_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _projects(payload: Payload) -> list[Project]:
    """An editor's window may hold several."""
    return list(dict.fromkeys(map(Project.find, payload.folders))) or [Project.find()]


@contextmanager
def _logging_failure(event: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log(event, error)


def _payload(event: str) -> Payload:
    try:
        return read_payload()
    except KnowqError as error:
        _log(event, error)
        return Payload()  # The working directory still says which project is meant.


def _named_folder(arguments: list[str]) -> str | None:
    return arguments[arguments.index("-C") + 1] if "-C" in arguments[:-1] else None


def _log(event: str, error: Exception) -> None:
    from producers.hooks.failures import record_failure

    record_failure(event, error)
