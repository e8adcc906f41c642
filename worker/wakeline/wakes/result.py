"""What a trigger gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from wakeline.rules.records import Ending, Spent
from wakeline.timestamps import Timestamp


@dataclass(frozen=True, slots=True)
class EpisodeResult:
    """How a trigger's run ended. Only `succeeded` acknowledges the digest's pings."""

    ending: Ending
    error: str = ""  # a sentence for the operator, so it must hold no secret
    exit_code: int | None = None
    output: str = ""  # the end of what a command printed
    timed_out: bool = False
    final_message: str = ""
    awaits_approval: bool = False  # so it has good reason not to have reported
    spent: Spent | None = None
    tasks_worked: Sequence[str] = ()  # those that share the cost
    limit_resets_at: Timestamp | None = None
    refused: Sequence[str] = ()  # the pings that the agent answered with an error, of which the operator hears at once
    left_queued: Sequence[str] = ()  # quiet pings that it had no way to deliver yet
