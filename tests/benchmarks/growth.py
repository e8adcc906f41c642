"""Whether anything slows down as the swarm, a queue, a history or an envelope grows."""

from contextlib import contextmanager
from itertools import count, cycle

import httpx

from tests.benchmarks.rig import Row, at_least, at_most, drain, median_ms, run, worker
from tests.processes import WAKELINE, environment, free_port, running, wait_for_http
from tests.traffic import envelopes, fill
from wakeline.store import tokens
from wakeline.store.base import Store

_BLOCKER = {"summary": "The target region is not stated.", "requestedInput": "Name the region."}


def open_tasks(agents):
    """One in five is blocked."""
    for number in count():
        task = {"id": f"open-{number}", "state": "submitted"}
        if number % 5 == 0:
            task |= {"state": "input-required", "blocker": _BLOCKER}
        yield {"from": f"@a{number % agents}", "to": f"@a{(number + 1) % agents}", "body": "Do this.", "task": task}


@contextmanager
def console(server):
    port, (token, _) = free_port(), tokens.create(Store.open(server.url, "default"), "@operator")
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {token}"}, timeout=60)
    with worker(server), running(WAKELINE, "serve", "--port", port, env=environment(server.url)), http:
        wait_for_http(http)
        yield lambda path: median_ms(lambda: http.get(path).raise_for_status(), 9)


def command_ms(server, *arguments):
    return median_ms(lambda: run(WAKELINE, *arguments, env=environment(server.url)), 5)


def scale(server):
    def measure(agents, tasks):
        server.redis.flushall()
        fill(server.redis, open_tasks(agents), tasks)
        drain(server)
        fill(server.redis, envelopes(seed=2, agents=agents), 100_000)
        rate = drain(server).per_second
        with console(server) as page_ms:
            return rate, command_ms(server, "status"), command_ms(server, "blocked"), page_ms("/")

    small, large = measure(100, 2_000), measure(10_000, 1_000_000)
    what, against = "10,000 agents and 1,000,000 open tasks: draining", f"100 and 2,000: {small[0]:,.0f}/s"
    yield at_least(what, f"{large[0]:,.0f}/s", against, large[0] / small[0], 0.8)
    for name, few, many in zip(("`status`", "`blocked`", "the console"), small[1:], large[1:], strict=True):
        yield at_most(f"… {name}", f"{many:.0f} ms", f"{few:.0f} ms", many / few, 2)


def one_task():
    yield {"from": "@lead", "to": "@builder", "body": "Do this.", "task": {"id": 1, "state": "submitted"}}
    block = {"from": "@builder", "to": "@lead", "task": {"id": 1, "state": "blocked", "blocker": _BLOCKER}}
    answer = {"from": "@lead", "body": "Use eu-west.", "task": {"id": 1, "state": "working"}}
    yield from cycle([block, answer])


def one_agent():
    return ({"from": f"@a{number % 50}", "to": "@lead", "body": f"Review change {number}."} for number in count())


def growth(server):
    for what, source in (("one task", one_task()), ("one agent", one_agent())):
        server.redis.flushall()
        rates = []
        for amount in (40_000, 220_000, 40_000):
            fill(server.redis, source, amount)
            rates.append(drain(server).per_second)
        against = f"its first 40,000: {rates[0]:,.0f}/s"
        yield at_least(f"All traffic on {what}, after 260,000", f"{rates[2]:,.0f}/s", against, rates[2] / rates[0], 0.8)
    speeds = []
    for words, amount in ((1_500, 20_000), (15_000, 2_000)):
        server.redis.flushall()
        fill(server.redis, envelopes(words=words, open_tasks=100), amount)
        size = server.redis.memory_usage("wakeline:{default}:intake", samples=0) / amount
        speeds.append(drain(server).per_second * size / 1e6)
    yield at_least(
        "Envelopes of 100 KB", f"{speeds[1]:.0f} MB/s", f"of 10 KB: {speeds[0]:.0f} MB/s", speeds[1] / speeds[0], 0.8
    )


def operations(server):
    faults = (
        {"from": f"@a{number % 100}", "to": "@b", "task": {"id": number, "state": "canceled"}} for number in count()
    )
    spam = ({"from": f"@a{number % 100}", "to": "@all", "body": f"Change {number} is in."} for number in count())
    for source, amount in ((open_tasks(100), 100_000), (faults, 50_000), (spam, 50_000)):
        fill(server.redis, source, amount)
    drain(server)
    server.redis.config_resetstat()
    letter = server.redis.xrevrange("wakeline:{default}:dead", count=1)[0][0].decode()
    commands = [
        *("status", "blocked", "task open-5", "inbox @operator", "explain @a1", "doctor", "dead list"),
        *("dead list --from @a7 --reason broadcast --since 1h", f"dead show {letter}"),
        f"dead replay {letter} --to @a1 --dry-run",
    ]
    pages = [
        "/",
        "/task?id=open-5",
        "/dead",
        "/dead?from=@a7",
        f"/letter?id={letter}",
        "/agents",
        "/agent?name=@a1",
        "/metrics",
    ]
    with console(server) as page_ms:
        groups = {
            "command": {f"`{line}`": command_ms(server, *line.split()) for line in commands},
            "page": {f"`{path}`": page_ms(path) for path in pages},
        }
    assert not {"cmdstat_scan", "cmdstat_keys"} & set(server.redis.info("commandstats")), "something scanned the keys"
    for kind, times in groups.items():
        name = max(times, key=times.get)
        what = f"100,000 dead letters and 100,000 open tasks: the slowest {kind}, {name}"
        yield Row(what, f"{times[name]:.0f} ms", target="< 1 s", met=times[name] < 1000)
