"""The function that an RQ job names, for a stock `rq worker -S json`."""

import threading

from rq import get_current_job

from wakeline import settings
from wakeline.client.swarm import Swarm
from wakeline.store.redis.connection import url_of
from wakeline.wakes.episode import run_episode


def episode(swarm_name: str, agent: str) -> None:
    """What runs comes from this host's wakeline.toml, never from the job."""
    own = settings.load(swarm=swarm_name)
    if not own.redis_url and (job := get_current_job()):
        own.redis_url = url_of(job.connection)
    swarm = Swarm.open(own)
    try:
        run_episode(swarm, agent, own.agents.get(agent) or settings.AgentSettings(), threading.Event())
    finally:
        swarm.store.close()
