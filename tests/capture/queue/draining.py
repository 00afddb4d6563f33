"""A flush's own steps on a local vault, in this process: fast enough for hundreds of queues."""

import os

from knowq.capture.delivery.local import deliver
from knowq.capture.messages import Done
from knowq.capture.queue.files import Queue
from knowq.capture.survey import routed
from knowq.project.root import Project
from knowq.vaults.base import Item
from knowq.vaults.local import LocalVault, vault_path
from tests.support.queue import LOCAL, write_vaults


class Bench:
    def __init__(self, folder):
        write_vaults(folder, Team=LOCAL)
        self.project = Project.find(folder)
        self.path = folder / "knowz-pending.md"
        self.vault = LocalVault(vault_path(self.project, LOCAL))
        self.queue = _SettledQueue(self.project)
        self.held, self.warnings = {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.vault.close()

    def add(self, content):
        with self.vault.transaction():
            return self.vault.add(Item("", "Old", content, "", "", "2026-01-01", "2026-01-01"))

    def contents(self):
        return {each.id: self.vault.get(each.id).content for each in self.vault.listings(None)}

    def left(self):
        return self.path.read_bytes().decode()

    def flush(self, text=None):
        """The codes of what is held afterwards."""
        if text is not None:
            self.path.write_bytes(text.encode())
        queue = self.queue
        with queue.lock():
            queue.migrate(queue.read(self._receipts))
            reading = routed(self.project, queue.read(self._receipts))
            ready = [group.mutation for group in reading.triage.ready]
            verdicts = dict(
                zip(ready, deliver(self.vault, ready, os.urandom(4).hex()), strict=True)
            )
            queue.remove({m.identity for m, each in verdicts.items() if isinstance(each, Done)})
            groups = routed(self.project, queue.read(self._receipts)).triage.groups
        self.warnings = reading.warnings
        self.held = {
            block.line: hold
            for group in groups
            for _, block in group.places
            if (hold := group.hold or verdicts.get(group.mutation))
        }
        return [hold.code for hold in self.held.values()]

    def _receipts(self, mutations):
        return [self.vault.receipts(each.key) for each in mutations]


class _SettledQueue(Queue):
    def read(self, *args):
        for outbox in self.files.values():
            if outbox.path.exists():
                os.utime(outbox.path, (0, 0))  # Its writer has long finished.
        return super().read(*args)

    def append(self, blocks):
        self.read()
        super().append(blocks)
