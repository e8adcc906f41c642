"""Moves pings from one wake queue to another, each under the id that it has."""

from collections.abc import Collection, Mapping

from wakeline.store import Store
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import id_parts

Queue = Mapping[str, bytes]
"""Pings by id."""

_PAGE = 200
_UNCHANGED = b""


def read_queue(store: Store, agent: str) -> Queue:
    found: dict[str, bytes] = {}
    start = "-"
    while page := store.one("XRANGE", store.keys.wake(agent), start, "+", "COUNT", _PAGE):
        found.update((entry_id.decode(), fields[1]) for entry_id, fields in page)
        start = f"({page[-1][0].decode()}"
    return found


def merge_queue(
    store: Store, writes: Writes, source: str, target: str, pings: Queue, *, also_stay: Collection[str] = ()
) -> None:
    """Add the writes that move `pings` from the queue of `source` to that of `target`, and make both due.

    Commit them under a version that was read before `pings` were: only commits add pings, so then none is missed.
    An acknowledgement changes no version, which is why `carry` copies only what is still there.
    """
    if not pings:
        return
    keys, own = store.keys, read_queue(store, target)
    rows = [(keys.merging, ping_id, keys.wake(target), _UNCHANGED) for ping_id in own]
    for ping_id, ping in pings.items():
        if ping != own.get(ping_id):  # an earlier merge may have left it on both
            rows.append((keys.wake(source), ping_id, keys.wake(target), ping))

    # A stream takes no id below its last, even a deleted one, so the target is built anew.
    if own:
        writes.call("RENAME", keys.wake(target), keys.merging)
    else:
        writes.call("DEL", keys.wake(target))
    writes.calls("carry", sorted(rows, key=lambda row: id_parts(row[1])))
    writes.call("DEL", keys.merging)
    writes.call("HDEL", keys.quiet_until, target)
    writes.spread("XDEL", keys.wake(source), [ping_id for ping_id in pings if ping_id not in also_stay])
    writes.call("SADD", keys.agents, target)
    writes.call("ZADD", keys.wake_by, 0, target, 0, source)  # the look at `source` revokes its ticket
