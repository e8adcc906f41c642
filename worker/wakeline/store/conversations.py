"""The conversation that each ACP agent is in. Only the host that holds the agent's lease writes it."""

from wakeline.rules import records
from wakeline.rules.records import Record
from wakeline.store import Store
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp


class Conversation(Record):
    session_id: str = ""  # the agent's own name for it
    woken_at: Timestamp = 0
    task_ids: list[str] = []  # the open tasks that it knows of
    money_so_far: dict[str, float] = {}  # where the agent's own running total will start from
    allowed: list[str] = []  # the fingerprints of what `allow --again` covers
    approvals_used: list[str] = []


_decode = records.decoder(Conversation)


def read(store: Store, agent: str) -> Conversation:
    raw = store.one("HGET", store.keys.conversations, agent)
    return _decode(raw) if raw else Conversation()


def write(store: Store, agent: str, conversation: Conversation) -> None:
    writes = Writes(store)
    writes.hash(store.keys.conversations, {agent: records.encode(conversation)})
    writes.apply()


def forget(store: Store, agent: str) -> None:
    store.one("HDEL", store.keys.conversations, agent)
