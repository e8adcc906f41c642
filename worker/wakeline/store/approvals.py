"""Each agent's approvals. Only the worker writes them; a trigger host and the operator send it instructions."""

from wakeline.rules.inputs import Settlement
from wakeline.rules.records import Approval, ApprovalRequest
from wakeline.rules.state import DECODERS
from wakeline.store import Store, intake
from wakeline.store.redis.link import pairs


def of_agent(store: Store, agent: str) -> list[Approval]:
    raw = store.one("HGET", store.keys.table("approvals"), agent)
    return DECODERS["approvals"](raw) if raw else []


def by_agent(store: Store) -> dict[str, list[Approval]]:
    stored = pairs(store.one("HGETALL", store.keys.table("approvals")))
    return {agent: DECODERS["approvals"](raw) for agent, raw in stored.items()}


def ask(store: Store, agent: str, request: ApprovalRequest) -> None:
    """It is safe to repeat."""
    intake.instruct(store, "ask", agent, request=request)


def settle(store: Store, agent: str, settlement: Settlement) -> None:
    """It is safe to repeat."""
    intake.instruct(store, "settle", agent, settlement=settlement)
