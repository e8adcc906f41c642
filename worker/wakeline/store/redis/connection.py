"""Turns the one connection setting, a URL, into a Redis client."""

from typing import Any
from urllib.parse import quote, urlsplit

from redis import ConnectionPool, Redis, Sentinel, SSLConnection
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from wakeline.errors import UsageError

SOCKET_TIMEOUT = 10.0
LONGEST_BLOCK = 5.0  # a blocking read must end well before the socket gives up
_SENTINEL_PORT = 26379
_FORMS = "redis://, rediss://, unix://, redis+sentinel:// or rediss+sentinel://"


def connect(url: str) -> Redis:
    """Nothing is opened until the first command."""
    try:
        parts = urlsplit(url)
        if parts.scheme.endswith("+sentinel"):
            return _through_sentinel(url)
        pool = ConnectionPool(max_connections=10_000, **_options(url))
        pool.connection_class(**pool.connection_kwargs)  # an unknown option fails here, not at some later command
        return Redis.from_pool(pool)
    except (ValueError, TypeError) as error:
        # A ValueError may quote the URL, and with it the password.
        cause = str(error).rpartition(") got ")[2] if isinstance(error, TypeError) else "a form that cannot be read"
        raise UsageError(f"The Redis URL has {cause}; it starts with {_FORMS} and is percent-encoded.") from None


def describe(url: str) -> str:
    """Name the server without its password."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def url_of(client: Redis) -> str:
    """Return a URL for the server that someone else's client talks to."""
    pool = client.connection_pool
    options = pool.connection_kwargs
    user, password = (quote(options.get(name) or "", safe="") for name in ("username", "password"))
    login = f"{user}:{password}@" if password else ""
    if "path" in options:
        return f"unix://{login}{quote(options['path'])}?db={options.get('db', 0)}"
    scheme = "rediss" if issubclass(pool.connection_class, SSLConnection) else "redis"
    host = f"[{options['host']}]" if ":" in options["host"] else options["host"]
    return f"{scheme}://{login}{host}:{options.get('port', 6379)}/{options.get('db', 0)}"


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = {"socket_connect_timeout": 3.0, **parse_url(url)}  # type: ignore[no-untyped-call]
    options.pop("legacy_responses", None)
    options.pop("max_connections", None)
    # A URL may not change the shape of replies, or have a write sent twice.
    return options | {
        "protocol": 2,
        "decode_responses": False,
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": max(options.get("socket_timeout", 0), SOCKET_TIMEOUT),
        "driver_info": None,
    }


def _through_sentinel(url: str) -> Redis:
    """redis+sentinel://[user:password@]host:port,host:port/service[/db][?sentinel_password=...]"""
    parts = urlsplit(url)
    credentials, _, hosts = parts.netloc.rpartition("@")
    service, _, db = parts.path.strip("/").partition("/")
    if not service:
        raise UsageError("The Sentinel URL names no service; write redis+sentinel://host:26379,host:26379/service.")
    options = _options(f"redis://{credentials}@host/{db}?{parts.query}")
    del options["host"]
    if parts.scheme.startswith("rediss"):
        options["ssl"] = True
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    tls = {name: value for name, value in options.items() if name.startswith("ssl")}
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinel = Sentinel(
        [(address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs={"socket_timeout": 1.0, "protocol": 2, "retry": Retry(NoBackoff(), 0), **login, **tls},
    )
    master: Redis = sentinel.master_for(service, max_connections=10_000, **options)
    return master


def block_ms(seconds: float) -> int:
    """Return the timeout for a blocking command that should wait up to `seconds`."""
    return max(round(min(seconds, LONGEST_BLOCK) * 1000), 2)  # 0 would mean for ever
