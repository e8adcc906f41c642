"""The settings that the rules depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from wakeline import defaults
from wakeline.rules.roster import Roster

Seconds = Annotated[float, Field(ge=0.001, le=3_650 * defaults.DAY)]
Pause = Annotated[float, Field(ge=0, le=defaults.DAY)]


class Timing(BaseModel):
    """Every period, in seconds. docs/configuration.md says what each one does."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    reminders: list[Seconds] = list(defaults.REMINDERS)
    unhandled_ping: Seconds = defaults.UNHANDLED_PING
    silent_task: Seconds = defaults.SILENT_TASK
    dead_letter_window: Seconds = defaults.DEAD_LETTER_WINDOW
    dead_letter_count: int = Field(defaults.DEAD_LETTER_COUNT, ge=1, le=1_000)
    refusal_window: Seconds = defaults.REFUSAL_WINDOW

    settle: Pause = defaults.SETTLE
    settle_limit: Pause = defaults.SETTLE_LIMIT
    flood_gap: Pause = defaults.FLOOD_GAP
    lease: Seconds = Field(defaults.LEASE, ge=1)
    retries: list[Seconds] = Field(list(defaults.RETRIES), min_length=1)
    try_later: Seconds = defaults.TRY_LATER
    hold_after: int = Field(defaults.HOLD_AFTER, ge=1)
    held_retry: Seconds = defaults.HELD_RETRY
    space_after: int = Field(defaults.SPACE_AFTER, ge=1)
    spacing_min: Seconds = defaults.SPACING_MIN
    spacing_max: Seconds = defaults.SPACING_MAX
    approval_wait: Seconds = defaults.APPROVAL_WAIT
    remote_poll: Seconds = defaults.REMOTE_POLL
    rest: Seconds = defaults.REST

    keep_receipts: Seconds = defaults.KEEP_RECEIPTS
    keep_spam: Seconds = defaults.KEEP_SPAM
    keep_conversation: Seconds = defaults.KEEP_CONVERSATION
    keep_logs: Seconds = defaults.KEEP_LOGS
    keep_tasks: Seconds = defaults.KEEP_TASKS


class Budget(NamedTuple):
    """The most that an agent may use in a day."""

    tokens: int | None
    cost: float | None


@dataclass(frozen=True, slots=True)
class Policy:
    roster: Roster = field(default_factory=Roster)
    timing: Timing = field(default_factory=Timing)
    episodes_per_day: Mapping[str, int] = field(default_factory=dict)
    operators_trigger: str | None = None  # its kind
    budgets: Mapping[str, Budget] = field(default_factory=dict)

    @property
    def operator_is_notified(self) -> bool:
        """Whether the operator's episodes only reach a phone, and so cannot be what answers."""
        return self.operators_trigger == "notify"
