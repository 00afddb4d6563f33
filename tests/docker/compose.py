"""Run the services of docker/compose.yaml as local processes, from their own definitions.

Only the addresses change: container names become loopback ports, and /data a folder.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from tests.support.cli import isolated_environment
from tests.support.deployment import free_port
from workers.supervisor.embedded import redis_program

DOCKER = Path(__file__).parents[2] / "docker"
_VARIABLE = re.compile(r"\$\$|\$\{(\w+):([-?])([^}]*)\}")


class Checkout:
    """A copy of docker/, where `docker` is a script that only notes its arguments."""

    def __init__(self, folder):
        self.folder = folder / "docker"
        shutil.copytree(DOCKER, self.folder, ignore=shutil.ignore_patterns(".env", "*.override.*"))
        self.env_file = self.folder / ".env"
        self.bin = folder / "bin"
        self.bin.mkdir()
        self._calls = folder / "calls"
        self.add_program("docker", f'echo "$*" >> {shlex.quote(str(self._calls))}')

    def add_program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def stack(self, *arguments, cwd=None):
        return subprocess.run(
            [self.folder / "stack", *arguments],
            cwd=cwd,
            env={"PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )

    @property
    def docker_calls(self):
        return self._calls.read_text().splitlines() if self._calls.exists() else []

    @property
    def variables(self):
        return read_variables(self.env_file)


def read_variables(env_file):
    return dict(word.split("=", 1) for word in shlex.split(env_file.read_text(), comments=True))


def read_services(variables):
    def value_of(found):
        name, operator, otherwise = found.groups()
        if name is None:
            return "$"
        assert operator == "-" or variables.get(name), f"{name}: {otherwise}"
        return variables.get(name) or otherwise

    def interpolated(node):
        if isinstance(node, dict):
            return {key: interpolated(value) for key, value in node.items()}
        if isinstance(node, list):
            return [interpolated(value) for value in node]
        return _VARIABLE.sub(value_of, node) if isinstance(node, str) else node

    return interpolated(yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"])


class LocalStack:
    def __init__(self, folder, searxng_url):
        self.folder = folder
        self.workspace = folder / "workspace"
        self.workspace.mkdir()
        self.checkout = Checkout(folder)
        assert self.checkout.stack("up", self.workspace).returncode == 0
        redis_port, self.flower_port = free_port(), free_port()
        with self.checkout.env_file.open("a") as settings:
            settings.write(f"REDIS_PORT={redis_port}\nKNOWQ_FETCH_ALLOW_NETWORKS=127.0.0.1/32\n")
            settings.write("KNOWQ_EMBEDDINGS=off\n")
        self.services = read_services(self.checkout.variables)
        self.checkout.add_program(
            "redis-server",
            f'exec {shlex.quote(redis_program())} "$@" --bind 127.0.0.1 --port {redis_port}',
        )
        self._addresses = {
            "@redis:6379": f"@127.0.0.1:{redis_port}",
            "http://searxng:8080": searxng_url,
            "/var/lib/knowq": str(folder),
            "0.0.0.0": "127.0.0.1",
            "5555": str(self.flower_port),
            "--dir /data": f"--dir {shlex.quote(str(folder))}",
        }
        self._base = isolated_environment(folder / "container")
        self._base["PATH"] = f"{self.checkout.bin}{os.pathsep}{self._base['PATH']}"
        self._processes = {}

    def environment(self, name):
        own = self.services[name]["environment"]
        return self._base | {variable: self._local(value) for variable, value in own.items()}

    def start(self, name):
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                [self._local(word) for word in self.services[name]["command"]],
                cwd=self.folder,
                env=self.environment(name),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes[name] = process
        return process

    @contextmanager
    def paused(self, name):
        os.killpg(self._processes[name].pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(self._processes[name].pid, signal.SIGCONT)

    def is_healthy(self, name):
        style, *words = map(self._local, self.services[name]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if style == "CMD-SHELL" else words
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment(name), capture_output=True
        )
        return done.returncode == 0

    def close(self):
        for process in self._processes.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _local(self, text):
        # Word boundaries: a random password may hold "5555".
        addresses = "|".join(rf"(?<!\w){a}\b" if a.isdigit() else a for a in self._addresses)
        return re.sub(addresses, lambda found: self._addresses[found[0]], text)
