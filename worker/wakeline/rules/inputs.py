"""What the rules are given: intake entries, and agents whose wake is due."""

from msgspec import Struct

from wakeline.rules.records import Episode

ENVELOPE_FIELD = b"envelope"
CONTROL_FIELD = b"wakeline:control"
EVERYONE = "*"


class Replay(Struct, frozen=True):
    """The dead letter that an intake entry repeats."""

    id: str
    reason: str
    sender: str
    intake_id: str


class Control(Struct, omit_defaults=True, frozen=True, gc=False):
    """What Wakeline's own client adds to an intake entry."""

    reply: str | None = None  # the sender waits for the receipt under this token
    sender: str | None = None  # vouched for, whatever the envelope's `from` says
    outbox: bool = False  # its author has exited, so a broken line must reach the operator
    replay: Replay | None = None
    look: str | None = None  # no message: this agent's episode has ended
    resume: str | None = None  # no message: lift the limits on this agent, or on EVERYONE
    probe: str | None = None  # no message: wake this agent, to test its trigger


class Entry(Struct, gc=False):
    id: str
    at: int
    fields: list[bytes]  # names and values in turn
    oversize: int = 0  # its real size, if `fields` holds only excerpts


class Lease(Struct):
    until: int
    episode: Episode  # `ended_at` is 0 while it runs


class AgentFacts(Struct):
    """The facts about an agent's wakes that are not the worker's own."""

    agent: str
    waking_since: int | None  # the time of its oldest waking ping
    operator_mail: bool
    progress_at: int
    paused_until: int
    lease: Lease | None
