"""The agent that fault runs wake. It leaves a report in its outbox, works for a while, and notes what it was given."""

import json
import os
import time
from pathlib import Path

agent, _, episode = os.environ["WAKELINE_EPISODE"].partition("/")


def note(name, line):
    with Path(name).open("a") as log:
        log.write(f"\n{line}\n")


note(os.environ["WAKELINE_OUTBOX"], json.dumps({"to": "@sink", "body": f"Report of {episode}"}))
note("reported.log", episode)
for _ in range(15):  # long enough for faults to land inside episodes
    note("progress.log", f"{agent} {episode} {time.time()}")
    time.sleep(0.02)
for ping in json.loads(Path(os.environ["WAKELINE_DIGEST"]).read_text())["pings"]:
    note("heard.log", ping["messageId"])
