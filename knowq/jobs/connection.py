"""Reach Redis, quickly or not at all, and never show its password."""

import os
import threading
from urllib.parse import parse_qsl, urlencode, urlsplit

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import (
    AskError,
    AuthenticationError,
    ClusterCrossSlotError,
    ClusterError,
    NoPermissionError,
    ResponseError,
)
from redis.retry import Retry

from knowq.jobs import keys
from knowq.system.errors import KnowqError, RedisUnreachable

_CLUSTER_ERRORS = (AskError, ClusterCrossSlotError, ClusterError)
_PING_SECONDS = 2.5  # With start-up, a command then fails within five seconds.


def open_redis(url: str) -> Redis:
    """A client that does not retry by itself: callers know what is safe to repeat."""
    try:
        client: Redis = Redis.from_url(
            url.replace("redis+socket://", "unix://", 1),
            decode_responses=True,
            socket_connect_timeout=2,
            socket_timeout=30,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # Refuses an unknown query parameter.
    except (ValueError, TypeError, RedisError):
        raise KnowqError(
            "KNOWQ_REDIS_URL is not a Redis address.",
            "Use redis://:PASSWORD@HOST:6379/0 (percent-encode the password), rediss://… "
            "or unix:///PATH.",
        ) from None
    return client


def connect(url: str) -> Redis:
    """A client whose server has just answered."""
    client = open_redis(url)
    failures: list[Exception] = []

    def ping() -> None:
        try:
            client.ping()
        except (RedisError, OSError, UnicodeError) as error:
            failures.append(error)

    # In a thread, because no socket timeout bounds a name lookup.
    attempt = threading.Thread(target=ping, daemon=True)
    attempt.start()
    attempt.join(_PING_SECONDS)
    if attempt.is_alive() or failures:
        raise unreachable(url, failures[0] if failures else None)
    return client


def unreachable(url: str, error: Exception | None) -> RedisUnreachable:
    redis = f"Redis at {public_address(url)}"
    reason = str(error).rstrip(".") if error else "no answer"
    if isinstance(error, AuthenticationError):
        return RedisUnreachable(
            f"{redis} refused the login.", "Check the password in KNOWQ_REDIS_URL."
        )
    if isinstance(error, _CLUSTER_ERRORS) or "cluster mode" in reason:
        return RedisUnreachable(
            f"{redis} runs in cluster mode, which Celery cannot use.",
            "Put a server with `cluster-enabled no` in KNOWQ_REDIS_URL.",
        )
    if "DB index is out of range" in reason:
        return RedisUnreachable(
            f"{redis} has no database of that number, as when it runs in cluster mode.",
            "Correct the end of KNOWQ_REDIS_URL, and use a server with `cluster-enabled no`.",
        )
    if isinstance(error, NoPermissionError):
        return RedisUnreachable(
            f"{redis} denies our user something that workers need ({reason}).",
            "Allow it all keys, channels and commands: `ACL SETUSER NAME ~* &* +@all`.",
        )
    if isinstance(error, ResponseError):
        return RedisUnreachable(
            f"{redis} refuses to store the job ({reason[:200]}).",
            "See that its disk and its memory have room, and that it is no replica.",
        )
    return RedisUnreachable(
        f"Cannot reach {redis} ({reason}).",
        "Start it, correct KNOWQ_REDIS_URL, or unset that to use the embedded stack.",
    )


def require_fit_for_workers(client: Redis, url: str) -> None:
    """A worker would only crash, again and again, on a cluster or without channels."""
    database = client.connection_pool.connection_kwargs.get("db", 0)
    try:
        client.exists(keys.JOBS, keys.OPEN_JOBS)  # A cluster keeps them apart.
        with client.pubsub() as subscription:
            subscription.psubscribe(f"/{database}.celery.pidbox")
            subscription.get_message(timeout=_PING_SECONDS)
    except RedisError as error:
        raise unreachable(url, error) from None


def public_address(url: str) -> str:
    """The URL without its login or query."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def broker_url(url: str) -> str:
    """The same address as Celery spells it."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    if parts.scheme == "rediss":  # Unlike redis-py, Celery would not check the certificate.
        return parts._replace(query=urlencode({"ssl_cert_reqs": "required"} | query)).geturl()
    if parts.scheme != "unix":
        return url
    database = f"?{urlencode({'virtual_host': query['db']})}" if "db" in query else ""
    return f"redis+socket://{parts.netloc}{parts.path}{database}"


def drop_celery_variables() -> None:
    """Celery prefers them to our settings, and a user's are meant for some other app."""
    for name in list(os.environ):
        if name.startswith("CELERY_") and not name.startswith("CELERY_LOG_"):
            del os.environ[name]
