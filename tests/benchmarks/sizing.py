"""Redis bytes for each thing stored."""

from tests.benchmarks.rig import PREFIX, Row, drain
from tests.traffic import envelopes, fill

_MESSAGES = 50_000


def sizing(server):
    redis = server.redis
    fill(redis, envelopes(words=15), _MESSAGES)
    drain(server)

    def usage(*names):
        return sum(redis.memory_usage(PREFIX + name, samples=0) or 0 for name in names)

    def receipt():
        """MEMORY USAGE would leave out what it costs to be a key with an expiry."""
        keys, before = list(redis.scan_iter(f"{PREFIX}receipt:*", 10_000)), redis.info("memory")["used_memory"]
        for start in range(0, len(keys), 100):
            redis.delete(*keys[start : start + 100])
        return (before - redis.info("memory")["used_memory"]) / len(keys)

    queues = [f"wake:{agent.decode()}" for agent in redis.smembers(PREFIX + "agents")]
    for what, size in {
        "ping": usage(*queues) / sum(redis.xlen(PREFIX + name) for name in queues),
        "history entry": usage("history") / redis.hlen(PREFIX + "history"),
        "task": usage("tasks", "timers", "open", "waiting") / redis.hlen(PREFIX + "tasks"),
        "dead letter": usage("dead", "dead-index:spam") / redis.xlen(PREFIX + "dead"),
        "receipt": receipt(),
    }.items():
        yield Row(f"Redis memory for one {what}, with a body of 100 bytes", f"{size:.0f} bytes")
