"""Whether the Redis user may do all that the worker does. A commit cannot be undone, so this is asked beforehand."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from redis.exceptions import NoPermissionError

from wakeline.errors import Unreachable, UnsafeStore, WrongType
from wakeline.rules.roster import Roster
from wakeline.store import Store, agents, jobs
from wakeline.store.keys import Keys

GRANT = "~wakeline:* ~rq:* &rq:* +@all -@dangerous +info"

_SCRIPT = Path(__file__).parents[1] / "lua" / "denied.lua"
_AT_ONCE = 5_000
_ANY_AGENT = "@any-agent"

# Samples, since Redis finds a command's keys, and what it does to them, from its arguments.
_KEYLESS = ("PING", "TIME", "SCRIPT LOAD x")
_SCRIPTS = ("EVAL x 1 KEY", "EVALSHA x 1 KEY")
_ANY_TYPE = ("TYPE KEY", "RENAME KEY KEY:set-aside:0")
_BY_TYPE = {
    "stream": ("XADD KEY * x x", "XDEL KEY 0-1", "XRANGE KEY - +", "XLEN KEY"),
    "hash": ("HSET KEY x x", "HDEL KEY x", "HGET KEY x", "HMGET KEY x"),
    "zset": ("ZADD KEY 0 x", "ZREM KEY x", "ZRANGE KEY 0 0", "ZSCORE KEY x"),
    "set": ("SADD KEY x", "SREM KEY x", "SMEMBERS KEY", "SMISMEMBER KEY x"),
}

_Need = tuple[str, str]  # a sample, and the key to put in it


def check_user(store: Store, roster: Roster) -> None:
    """Raise UnsafeStore if the user's ACL forbids anything that the worker needs. Changes nothing."""
    known = [roster.operator, *sorted(roster.agents), _ANY_AGENT]
    _check(store, needs(store, known))
    with suppress(WrongType):  # the worker sets such a key aside
        _check(store, _agents_needs(store, [agent for agent in agents.pinged(store) if agent not in known]))


def needs(store: Store, names: Iterable[str]) -> Iterator[_Need]:
    """Yield each command of the worker and of the scripts, on each kind of key that it is used on."""
    yield from _swarm_needs(store.keys)
    yield from _agents_needs(store, names)
    yield from _on("rq:queues", "SADD KEY x", "SREM KEY x", "EXISTS KEY")
    yield from _on("rq:job:any", "HSET KEY x x", "DEL KEY")


def _swarm_needs(keys: Keys) -> Iterator[_Need]:
    yield from _on("", *_KEYLESS)
    yield from _on(keys.meta, *_SCRIPTS, *_BY_TYPE["hash"], *_ANY_TYPE, "HSETNX KEY x x", "HKEYS KEY", "EXISTS KEY")
    for key, kind in keys.fixed_types().items():
        yield from _on(key, *_BY_TYPE[kind], *_ANY_TYPE)
    yield from _on(keys.intake, "XREAD STREAMS KEY 0-0")
    yield from _on(keys.tickets, "HEXISTS KEY x", "HSCAN KEY 0", "HKEYS KEY")
    yield from _on(keys.paused, "HGETALL KEY")
    yield from _on(keys.mailbox, "XTRIM KEY MINID 0", "PEXPIRE KEY 1")
    yield from _on(keys.table("tasks"), "HSCAN KEY 0")
    yield from _on(keys.table("pacing"), "HSCAN KEY 0")
    yield from _on(keys.table("open_refusals"), "HSCAN KEY 0")
    yield from _on(keys.counts, "HINCRBY KEY x 1")
    yield from _on(keys.distress_repeats, "HINCRBY KEY x 1")
    yield from _on(keys.limited, "ZREMRANGEBYSCORE KEY 0 0")
    yield from _on(keys.hour(0), "HINCRBY KEY x 1", "EXPIRE KEY 1")
    yield from _on(keys.set_aside, "SADD KEY x")
    yield from _on(keys.merging, "XRANGE KEY - +", "DEL KEY")
    for prefix in keys.expiring.values():
        yield from _on(prefix + ":any", "SET KEY x PX 1", "MGET KEY", "DEL KEY")
    yield from _on(keys.lease_moved("any"), "SET KEY x PX 1", "GET KEY")
    yield from _on(keys.log("any"), "XADD KEY * x x", "PEXPIRE KEY 1", "DEL KEY")
    yield from _on(keys.reply("any"), "RPUSH KEY x", "EXPIRE KEY 1")
    yield from _on(keys.prefix + "sent:any", "SET KEY x EX 1", "EXISTS KEY")


def _agents_needs(store: Store, names: Iterable[str]) -> Iterator[_Need]:
    keys = store.keys
    for agent in names:
        yield from _on(keys.wake(agent), *_BY_TYPE["stream"], *_ANY_TYPE, "DEL KEY", "XREVRANGE KEY + -")
        yield from _on(keys.lease(agent), "HSET KEY x x", "HMGET KEY x", "HGETALL KEY", "HDEL KEY x", "DEL KEY")
        yield from _on(keys.lease(agent), *_ANY_TYPE)
        yield from _on(keys.episodes(agent), "LPUSH KEY x", "LTRIM KEY 0 0", "DEL KEY", *_ANY_TYPE)
        yield from _on(keys.sends(agent), "DEL KEY")
        for queue in jobs.queue_types(store, [agent]):
            yield from _on(queue, "RPUSH KEY x", "TYPE KEY", "LRANGE KEY 0 0", "DEL KEY")


def _on(key: str, *samples: str) -> list[_Need]:
    return [(sample, key) for sample in samples]


def _check(store: Store, wanted: Iterator[_Need]) -> None:
    while some := list(islice(wanted, _AT_ONCE)):
        commands = [
            [word.replace("KEY", key) if word.startswith("KEY") else word for word in sample.split()]
            for sample, key in some
        ]
        try:
            denied = store.one("EVAL", _SCRIPT.read_text(), 0, msgspec.json.encode(commands))
        except Unreachable as error:
            if isinstance(error.__cause__, NoPermissionError):
                raise UnsafeStore(f"{str(error).rstrip('.')}; grant its user `{GRANT}`.") from error
            raise
        if denied:
            sample, key = some[denied[0] - 1]
            what = f"{sample.split()[0]} on {key}" if key else sample.removesuffix(" x")
            raise UnsafeStore(f"{store.server.name} does not let this user run {what}; grant it `{GRANT}`.")
