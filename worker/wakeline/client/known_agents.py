"""Which agents are really there. With none listed every well-formed name is an address, so that alone tells nothing."""

from wakeline.client.swarm import Swarm
from wakeline.errors import NotFound
from wakeline.store import agents as agent_store
from wakeline.store import tasks as task_store
from wakeline_contracts.addresses import canonical


def is_known(swarm: Swarm, name: str) -> bool:
    """Whether `name` means the operator, a listed agent, or else one that has been pinged or heard from."""
    roster = swarm.policy.roster
    address = roster.agent(name)
    if address is None:
        return False
    if address == roster.operator or address in roster.agents:
        return True
    return address in agent_store.pinged(swarm.store) or address in agent_store.senders(swarm.store)


def present_or_former(swarm: Swarm, name: str) -> str:
    """Like `Swarm.address`, but also for an agent that is no longer listed and may have left pings or tasks behind."""
    try:
        return swarm.address(name)
    except NotFound:
        address = canonical(name)
        if address and (address in agent_store.pinged(swarm.store) or task_store.open_ids(swarm.store, address, 1)):
            return address
        raise
