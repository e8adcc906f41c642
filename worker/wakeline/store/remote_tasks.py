"""The tasks that A2A agents keep on their own side, and the messages on their way to those agents.

A push, an episode and any number of hosts may all learn of one state. Each reports it in a `Change`, which writes the
record and adds the report to intake together, and only if the record is still as it was read. So it is reported once.
"""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from xxhash import xxh3_64_hexdigest

from wakeline.rules import records
from wakeline.rules.inputs import CONTROL_FIELD, ENVELOPE_FIELD, Control, RemoteNews
from wakeline.rules.records import Record
from wakeline.store import Store, intake, meta
from wakeline.store.redis.link import pairs
from wakeline.timestamps import Microstamp, Milliseconds, Timestamp

Mode = Literal[
    "pushed",  # the agent began it by itself, and pushes its states
    "held-back",  # it was pushed during a send, so it may turn out to be that send's task
    "followed",  # Wakeline has sent to it, and asks for its states
    "ended",  # it was followed
]


class Status(Record):
    """One state of a remote task, with its message."""

    state: str
    text: str = ""
    stamp: Microstamp | None = None
    message_id: str = ""
    options: list[str] = []
    has_data: bool = False
    metadata: Any = None


class Errand(Record):
    """What a remote task is for, and who waits for it."""

    task_id: str | None = None  # Wakeline's own; None while it only works on a reply to mail
    asker: str | None = None
    mail_id: str | None = None  # what its result replies to
    is_quiet: bool = False
    answers_task: str | None = None  # if that mail was this task's question


class Send(Record):
    """A message that may have reached the agent."""

    message_id: str
    errand: Errand
    ping_ids: list[str]
    began_at: Timestamp
    until: Timestamp  # when its sender stops waiting for the reply
    is_told: bool = False  # the operator knows that it is unconfirmed


class KeptArtifact(Record):
    name: str
    size: int


class RemoteTask(Record):
    agent: str  # its name when the record was made
    id: str
    mode: Mode
    errand: Errand
    began_at: Timestamp
    context_id: str = ""
    state: str | None = None  # this and the next five are of the last status that was reported
    stamp: Microstamp | None = None
    has_data: bool = False
    reported_at: Timestamp = 0
    reports: int = 0
    seen: list[str] = []  # a hash of each status since it last began or ceased to wait
    artifacts: dict[str, KeptArtifact] = {}  # those that were pushed, by a hash of their id
    held_back: Status | None = None
    alive_at: Timestamp = 0  # when the worker was last told so
    rings: int = 0  # each says that it is worth a look now
    is_answered: bool = False  # since that status
    is_lost: bool = False
    ask_again_at: Timestamp = 0  # if it is answered and still waits then, its question is open again
    lost_at: Timestamp = 0  # when the operator was last told so


_decode_task, _decode_send = records.decoder(RemoteTask), records.decoder(Send)


