"""Reach Redis, quickly or not at all, and never show its password."""

import os
import threading
from pkgutil import resolve_name
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from redis import ConnectionPool, Redis, RedisError, SSLConnection
from redis.backoff import NoBackoff
from redis.connection import parse_url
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
# These would change the replies that our code reads, or starve a worker's threads.
_IGNORED = (
    "protocol",
    "legacy_responses",
    "decode_responses",
    "encoding",
    "max_connections",
    "timeout",
)
# Options of redis-py that kombu takes too, and Celery's setting for each on the result backend.
_FOR_CELERY = {
    "socket_timeout": "redis_socket_timeout",
    "socket_connect_timeout": "redis_socket_connect_timeout",
    "socket_keepalive": "redis_socket_keepalive",
    "retry_on_timeout": "redis_retry_on_timeout",
    "health_check_interval": "redis_backend_health_check_interval",
    "client_name": "redis_client_name",
}


def open_redis(url: str) -> Redis:
    """A client that does not retry by itself: callers know what is safe to repeat."""
    options: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 30, **_options(url)}
    if provider := options.get("credential_provider"):
        options["credential_provider"] = resolve_name(provider)()
    pool = ConnectionPool(**options, decode_responses=True, retry=Retry(NoBackoff(), 0), protocol=2)
    return Redis.from_pool(pool)


def celery_settings(url: str) -> dict[str, Any]:
    """The same server for Celery, whose broker and backend each read a query in their own way."""
    options = _options(url)
    user, password = (quote(options.get(each, ""), safe="") for each in ("username", "password"))
    login = f"{user}:{password}@" if user or password else ""
    query = {name: options[name] for name in options.keys() & {"credential_provider"}}
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    if "path" in options:
        address = f"redis+socket://{login}{quote(options['path'])}"
        query["virtual_host"] = options.get("db", 0)
    else:
        host = urlsplit(url).netloc.rpartition("@")[2]
        address = f"{urlsplit(url).scheme}://{login}{host}/{options.get('db', 0)}"
    if options.get("connection_class") is SSLConnection:
        import ssl

        # Unlike redis-py, Celery would not check the certificate unless it is told to.
        tls["ssl_cert_reqs"] = ssl.VerifyMode[
            f"CERT_{tls.get('ssl_cert_reqs', 'required').upper()}"
        ]
    shared = {name: options[name] for name in options.keys() & _FOR_CELERY}
    address += f"?{urlencode(query)}" if query else ""
    return {
        "broker_url": address,
        "broker_use_ssl": tls or None,
        "broker_transport_options": {"socket_connect_timeout": 2} | shared,
        "result_backend": address,
        "redis_backend_use_ssl": tls or None,
        **{_FOR_CELERY[name]: value for name, value in shared.items()},
    }


def _options(url: str) -> dict[str, Any]:
    """The arguments for a redis-py connection, from an address in its spelling or in Celery's."""
    try:
        scheme, _, rest = url.partition("://")
        is_socket = scheme.lower() in ("redis+socket", "socket")
        address = f"unix://{rest}" if is_socket else url
        options: dict[str, Any] = parse_url(address)  # type: ignore[no-untyped-call]
        if database := options.pop("virtual_host", None):
            options["db"] = int(database)
        if "ssl_cert_reqs" in options:
            options["ssl_cert_reqs"] = options["ssl_cert_reqs"].lower().removeprefix("cert_")
        for name in _IGNORED:
            options.pop(name, None)
        ConnectionPool(**options).make_connection()  # Refuses an option that it does not know.
        if "credential_provider" in options:
            resolve_name(options["credential_provider"])
    except (ValueError, TypeError, RedisError, ImportError, AttributeError):
        raise KnowqError(
            "KNOWQ_REDIS_URL is not a Redis address.",
            "Use redis://:PASSWORD@HOST:6379/0 (percent-encode the password), rediss://… "
            "or unix:///PATH. After a `?` go only redis-py's options, and `ssl_…` needs rediss://.",
        ) from None
    return options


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


def drop_celery_variables() -> None:
    """Celery prefers them to our settings, and a user's are meant for some other app."""
    for name in list(os.environ):
        if name.startswith("CELERY_") and not name.startswith("CELERY_LOG_"):
            del os.environ[name]
