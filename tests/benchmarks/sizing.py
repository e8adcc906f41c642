"""Redis bytes for each thing stored."""

from tests.benchmarks.rig import PREFIX, Row, drain
from tests.traffic import envelopes, fill

_MESSAGES = 50_000


def sizing(server):
    redis = server.redis
    fill(redis, envelopes(words=15), _MESSAGES)
    drain(server)

    def freed_by_deleting(*keys):
        before = redis.info("memory")["used_memory"]
        for start in range(0, len(keys), 100):
            redis.delete(*keys[start : start + 100])
        return before - redis.info("memory")["used_memory"]

    queues, receipts = (list(redis.scan_iter(f"{PREFIX}{name}:*", 10_000)) for name in ("wake", "receipt"))
    for what, amount, keys in (
        ("ping", sum(map(redis.xlen, queues)), queues),
        ("history entry", redis.hlen(PREFIX + "history"), [PREFIX + "history"]),
        ("task", redis.hlen(PREFIX + "tasks"), [PREFIX + name for name in ("tasks", "timers", "open", "waiting")]),
        ("receipt", len(receipts), receipts),
        ("dead letter", redis.xlen(PREFIX + "dead"), [PREFIX + "dead", PREFIX + "dead-index:spam"]),
    ):
        yield Row(
            f"Redis memory for one {what}, with a body of 100 bytes", f"{freed_by_deleting(*keys) / amount:.0f} bytes"
        )
