"""The demo's scripted builder. A real agent would be a model reading the same digest."""

import json
import os
from pathlib import Path


def act() -> None:
    digest = json.loads(Path(os.environ["WAKELINE_DIGEST"]).read_text(encoding="utf-8"))
    report: dict[str, object]
    with Path(os.environ["WAKELINE_OUTBOX"]).open("a", encoding="utf-8") as outbox:
        for ping in digest["pings"]:
            if ping["kind"] == "assigned":
                blocker = {
                    "summary": "The target region is not stated.",
                    "requestedInput": "Name the region.",
                    "options": ["eu-west-1", "us-east-1"],
                }
                report = {"task": {"id": ping["task"]["id"], "state": "input-required", "blocker": blocker}}
            elif ping["kind"] == "resumed":
                result = f"Deployed to {ping['choice']}."
                report = {"body": result, "task": {"id": ping["task"]["id"], "state": "completed"}}
            else:
                continue
            print(json.dumps(report), file=outbox)


if __name__ == "__main__":
    act()
