"""What a fold returns."""

from dataclasses import dataclass

from wakeline.rules.effects import Effects
from wakeline.rules.inputs import Needs, RecordTable
from wakeline.rules.policy import Timing
from wakeline.rules.state import TaskChange
from wakeline.timestamps import Timestamp


@dataclass(frozen=True, slots=True)
class Decision:
    """All that one commit writes."""

    now: Timestamp
    timing: Timing
    records: dict[RecordTable, dict[str, bytes | None]]  # None deletes one
    tasks: list[TaskChange]
    effects: Effects
    bugs: dict[str, Exception]  # by the input that met each, for the log


@dataclass(frozen=True, slots=True)
class Missing:
    """No decision yet: the rules asked for things that the snapshot lacks."""

    needs: Needs
