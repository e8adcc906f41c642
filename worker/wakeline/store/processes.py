"""The long-running processes of a swarm, and the request that they reload."""

from secrets import token_hex

import msgspec

from wakeline.store import Store
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp

SIGN_OF_LIFE_EVERY = 10.0
_PRESUMED_DEAD = 25_000


class Process(msgspec.Struct):
    """What a process says of itself."""

    id: str
    role: str  # its command: `up`, `worker`, `trigger` or `serve`
    host: str
    pid: int
    config: str | None = None
    url: str | None = None  # of the console that it serves
    seen_at: Timestamp = 0
    reload_is_waiting: bool = False  # its file has changed since it was applied
    request: str = ""  # the last request to reload that it has dealt with; the rest is how that went
    changes: list[str] = []
    needs_restart: list[str] = []
    error: str | None = None


def announce(store: Store, process: Process) -> None:
    """Store the process's record, and forget those of dead ones."""
    now, known = _read(store)
    process.seen_at = now
    dead: dict[str, bytes | None] = {other.id: None for other in known if now - other.seen_at > _PRESUMED_DEAD}
    writes = Writes(store)
    writes.hash(store.keys.processes, dead | {process.id: msgspec.json.encode(process)})
    writes.apply()


def withdraw(store: Store, process: Process) -> None:
    store.one("HDEL", store.keys.processes, process.id)


def living(store: Store) -> list[Process]:
    now, known = _read(store)
    alive = [process for process in known if now - process.seen_at <= _PRESUMED_DEAD]
    return sorted(alive, key=lambda process: (process.role, process.host, process.pid))


def request_reload(store: Store) -> str:
    """Return the request's id. A later request replaces it."""
    request, writes = token_hex(8), Writes(store)
    writes.call("HSET", store.keys.meta, "reload", request)
    writes.apply()
    return request


def latest_request(store: Store) -> str:
    request: bytes = store.one("HGET", store.keys.meta, "reload") or b""
    return request.decode()


def _read(store: Store) -> tuple[Timestamp, list[Process]]:
    (now, _), stored = store.call(store.scripts.command("clock"), ("HGETALL", store.keys.processes))
    return now, [msgspec.json.decode(raw, type=Process) for raw in pairs(stored).values()]
