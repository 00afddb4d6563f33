"""Keep a worker alive when Redis goes away while it holds a message.

Celery closes the lost connection, and later settles the message through it, which ends the worker.
Left unsettled, the message comes back after the visibility timeout, and does nothing.
"""

from typing import Any

from kombu.transport import redis


class _HeldMessages(redis.QoS):  # type: ignore[misc]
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


def outlast_lost_connections() -> None:
    redis.Channel.QoS = _HeldMessages
