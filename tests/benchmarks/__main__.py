"""`python -m tests.benchmarks [NAME...]` measures Wakeline beside its peers, on one server, and prints a table."""

import os
import platform
import sys
import tempfile

from tests.benchmarks import day, features, growth, interfaces, latency, phone, sizing, throughput, wording, year
from tests.benchmarks.rig import compile_as_installed
from tests.processes import Server

BENCHMARKS = {
    "throughput": throughput.throughput,
    "latency": latency.block_to_ping,
    "wake": latency.block_to_command,
    "tap": phone.tap_to_command,
    "takeover": latency.takeover,
    "interfaces": interfaces.interfaces,
    "scale": growth.scale,
    "growth": growth.growth,
    "operations": growth.operations,
    "features": features.features,
    "scripts": features.longest_scripts,
    "idle": interfaces.idle,
    "memory": throughput.memory,
    "sizing": sizing.sizing,
    "year": year.year,
    "day": day.day,
    "wording": wording.stopped,
}


def main(names):
    compile_as_installed()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, appendonly="yes", auto_aof_rewrite_percentage=0) as server,
    ):
        version = server.redis.info()["redis_version"]
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, Redis {version}\n")
        print("| What | Wakeline | Beside | Ratio | Target |\n|---|---|---|---|---|")
        for name in names or BENCHMARKS:
            server.redis.flushall()
            for row in BENCHMARKS[name](server):
                ratio = "" if row.ratio is None else f"{row.ratio:.2f}"
                target = row.target + {True: " met", False: " **missed**", None: ""}[row.met]
                print(f"| {row.what} | {row.ours} | {row.against} | {ratio} | {target} |", flush=True)


main(sys.argv[1:])
