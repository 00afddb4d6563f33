"""File systems and platforms that the tests do not run on, played by injected system calls."""

import errno
import fcntl
import os
import socket

import psutil
import pytest

from knowq.system import processes
from knowq.system.database import Database
from knowq.system.errors import Outage
from knowq.system.files import LockTimeout, append_durably, locked, write_atomically
from knowq.system.processes import ProcessId


def unsupported(*_):
    raise OSError(errno.EOPNOTSUPP, "Operation not supported")


@pytest.mark.parametrize("flock", [lambda *_: None, unsupported])
def test_a_lock_that_excludes_nobody_is_refused(knowq, context, monkeypatch, flock):
    monkeypatch.setattr(fcntl, "flock", flock)
    refusal = knowq("note", "decision", "One", status=1).stderr
    assert "no exclusive locks" in refusal and "named volume" in refusal
    assert not context.buffer.exists()


def test_when_a_lock_is_granted_twice_only_the_later_holder_writes(tmp_path, monkeypatch):
    lock, file, real = tmp_path / "lock", tmp_path / "file", fcntl.flock
    with locked(lock):
        grants = iter([lambda *_: None])  # Once, so that the probe sees nothing wrong.
        monkeypatch.setattr(fcntl, "flock", lambda *given: next(grants, real)(*given))
        if not (child := os.fork()):
            try:
                with locked(lock, wait=0):
                    write_atomically(file, b"later")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with pytest.raises(Outage, match="to a second process"):
            write_atomically(file, b"earlier")
    assert file.read_bytes() == b"later"


def test_a_waiting_tool_may_empty_the_lock_file(tmp_path):
    with locked(tmp_path / "lock"):
        assert (tmp_path / "lock").read_text() == ""
        (tmp_path / "lock").write_text("")
        write_atomically(tmp_path / "file", b"written")
        with pytest.raises(LockTimeout), locked(tmp_path / "lock", wait=0):
            pass
    assert (tmp_path / "file").read_bytes() == b"written"


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch, is_supported):
    calls = []
    full_sync = (lambda _, command: calls.append(command)) if is_supported else unsupported
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    write_atomically(tmp_path / "one", b"x")
    append_durably(tmp_path / "two", b"x")
    assert calls == [51 if is_supported else "fsync"] * 4  # Each file, and its folder.
    database = Database(tmp_path / "db", [["CREATE TABLE t (x)"]])
    assert database.execute("PRAGMA fullfsync").fetchone() == (1,)
    database.close()


@pytest.mark.parametrize("session", ["8F2C-11AB", None])
def test_a_new_host_name_does_not_make_a_dead_process_foreign(monkeypatch, session):
    monkeypatch.setattr(processes, "_linux_space", lambda: None)
    monkeypatch.setattr(processes, "_macos_space", lambda: session)
    monkeypatch.setattr(processes, "_pid_space", processes._pid_space.__wrapped__)
    monkeypatch.setattr(socket, "gethostname", lambda: "at-home.local")
    alive, boot = ProcessId.current(), round(psutil.boot_time())
    dead = alive._replace(started=alive.started - 100)
    stored_earlier = ProcessId("at-home.local", f"at-home.local/{boot}", dead.pid, dead.started)
    foreign = dead._replace(pid_space=f"another/{boot - 60}")
    monkeypatch.setattr(socket, "gethostname", lambda: "dhcp-17.office")
    verdicts = [each.is_known_dead() for each in (alive, dead, stored_earlier, foreign)]
    assert verdicts == [False, True, True, False]
