"""Steps that the capture tests share."""

import json

from tests.support.queue import block
from tests.support.waiting import wait_until


def save(knowq, title, body="Text.", *options):
    return knowq.json("save", title, *options, stdin=body)["applied"][-1]["id"]


def titles(knowq):
    return sorted(item["title"] for item in knowq.json("list")["items"])


def content(knowq, item_id):
    return knowq.json("show", item_id)["content"]


def amend(item, text="Add a line.", title="change"):
    return block(title, text, operation="amend", item=item)


def flush_when_the_timeout_has_passed(knowq):
    """The write timeout is the same setting, so it is lowered only for the second look."""
    impatient = knowq.with_env(KNOWZ_TIMEOUT=0.5)

    def decided():
        result = impatient.json("flush", status=None)
        return "working on it" not in json.dumps(result) and result

    return wait_until(decided, "the server's timeout to pass")
