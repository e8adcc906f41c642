"""The tests play the trigger's part themselves, so no time passes but theirs."""

from msgspec.structs import replace

from tests.talk import mail, pings, send
from wakeline.digests import select
from wakeline.store import leases
from wakeline.wakes.record import episode_record
from wakeline.wakes.triggers.base import EpisodeResult


def claim(swarm, agent="@builder", length=15_000):
    return leases.claim(swarm.store, agent, length, "host")


def episode(swarm, ending="succeeded", agent="@builder", says=(), **fields):
    """Run one if it may start. Returns its attempt."""
    if not (held := claim(swarm, agent)):
        return None
    digest = select.collect(swarm.store, agent)
    send(swarm, *says)
    record = replace(episode_record(held, digest, EpisodeResult(ending), answers_for_tasks=False), **fields)
    leases.finish(swarm.store, held, record, [ping.id for ping in digest.pings if ending == "succeeded"])
    swarm.advance(milliseconds=5)
    return held.attempt


def urgent(**keys):
    return mail(priority="high", **keys)


def notices(swarm):
    return [ping["subject"] for ping in pings(swarm, "@operator")]


def standing(swarm, agent="@builder"):
    return swarm.operator_client().agents.explain(agent).standing
