"""Envelopes to send, and ways to see what came of them, through Redis alone."""

import json
import subprocess

from tests.processes import WAKELINE, environment
from wakeline_contracts.ping import Ping

BLOCKER = {"summary": "The region is not stated.", "requestedInput": "Name the region."}


def mail(sender="@lead", to="@builder", body="Please look at the release notes.", **keys):
    return {"from": sender, "to": to, "body": body} | keys


def move(sender, state, to=None, task=None, **keys):
    return {"from": sender, "to": to, "task": {"id": "7", "state": state} | (task or {})} | keys


def assign(task_id="7", to="@builder", sender="@lead", **task):
    return move(sender, "submitted", to, {"id": task_id} | task, body="Deploy the billing service.")


def block(task_id="7", sender="@builder", to=None, blocker=None, **keys):
    return move(sender, "input-required", to, {"id": task_id, "blocker": BLOCKER | (blocker or {})}, **keys)


def add(swarm, *envelopes, at=None):
    """XADD them. Bytes go as they are, and `at` backdates one."""
    pipeline = swarm.store.redis.pipeline(transaction=False)
    for envelope in envelopes:
        raw = envelope if type(envelope) is bytes else json.dumps(envelope)
        pipeline.xadd(swarm.store.keys.intake, {"envelope": raw}, id=f"{at}-0" if at else "*")
    pipeline.execute()


def send(swarm, *envelopes):
    add(swarm, *envelopes)
    swarm.run()


def pings(swarm, agent):
    found = [fields[b"ping"] for _, fields in swarm.store.redis.xrange(swarm.store.keys.wake(agent))]
    for raw in found:
        Ping.model_validate_json(raw, extra="forbid")
    return [json.loads(raw) for raw in found]


def kinds(swarm, agent):
    """Quiet pings stand in brackets."""
    return [ping["kind"] if ping["wake"] else f"({ping['kind']})" for ping in pings(swarm, agent)]


def queues(swarm):
    agents = sorted(name.decode() for name in swarm.store.redis.smembers(swarm.store.keys.agents))
    return {agent: found for agent in agents if (found := kinds(swarm, agent))}


def clear(swarm):
    for agent in queues(swarm):
        key = swarm.store.keys.wake(agent)
        swarm.store.redis.xdel(key, *(entry_id for entry_id, _ in swarm.store.redis.xrange(key)))


def dead(swarm):
    rows = swarm.store.redis.xrange(swarm.store.keys.dead)
    return [{name.decode(): value for name, value in fields.items()} | {"id": entry_id} for entry_id, fields in rows]


def reasons(swarm):
    return [letter["reason"].decode() for letter in dead(swarm)]


def task(swarm, task_id="7"):
    return swarm.client("@operator").task(task_id)


def env_for(live, **more):
    return environment(live.settings.redis_url, live.settings.swarm, **more)


def wakeline(live, *arguments, stdin=b"", **settings):
    """Run the real command against a swarm."""
    env = env_for(live, **settings) if live else environment(**settings)
    done = subprocess.run([WAKELINE, *map(str, arguments)], env=env, input=stdin, capture_output=True, timeout=120)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert "Traceback" not in done.err, done.err
    return done
