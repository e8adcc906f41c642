"""The agent that fault runs wake. It notes each ping that it was given, and any other episode of its own."""

import fcntl
import json
import os
import time
from pathlib import Path

with Path(os.environ["WAKELINE_AGENT"] + ".lock").open("w") as lock, Path("heard.log").open("a") as log:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the kernel frees it when the process dies
    except BlockingIOError:
        Path("overlap").touch()
    time.sleep(0.3)  # long enough for faults to land inside episodes
    pings = json.loads(Path(os.environ["WAKELINE_DIGEST"]).read_text())["pings"]
    log.write("".join(f"\n{ping['messageId']}\n" for ping in pings))
