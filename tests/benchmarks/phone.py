"""How soon a tap on a phone reaches the agent."""

import json
import os
import shutil
import statistics
import subprocess
import time
from functools import partial

from tests.benchmarks.rig import Row, ms_until_signal
from tests.channels.ntfy_server import Ntfy
from tests.channels.telegram_stand_in import Person, Telegram
from tests.processes import WAKELINE, environment, free_port, running, until
from wakeline import Client

_TAPS = 5  # more would be a flood, and come as a group
_ANA = Person(1, "Ana")


def tap_to_command(server):
    signal, config = server.folder / "woken", server.folder / "phone.toml"
    os.mkfifo(signal)
    config.write_text(f"[agents.builder]\ncommand = {json.dumps(['sh', '-c', f'echo > {signal}'])}\n")
    listener, env = os.open(signal, os.O_RDWR), environment(server.url, config=config, http_port=free_port())

    def connect(*words, stdin=""):
        done = subprocess.run(
            [WAKELINE, "connect", *words, "--json"], env=env, input=stdin.encode(), capture_output=True
        )
        return json.loads(done.stdout)["address"]

    def row(name, find, tap):
        builder, times = Client("@builder", redis_url=server.url, swarm="default"), []
        for number in range(_TAPS):
            builder.block(
                f"{name}-{number}", "No region.", f"Which one for {name} {number}?", options=["Asia", "Europe"]
            )
            message = until(lambda number=number: find(f"for {name} {number}?"))[0]
            time.sleep(0.5)
            times.append(ms_until_signal(listener, partial(tap, message)))
            builder.done(f"{name}-{number}")
        subprocess.run([WAKELINE, "disconnect", name], env=env, check=True, stdout=subprocess.DEVNULL)
        figures = f"{statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
        return Row(f"A tap on {name} to the agent's command starting", figures, target="< 1 s", met=max(times) < 1000)

    with running(WAKELINE, "up", env=env):
        with Telegram() as telegram:
            link = connect("telegram", "--server", telegram.url, stdin=telegram.token)
            telegram.say(_ANA, f"/start {link.partition('=')[2]}")
            yield row(
                "telegram",
                lambda words: [each for each in telegram.messages(_ANA) if words in each.text],
                lambda message: telegram.press(_ANA, message, "Asia"),
            )
        if shutil.which("ntfy"):
            with Ntfy(server.folder / "ntfy") as ntfy:
                topic = connect("ntfy", "--server", ntfy.url).rpartition("/")[2]
                yield row(
                    "ntfy",
                    lambda words: [each for each in ntfy.messages(topic) if words in each["message"]],
                    lambda message: ntfy.tap(message, "Asia"),
                )
    os.close(listener)
