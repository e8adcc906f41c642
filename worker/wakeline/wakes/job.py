"""The function that an RQ job names, for a stock `rq worker -S json`. Queued jobs hold its name, so it cannot move."""

from rq import get_current_job

from wakeline import settings
from wakeline.client.swarm import Swarm
from wakeline.store.redis.connection import url_of
from wakeline.wakes.episode import run_episode
from wakeline.wakes.shutdown import Shutdown
from wakeline.wakes.slots import Slots
from wakeline.wakes.triggers import trigger_for


def episode(swarm_name: str, agent: str) -> None:
    """Run the agent's episode if it is due one. What runs comes from this host's wakeline.toml, never from the job."""
    host_settings = settings.load(swarm=swarm_name)
    job = get_current_job()
    if job and not host_settings.redis_url:
        host_settings.redis_url = url_of(job.connection)  # the server that `rq worker --url` was given
    trigger = trigger_for(host_settings.agents.get(agent, settings.AgentSettings()))
    swarm = Swarm.open(host_settings)
    try:
        run_episode(swarm, agent, trigger, Shutdown(), Slots())  # RQ stops and counts its jobs in its own way
    finally:
        swarm.store.close()