class Change:
    """Reads one remote task's record, and gathers what `apply` writes with it."""

    def __init__(self, store: Store, names: Sequence[str], remote_id: str, lifetime: Milliseconds) -> None:
        """`names` are the agent's present name and its former ones."""
        self._store, self._lifetime = store, lifetime
        self._commands: list[tuple[Any, ...]] = []
        self.now = meta.now(store)
        stored = store.one("MGET", *(store.keys.remote("task", name, remote_id) for name in names))
        self._raw: bytes = next(filter(None, stored), b"")
        self.found = _decode_task(self._raw) if self._raw else None

    def report(self, envelope: bytes, control: Control) -> None:
        fields = (ENVELOPE_FIELD, envelope, CONTROL_FIELD, msgspec.json.encode(control))
        self._commands.append(("XADD", self._store.keys.intake, "*", *fields))

    def tell(self, agent: str, news: RemoteNews) -> None:
        fields = (ENVELOPE_FIELD, b"", CONTROL_FIELD, intake.control_for("follow", agent, news=news))
        self._commands.append(("XADD", self._store.keys.intake, "*", *fields))

    def confirm(self, agent: str, send: Send) -> None:
        """The agent has the message, so its pings are handled."""
        keys = self._store.keys
        self._commands += [("HDEL", keys.sends(agent), send.message_id), ("XDEL", keys.wake(agent), *send.ping_ids)]

    def keep_context(self, agent: str, reply_id: str, context_id: str) -> None:
        key = self._store.keys.remote("context", agent, reply_id)
        self._commands.append(("SET", key, context_id, "PX", self._lifetime))

    def keep_artifact(self, remote: RemoteTask, artifact_hash: str, text: bytes, *, appends: bool) -> None:
        key = self._artifact_key(remote, artifact_hash)
        self._commands += [("APPEND" if appends else "SET", key, text), ("PEXPIRE", key, self._lifetime)]

    def kept_artifacts(self, remote: RemoteTask) -> dict[str, bytes]:
        """Return their texts as they were before this change."""
        keys = [self._artifact_key(remote, artifact_hash) for artifact_hash in remote.artifacts]
        texts = self._store.one("MGET", *keys) if keys else []
        return {artifact_hash: text or b"" for artifact_hash, text in zip(remote.artifacts, texts, strict=True)}

    def forget_artifacts(self, remote: RemoteTask) -> None:
        self._commands += [("DEL", self._artifact_key(remote, artifact_hash)) for artifact_hash in remote.artifacts]
        remote.artifacts = {}

    def apply(self, remote: RemoteTask) -> bool:
        """Returns False, with nothing written, if the record has changed since it was read."""
        keys, raw = self._store.keys, records.encode(remote)
        if raw == self._raw and not self._commands:
            return True
        key, member = keys.remote("task", remote.agent, remote.id), f"{remote.agent} {remote.id}"
        own: list[tuple[Any, ...]] = [("SET", key, raw, "PX", self._lifetime), ("SREM", keys.followed, member)]
        if remote.mode in ("followed", "held-back"):
            own = [("SET", key, raw), ("SADD", keys.followed, member)]
        words = [word for command in (*own, *self._commands) for word in (len(command), *command)]
        return bool(self._store.run("swap", key, self._raw, *words))

    def _artifact_key(self, remote: RemoteTask, artifact_hash: str) -> str:
        return self._store.keys.remote("artifact", remote.agent, f"{hash_of(remote.id)} {artifact_hash}")


def hash_of(*values: object) -> str:
    return xxh3_64_hexdigest(records.encode(values))


def followed(store: Store) -> list[RemoteTask]:
    """Return those that are followed or held back, oldest first."""
    members = [member.decode().split(" ", 1) for member in store.one("SMEMBERS", store.keys.followed)]
    keys = [store.keys.remote("task", agent, remote_id) for agent, remote_id in members]
    found = map(_decode_task, filter(None, store.one("MGET", *keys) if keys else ()))
    return sorted(found, key=lambda remote: remote.began_at)


def sends(store: Store, agent: str) -> dict[str, Send]:
    """Return the agent's unconfirmed sends, by message id."""
    return {name: _decode_send(raw) for name, raw in pairs(store.one("HGETALL", store.keys.sends(agent))).items()}


def note_send(store: Store, agent: str, send: Send, lifetime: Milliseconds) -> None:
    key = store.keys.sends(agent)
    store.call(("HSET", key, send.message_id, records.encode(send)), ("PEXPIRE", key, lifetime))


def forget_send(store: Store, agent: str, message_id: str) -> None:
    store.one("HDEL", store.keys.sends(agent), message_id)


def context_of(store: Store, agent: str, reply_id: str) -> str:
    """Return the context in which the agent made a reply, or nothing."""
    stored: bytes | None = store.one("GET", store.keys.remote("context", agent, reply_id))
    return (stored or b"").decode()


def tell(store: Store, agent: str, news: RemoteNews) -> None:
    intake.instruct(store, "follow", agent, news=news)
