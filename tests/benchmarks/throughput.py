"""Draining a backlog, beside the peers."""

import statistics
import subprocess

from tests.benchmarks.rig import PREFIX, Row, at_least, drain, peer_command
from tests.processes import environment
from tests.traffic import envelopes, fill

_ROUNDS = 7
_FASTEST = "FastStream in batches"


def ours(server, amount, **traffic):
    server.redis.flushall()
    fill(server.redis, envelopes(**traffic), amount)
    result = drain(server)
    assert not server.redis.zcard(PREFIX + "dead-index:faults"), "the traffic should be accepted, not refused"
    return result


def peer(server, name, amount, **traffic):
    server.redis.flushall()
    fill(server.redis, envelopes(**traffic), amount)
    done = subprocess.run(peer_command(name, amount), env=environment(server.url), capture_output=True, check=True)
    return amount / float(done.stdout)


def side_by_side(server, amount, rounds, **traffic):
    pairs = [
        (ours(server, amount, **traffic).per_second, peer(server, _FASTEST, amount, **traffic)) for _ in range(rounds)
    ]
    return tuple(statistics.median(side) for side in zip(*pairs, strict=True))


def throughput(server):
    rate, fastest = side_by_side(server, 40_000, _ROUNDS)
    yield at_least("Draining a backlog", f"{rate:,.0f}/s", f"{_FASTEST}: {fastest:,.0f}/s", rate / fastest, 2)
    for name, amount in (("redis-py loop", 10_000), ("FastStream", 4_000), ("RQ", 1_000)):
        theirs = peer(server, name, amount)
        yield at_least("", "", f"{name}: {theirs:,.0f}/s", rate / theirs, 2)
    for what, traffic in {
        "Short bodies, 12 agents, 40% spam and chatter": {
            "seed": 7,
            "agents": 12,
            "words": 8,
            "spam": 0.2,
            "chatter": 0.2,
        },
        "3 KB bodies, 1,000 agents, half plain mail": {"seed": 8, "agents": 1_000, "words": 450, "mail": 0.5},
    }.items():
        rate, fastest = side_by_side(server, 25_000, _ROUNDS, **traffic)
        yield at_least(what, f"{rate:,.0f}/s", f"{_FASTEST}: {fastest:,.0f}/s", rate / fastest, 2)


def memory(server):
    for what, amount, traffic in (("500,000", 500_000, {}), ("400 envelopes of 1 MB", 400, {"words": 150_000})):
        peak = ours(server, amount, **traffic).peak_mb
        yield Row(f"Worker's memory on a backlog of {what}", f"{peak:.0f} MB", target="< 150 MB", met=peak < 150)
