"""`python -m tests.benchmarks.listing` times listings of 100,000 tasks, and the longest Redis command of each."""

import random
import tempfile
from functools import partial
from itertools import count

from tests.benchmarks.rig import compile_as_installed, median_ms, run
from tests.processes import WAKELINE, Server, environment
from tests.traffic import fill
from wakeline.store import Store
from wakeline.testing import TestSwarm

TASKS = 100_000
_ENGLISH = ["Release", "schema", "cluster", "secret", "cache", "build", "index", "branch", "patch", "suite.\n"]
_RUSSIAN = ["Выпуск", "схема", "кластер", "ключ", "кэш", "сборка", "индекс", "ветка", "правка", "набор.\n"]
_BRIEFS = {
    "400 B": (400, _ENGLISH),
    "3 KB": (3_000, _ENGLISH),
    "3 KB with German": (3_000, [*_ENGLISH, "Größe"]),
    "3 KB of Russian": (3_000, _RUSSIAN),
}
_LISTINGS = [
    "status",
    "tasks",
    "tasks --state all",
    "tasks --agent a7",
    "tasks --search absent",
    "tasks --search seldom",
    "tasks --search always",
    "agents",
    "task task-0099999-",
]


def assignments(size, words):
    rng = random.Random(1)
    texts = [" ".join(rng.choices(words, k=size)).encode()[:size].decode(errors="ignore") for _ in range(200)]
    briefs = [f"{text} always" + " seldom" * (index < 2) for index, text in enumerate(texts)]  # in 1% of them
    for number in count():
        task = {"id": f"task-{number:07}-x", "state": "submitted"}
        yield {"from": "@lead", "to": f"@a{number % 100}", "body": rng.choice(briefs), "task": task}


def measure(server, size, words):
    swarm, source = TestSwarm(Store.open(server.url, "default")), assignments(size, words)
    for _ in range(TASKS // 5_000):
        fill(server.redis, source, 5_000)
        swarm.run()
    for listing in _LISTINGS:
        server.redis.slowlog_reset()
        took = median_ms(partial(run, WAKELINE, *listing.split(), env=environment(server.url)), 3)
        longest = max((entry["duration"] for entry in server.redis.slowlog_get(10_000)), default=0) / 1000
        print(f"  {listing:<24} {took:6,.0f} ms, longest command {longest:.1f} ms", flush=True)


if __name__ == "__main__":
    compile_as_installed()
    for name, brief in _BRIEFS.items():
        print(f"Briefs of {name}, all tasks open:")
        slow_log = {"slowlog_log_slower_than": 500, "slowlog_max_len": 10_000}
        with tempfile.TemporaryDirectory() as folder, Server(folder, **slow_log) as own:
            measure(own, *brief)
