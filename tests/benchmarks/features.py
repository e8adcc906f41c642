"""Logs, reloads and A2A episodes, each small and large; and the longest script on very long queues."""

import logging
from functools import partial
from itertools import count

from tests.a2a_agents import Agent, start_a_task
from tests.benchmarks.growth import console
from tests.benchmarks.rig import Row, drain, median_ms, run, timed_ms
from tests.processes import WAKELINE, environment, free_port, running, until
from tests.traffic import fill
from wakeline import Operator
from wakeline.store import Store, processes
from wakeline_contracts.limits import MAX_QUEUE_FOR_MUTED

_LOUD = {"quiet": 1_000, "loud": 5_000_000}  # bytes printed


def features(server):
    logging.getLogger("a2a").setLevel(logging.ERROR)  # the SDK's server warns at each task
    agent, config = Agent(), server.folder / "features.toml"
    sections = [f'[agents.a{number}]\ncommand = ["true"]' for number in range(200)]
    sections += [
        f'[agents.{name}]\ncommand = ["sh", "-c", "yes A line | head -c {size}"]' for name, size in _LOUD.items()
    ]
    config.write_text("\n".join([*sections, f'[agents.remote]\na2a = "{agent.url}"\n']))
    env = environment(server.url, config=config, home=server.folder / "features", http_port=free_port())
    operator = Operator(redis_url=server.url, swarm="default", wait=30)

    def command_ms(*arguments):
        return median_ms(partial(run, WAKELINE, *arguments, env=env), 5)

    with running(WAKELINE, "up", env=env):
        until(lambda: processes.living(Store.open(server.url, "default")) and operator.stats.worker_alive())
        for name, size in _LOUD.items():
            operator.send(to=f"@{name}", body="Print it.", priority="high")
            until(lambda name=name: operator.agents.explain(name).episodes)
            yield _under_a_second(f"`wakeline logs`, of {size:,} bytes printed", command_ms("logs", f"@{name}"))
        yield _under_a_second("`wakeline agents`, with 200", command_ms("agents"))
        yield Row("`wakeline reload`, with 200 agents", f"{_reload_ms(config, env):.0f} ms")
        for size in (100, 100_000):
            yield _a2a_task(operator, agent, "Research " + "x" * size)
    agent.stop()


def _under_a_second(what, took):
    return Row(what, f"{took:.0f} ms", target="< 1 s", met=took < 1000)


def _reload_ms(config, env):
    numbers = count()

    def add_an_agent():
        config.write_text(f'{config.read_text()}[agents.new{next(numbers)}]\ncommand = ["true"]\n')
        run(WAKELINE, "reload", env=env)

    return median_ms(add_an_agent, 5)


def _a2a_task(operator, agent, brief):
    def through_wakeline():
        task_id = operator.assign(None, "@remote", brief, priority="high").task_id
        until(lambda: operator.task(task_id, history=1).state == "input-required", every=0.002)

    ours, bare = median_ms(through_wakeline, 9), median_ms(partial(start_a_task, agent, brief), 9)
    what = f"From assigning {len(brief):,} bytes to an A2A agent until its question"
    return Row(what, f"{ours:.0f} ms", f"a bare request: {bare:.0f} ms")


def longest_scripts(server):
    """Ten times the most muted mail that a queue takes, and a waking ping behind 180 MB of quiet ones."""
    mail = {"from": "@lead", "to": "@buried", "body": "x" * 900_000, "priority": "low"}
    fill(
        server.redis,
        ({"from": "@lead", "to": "@flooded", "body": f"Part {n}."} for n in count()),
        10 * MAX_QUEUE_FOR_MUTED,
    )
    fill(server.redis, iter([*[mail] * 200, *[mail | {"to": "@all"}] * 100, mail | {"priority": "high"}]), 301)
    fill(server.redis, ({"from": "@lead", "to": f"@ghost{n}", "body": "Are you there?"} for n in count()), 5_000)
    server.redis.config_set("slowlog-log-slower-than", 5_000)
    server.redis.config_set("slowlog-max-len", 100_000)
    server.redis.slowlog_reset()
    drain(server)
    with console(server) as page_ms:
        for path in ("/", "/agents", "/agent?name=@buried", "/dead", "/metrics"):
            page_ms(path)
        for line in ("status", "agents", "inbox @buried", "inbox @flooded", "dead replay --reason broadcast --to @qa"):
            took = timed_ms(partial(run, WAKELINE, *line.split(), env=environment(server.url)))
            yield Row(f"With those queues, `wakeline {line}`", f"{took:.0f} ms")
    longest = max((entry["duration"] for entry in server.redis.slowlog_get(100_000)), default=0) / 1000
    yield Row("The longest Redis command meanwhile", f"{longest:.0f} ms", target="< 50 ms", met=longest < 50)
