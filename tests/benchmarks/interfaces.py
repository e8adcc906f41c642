"""One send with its receipt, through each way in; and the cost of doing nothing."""

import asyncio
import statistics
import sys
import time
from itertools import count

import httpx
import mcp
import psutil

from tests.benchmarks.latency import ping_times
from tests.benchmarks.rig import PREFIX, Row, at_most, run, timed_ms, worker
from tests.processes import WAKELINE, environment, free_port, running, wait_for_http
from wakeline import Client
from wakeline.store import tokens

_CALLS = 400
_PACE = 0.005  # the rate at which the ping latency is measured
_MAIL = {"to": "@lead", "body": "The migration is merged; rebase before you touch the schema."}


def alternating(ours, theirs, times, pause=0.0):
    """Median milliseconds of two actions that take turns, so that both see the same machine."""
    pairs = [[(time.sleep(pause), timed_ms(action))[1] for action in (ours, theirs)] for _ in range(times)]
    return [statistics.median(side) for side in zip(*pairs, strict=True)]


def interfaces(server):
    env, numbers = environment(server.url, agent="@builder", http_rate=100_000), count()
    with worker(server):
        ping = statistics.median(ping_times(server, PREFIX + "wake:@operator", 1, 1_000))
        for name, arguments in {
            "send": lambda: ("--to", "@lead", "--body", _MAIL["body"]),
            "block": lambda: (str(next(numbers)), "--summary", "No region.", "--need", "Name it."),
        }.items():
            ours, theirs = alternating(
                lambda name=name, arguments=arguments: run(WAKELINE, name, *arguments(), env=env),
                lambda: run(sys.executable, "-c", "import redis", env=env),
                20,
            )
            what, against = f"`wakeline {name}`, whole process", f'`python -c "import redis"`: {theirs:.0f} ms'
            yield at_most(what, f"{ours:.0f} ms", against, ours / theirs, 2)

        client = Client("@builder", redis_url=server.url, swarm="default")
        for name, (ours, empty) in {
            "Python": alternating(lambda: client.send(_MAIL), server.redis.ping, _CALLS, _PACE),
            "MCP": _through_mcp(env),
            "HTTP": _through_http(env, tokens.create(client.swarm.store, "@builder")[0]),
        }.items():
            against = f"empty call {empty:.2f} ms + ping latency {ping:.2f} ms"
            yield at_most(f"A send with its receipt, {name}", f"{ours:.2f} ms", against, ours / (empty + ping), 1.5)


def _through_mcp(env):
    async def measure():
        parameters = mcp.StdioServerParameters(command=WAKELINE, args=["mcp"], env=env)
        async with mcp.Client(parameters) as client:
            times = {"add_message": [], "mark_read": []}
            for _ in range(_CALLS):
                for tool, arguments in (("add_message", _MAIL), ("mark_read", {"ids": []})):
                    await asyncio.sleep(_PACE)
                    started = time.perf_counter()
                    assert not (await client.call_tool(tool, arguments)).is_error
                    times[tool].append((time.perf_counter() - started) * 1000)
            return [statistics.median(side) for side in times.values()]

    return asyncio.run(measure())


def _through_http(env, token):
    port = free_port()
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {token}"})
    with running(WAKELINE, "serve", "--port", port, env=env), http:
        wait_for_http(http)
        return alternating(
            lambda: http.post("/v1/messages", json=_MAIL).raise_for_status(),
            lambda: http.get("/healthz"),
            _CALLS,
            _PACE,
        )


def idle(server):
    config = server.folder / "idle.toml"
    config.write_text("".join(f'[agents.a{number}]\ncommand = ["true"]\n' for number in range(200)))
    env = environment(config=config, home=server.folder / "home", http_port=free_port())
    with running(WAKELINE, "up", env=env) as up:
        time.sleep(6)
        family = [psutil.Process(up.pid), *psutil.Process(up.pid).children(recursive=True)]
        before = sum(sum(process.cpu_times()[:2]) for process in family)
        time.sleep(30)
        share = (sum(sum(process.cpu_times()[:2]) for process in family) - before) / 30 * 100
    what = f"Idle `wakeline up` with 200 agents, its Redis included ({len(family)} processes)"
    yield Row(what, f"{share:.2f}% of a core", target="< 1%", met=share < 1)
