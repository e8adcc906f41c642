import json
import tomllib
from pathlib import Path

import pytest

from tests.talk import add, dead, pings, queues, reasons

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/contract.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_case_holds(make_swarm, case):
    swarm = make_swarm(**tomllib.loads(case.get("config", "")))
    for item in case["send"]:
        if "$fields" in item:
            swarm.store.redis.xadd(swarm.store.keys.intake, item["$fields"])
        else:
            add(swarm, item["$raw"].encode() if "$raw" in item else item)
    swarm.run()

    found = {a: [f"{p['kind']} {'wake' if p['wake'] else 'quiet'}" for p in pings(swarm, a)] for a in queues(swarm)}
    assert (found, reasons(swarm)) == (case["queues"], case["dead"])
    for who, text in case.get("contains", {}).items():
        assert text in (
            str([letter["detail"] for letter in dead(swarm)]) if who == "dead" else json.dumps(pings(swarm, who))
        )
    assert swarm.store.redis.xlen(swarm.store.keys.intake) == 0
