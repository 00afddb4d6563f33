"""Plain Celery. Run as a script, it sends one trivial task and waits for it."""

import os

from celery import Celery

app = Celery("peer", broker=os.environ["PEER_REDIS"], backend=os.environ["PEER_REDIS"])


@app.task(name="write", ignore_result=True, acks_late=True)
def write(database: str, items: list[tuple[str, str]]) -> None:
    from benchmarks.peers import vault_write

    vault_write.write(database, items)


@app.task(name="trivial")
def trivial() -> int:
    return 1


send = write.delay

if __name__ == "__main__":
    app.send_task("trivial").get(timeout=60)
