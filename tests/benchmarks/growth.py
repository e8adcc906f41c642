"""Whether anything slows down as the swarm, a queue, a history or an envelope grows."""

import statistics
from contextlib import contextmanager
from functools import partial
from itertools import count, cycle

import httpx

from tests.benchmarks.rig import Row, at_least, at_most, drain, median_ms, run, timed_ms, worker
from tests.processes import WAKELINE, Server, environment, free_port, running, wait_for_http
from tests.traffic import envelopes, fill
from wakeline.store import Store, tokens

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


def second_server(server):
    return Server(server.folder / "second", appendonly="yes", auto_aof_rewrite_percentage=0)


def rate(server, source, amount=50_000):
    fill(server.redis, source, amount)
    return drain(server).per_second


def in_turns(first, second):
    """The medians of five rounds. Taking turns keeps the machine's moods out of their ratio."""
    return [statistics.median(side) for side in zip(*[(first(), second()) for _ in range(5)], strict=True)]


def scale(large):
    def times(server):
        with console(server) as page_ms:
            return command_ms(server, "status"), command_ms(server, "blocked"), page_ms("/")

    def small_rate():
        small.redis.flushall()
        rate(small, open_tasks(100), 2_000)
        return rate(small, envelopes(seed=2, agents=100))

    with second_server(large) as small:
        rate(large, open_tasks(10_000), 1_000_000)
        traffic = envelopes(seed=2, agents=10_000)
        few, many = in_turns(small_rate, lambda: rate(large, traffic))
        what, against = "10,000 agents and 1,000,000 open tasks: draining", f"100 and 2,000: {few:,.0f}/s"
        yield at_least(what, f"{many:,.0f}/s", against, many / few, 0.8)
        for name, few, many in zip(("`status`", "`blocked`", "the console"), times(small), times(large), strict=True):
            yield at_most(f"… {name}", f"{many:.0f} ms", f"{few:.0f} ms", many / few, 2)


def one_task():
    yield {"from": "@lead", "to": "@builder", "body": "Do this.", "task": {"id": 1, "state": "submitted"}}
    block = {"from": "@builder", "to": "@lead", "task": {"id": 1, "state": "blocked", "blocker": _BLOCKER}}
    answer = {"from": "@lead", "body": "Use eu-west.", "task": {"id": 1, "state": "working"}}
    yield from cycle([block, answer])


def one_agent():
    return ({"from": f"@a{number % 50}", "to": "@lead", "body": f"Review change {number}."} for number in count())


def growth(server):
    def young_and_old(make_source):
        server.redis.flushall()
        rate(server, source := make_source(), 300_000)
        with second_server(server) as young:
            return in_turns(lambda: young.redis.flushall() and rate(young, make_source()), lambda: rate(server, source))

    for what, make_source in (("one task", one_task), ("one agent", one_agent)):
        early, late = young_and_old(make_source)
        against = f"at its start: {early:,.0f}/s"
        yield at_least(f"All traffic on {what}, after 300,000", f"{late:,.0f}/s", against, late / early, 0.8)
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
        "/tasks",
        "/tasks?state=all&agent=@a7",
        "/tasks?search=absent",
        "/dead?sender=@a7",
        f"/selection?up_to={letter}",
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
        for name, took in times.items():
            what = f"100,000 dead letters and 100,000 open tasks: the {kind} {name}"
            yield Row(what, f"{took:.0f} ms", target="< 1 s", met=took < 1000)
    for verb, reason, *changes in (("replay", "broadcast", "--to", "@lead"), ("discard", "unknown-task", "--yes")):
        with worker(server):
            took = timed_ms(
                partial(run, WAKELINE, "dead", verb, "--reason", reason, *changes, env=environment(server.url))
            )
        yield Row(f"`dead {verb}` of 50,000", f"{took / 1000:.1f} s")
