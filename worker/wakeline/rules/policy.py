"""The settings that the rules depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from wakeline.rules.roster import Roster

MINUTE, HOUR, DAY = 60, 3_600, 86_400
EPISODES_PER_DAY = 200

Seconds = Annotated[float, Field(ge=0.001, le=3_650 * DAY)]
Pause = Annotated[float, Field(ge=0, le=DAY)]


class Timing(BaseModel):
    """Every period, in seconds. docs/configuration.md says what each one does."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    reminders: list[Seconds] = [15 * MINUTE, HOUR, 4 * HOUR, DAY]
    unhandled_ping: Seconds = 15 * MINUTE
    silent_task: Seconds = HOUR
    dead_letter_window: Seconds = 15 * MINUTE
    dead_letter_count: int = Field(20, ge=1, le=1_000)
    refusal_window: Seconds = 15 * MINUTE

    settle: Pause = 2
    settle_limit: Pause = 10
    lease: Seconds = Field(15, ge=1)
    retries: list[Seconds] = Field([5, 20, MINUTE, 3 * MINUTE], min_length=1)
    try_later: Seconds = MINUTE
    hold_after: int = Field(5, ge=1)
    held_retry: Seconds = HOUR
    space_after: int = Field(5, ge=1)
    spacing_min: Seconds = MINUTE
    spacing_max: Seconds = 30 * MINUTE
    rest: Seconds = HOUR

    keep_receipts: Seconds = 7 * DAY
    keep_spam: Seconds = 7 * DAY
    keep_tasks: Seconds = 30 * DAY


@dataclass(frozen=True, slots=True)
class Policy:
    roster: Roster = field(default_factory=Roster)
    timing: Timing = field(default_factory=Timing)
    episodes_per_day: Mapping[str, int] = field(default_factory=dict)
