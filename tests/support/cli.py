"""Drive the `knowq` command against real Redis servers and real worker processes."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

from producers.cli.app import run
from tests.support.tools import hiding
from tests.support.waiting import wait_until

INJECTED = Path(__file__).with_name("injected")
EXECUTABLE = Path(sys.executable).with_name("knowq")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@dataclass(frozen=True)
class Knowq:
    """`knowq("flush")` runs the CLI's code in this process, which saves its start-up time;
    `knowq.process("flush")` runs the installed command. Jobs run on real workers either way."""

    project: Path
    env: dict = field(repr=False)

    def __call__(self, *arguments, stdin="", status=0):
        """Run a command and check its exit status; `status=None` accepts any."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
        given = stdin if isinstance(stdin, bytes) else stdin.encode()
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(given), "utf-8")),
            chdir(self.project),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            code = run([str(argument) for argument in arguments])
        return _checked(Outcome(code, _written(out), _written(err)), status)

    def json(self, *arguments, **options):
        return self(*arguments, "--json", **options).json

    def process(self, *arguments, stdin="", status=0):
        return self.finish(self.spawn(*arguments), stdin=stdin, status=status)

    def spawn(self, *arguments, hidden=None, **options):
        """The process sees the folder `hidden` empty, as it would be on another machine."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*hiding(hidden), EXECUTABLE, *map(str, arguments)],
            # A suite that runs in the background would hand on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **{"cwd": self.project, "env": self.env, "encoding": "utf-8", **pipes, **options},
        )

    def finish(self, process, *, stdin="", status=0):
        stdout, stderr = process.communicate(stdin, timeout=120)
        return _checked(Outcome(process.returncode, stdout, stderr), status)

    def at(self, project):
        return replace(self, project=project)

    def with_env(self, **variables):
        """A value of None removes the variable."""
        merged = self.env | variables
        return replace(self, env={k: str(v) for k, v in merged.items() if v is not None})

    @property
    def home(self):
        return Path(self.env["KNOWQ_HOME"])

    @property
    def faults(self):
        return self.home.with_name("faults")

    def arm(self, point, action=signal.SIGKILL):
        """Make the next process that reaches a point of `injection.POINTS` signal itself."""
        folder = self.faults
        draft, armed = folder / ".draft", folder / f"{point}@{os.urandom(4).hex()}"
        draft.write_text(action.name)
        return Fault(draft.rename(armed))


@dataclass
class Fault:
    path: Path

    def wait(self):
        """The pid of the process that hit the fault."""
        hit = Path(f"{self.path}.hit")
        wait_until(hit.exists, f"a process to reach {self.path.name}")
        return int(hit.read_text())


def isolated_environment(folder):
    """Nothing of the developer's own: no keys, no git settings, no agent settings."""
    for name in ("user", "faults"):
        (folder / name).mkdir(parents=True)
    (folder / "user" / ".gitconfig").write_text(
        "[user]\nname = Test Author\nemail = author@example.test\n[init]\ndefaultBranch = main\n"
    )
    return {
        "PATH": f"{EXECUTABLE.parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder / "user"),
        "LANG": "C.UTF-8",
        "KNOWQ_HOME": str(folder / "home"),
        "PYTHONPATH": str(INJECTED),
        "KNOWQ_LEASE_SECONDS": "2",
        "KNOWQ_IDLE_SECONDS": "180",
        "KNOWQ_POOL_IDLE_SECONDS": "180",
        "TEST_HOOK_STRETCH": "10",
        "KNOWQ_EMBEDDINGS": "off",
        # The default would search the real web.
        "KNOWQ_SEARCH": f"folder:{folder / 'user'}",
    }


def _written(stream):
    stream.flush()
    return stream.buffer.getvalue().decode()


def _checked(outcome, status):
    assert "Traceback" not in outcome.stderr, outcome.stderr
    assert status in (None, outcome.status), outcome
    return outcome
