"""Record what a release stores: `python -m tests.upgrade.record PATH/TO/knowq COMMIT`.

The project's files and Redis's keys go to tests/vectors/releases/COMMIT, where the upgrade test
finds them. Places and addresses are noted, so that the test can put its own in their stead.
"""

import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from knowq.setup.project import copy_example
from tests.support import cli
from tests.support.deployment import Deployment
from tests.support.knowz import KnowzServer, Mishap
from tests.support.queue import LOCAL, block, enqueue, write_vaults

RELEASES = Path(__file__).parents[1] / "vectors" / "releases"


def use(knowq, deployment, server):
    """Returns what the test must know of it."""
    project, remote = knowq.project, server.add_item("Ferry", "Leaves at nine.")
    write_vaults(project, Team=LOCAL, Remote=server.vault)
    worker = deployment.start_worker("capture", "digest", "curate", **server.environment)
    enqueue(project, block("Fares", "Whole cents."), block("Gone", "A slip of the pen."))
    fares, gone = (each["id"] for each in knowq.json("flush")["applied"])
    changes = [
        block("Amend: Fares", "Round once.", operation="amend", item=fares),
        block("Fare rules", "Whole cents, rounded once.", operation="update", item=fares),
        block("Keyless", "It had no key.", key=None),
        block("Tides", "High at noon.", vault="Remote"),
        block("Amend: Ferry", "And at ten.", operation="amend", item=remote, vault="Remote"),
    ]
    enqueue(project, *changes)
    finished = knowq.json("flush")["job_id"]
    knowq("forget", gone)

    bridge = server.add_item("Bridge", "Opens at five.")
    unanswered = block("Doubt", "And at six.", operation="amend", item=bridge, vault="Remote")
    server.next_call("amend_knowledge", Mishap(applied=True, drop=True))
    enqueue(project, block("Lost", "No such vault.", vault="Nowhere"), unanswered)
    knowq("flush", status=3)

    knowq("note", "constraint", "Tags are immutable", "--detail", "Mirrors cache them.")
    buffer = (project / ".ai-context/buffer.md").read_text()
    knowq("digest")

    # The flush has written its batch and the curate has its plan, when their worker is killed.
    enqueue(project, block("Halfway", "Written, and not yet confirmed."))
    faults = [knowq.arm(p, signal.SIGSTOP) for p in ("capture.confirmed", "curate.curator.claimed")]
    commands = (["flush"], ["curate", "--search", "folder:library"])
    unfinished = [knowq.json(*command, "--no-wait")["job_id"] for command in commands]
    for fault in faults:
        fault.wait()
    deployment.kill_worker(worker)
    replayed = [block("Fares", "Whole cents."), block("Gone", "A slip of the pen."), *changes]
    return {
        "fares": fares,
        "finished": finished,
        "unfinished": unfinished,
        "replayed": replayed,
        "buffer": buffer,
    }


def keys_of(redis):
    readers = {
        "string": redis.get,
        "hash": redis.hgetall,
        "set": lambda key: sorted(redis.smembers(key)),
        "zset": lambda key: dict(redis.zrange(key, 0, -1, withscores=True)),
        "list": lambda key: redis.lrange(key, 0, -1),
    }
    wanted = [*redis.keys("knowq:*"), *filter(redis.exists, ("capture", "digest", "curate"))]
    return {
        key: [redis.type(key), readers[redis.type(key)](key)]
        for key in sorted(wanted)
        if key != "knowq:workers" and not key.startswith("knowq:gate:")
    }


class Installed(cli.Knowq):
    __call__ = cli.Knowq.process


def main(executable, commit):
    cli.EXECUTABLE = Path(executable)
    with tempfile.TemporaryDirectory() as scratch:
        folder, server = Path(scratch), KnowzServer()
        project = copy_example(folder / "project").root
        for unused in ("knowz-pending.md", "knowq.toml", ".ai-context/buffer.md"):
            (project / unused).unlink()
        shutil.rmtree(project / "knowzcode")
        command = Installed(project, cli.isolated_environment(folder) | server.environment)
        deployment = Deployment(command, folder / "deployment")
        try:
            facts = use(deployment.knowq, deployment, server)
            facts |= {"project": str(project), "knowz": server.environment, "vault": server.vault}
            facts |= {"items": server.items, "redis": keys_of(deployment.redis.client)}
        finally:
            deployment.close()
            server.close()
        passing = shutil.ignore_patterns(".gitignore", "*.lock", "*-journal", "retired")
        shutil.copytree(project, RELEASES / commit / "project", ignore=passing)
        del facts["knowz"]["KNOWZ_API_KEY"]
        (RELEASES / commit / "state.json").write_text(json.dumps(facts, indent=1) + "\n")
        for path in (RELEASES / commit).rglob("*.json"):
            path.write_text(path.read_text().replace(scratch, "/recorded"))


if __name__ == "__main__":
    main(*sys.argv[1:])
