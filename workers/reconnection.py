"""Mend two faults of Celery 5.7 that end a worker when Redis restarts."""

from typing import Any

from celery.concurrency.asynpool import AsynPool
from celery.concurrency.prefork import TaskPool
from kombu.transport import redis


class _HeldMessages(redis.QoS):  # type: ignore[misc]
    """Celery would settle a message through the lost connection, which it has closed.

    Left unsettled, the message comes back after the visibility timeout, and does nothing.
    """

    def ack(self, delivery_tag: str) -> None:
        if self._is_connected:
            super().ack(delivery_tag)

    def reject(self, delivery_tag: str, requeue: bool = False) -> None:
        if self._is_connected:
            super().reject(delivery_tag, requeue)

    def restore_unacked(self, client: Any = None) -> None:
        if self._is_connected:
            super().restore_unacked(client)

    @property
    def _is_connected(self) -> bool:
        transport = self.channel.connection
        return transport is not None and transport.client is not None


class _Pool(AsynPool):  # type: ignore[misc]
    """When several processes end at once, Celery can stop watching one that has replaced them."""

    def _untrack_child_process(self, proc: Any, hub: Any) -> None:
        super()._untrack_child_process(proc, hub)
        vars(proc).pop("_sentinel_poll", None)  # Left as None, it could never be watched again.


def outlast_lost_connections() -> None:
    redis.Channel.QoS = _HeldMessages
    TaskPool.Pool = _Pool
