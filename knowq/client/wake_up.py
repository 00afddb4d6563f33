"""Send a wake-up as a message of Celery's protocol 2.

It is written here because importing Celery would add a quarter to the time of a `save`, and
would read the CELERY_ variables of any program that calls us.
"""

import base64
import json
import uuid

from knowq.jobs.messages import WakeUp
from knowq.jobs.store import JobStore


def send_wake_up(store: JobStore, wake_up: WakeUp) -> None:
    task_id, queue, arguments = str(uuid.uuid4()), wake_up.rule.queue.name, wake_up.model_dump()
    body = json.dumps([[], arguments, dict.fromkeys(("callbacks", "errbacks", "chain", "chord"))])
    message = {
        "body": base64.b64encode(body.encode()).decode(),
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": {
            "lang": "py",
            "task": wake_up.task_name,
            "id": task_id,
            "root_id": task_id,
            "ignore_result": True,
            "argsrepr": "()",
            "kwargsrepr": repr(arguments),
        },
        "properties": {
            "correlation_id": task_id,
            "body_encoding": "base64",
            "delivery_mode": 2,
            "delivery_tag": str(uuid.uuid4()),
            "delivery_info": {"exchange": "", "routing_key": queue},
            "priority": 0,
        },
    }
    store.redis.lpush(queue, json.dumps(message))
