"""Folds a batch of messages, timers and due wakes into one ledger."""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop

from msgspec.structs import replace

from wakeline.errors import WakelineError
from wakeline.rules.delivery.dead_letters import refuse
from wakeline.rules.delivery.receipts import latest_key
from wakeline.rules.handling import acknowledge, handle
from wakeline.rules.inputs import AgentFacts, Entry
from wakeline.rules.pacing.schedule import consider
from wakeline.rules.parse import decoding
from wakeline.rules.parse.envelope import read, unread
from wakeline.rules.parse.message import Reading
from wakeline.rules.policy import Policy
from wakeline.rules.roster import Roster
from wakeline.rules.state import Ledger, Source
from wakeline.rules.tasks.timers import fire

OnBug = Callable[[str, Exception], None]

_MOST_EFFECT_BYTES = 8 * 1024 * 1024
_RETRY_AFTER_BUG = 60_000
_BUG = "Handling the message hit a bug in Wakeline; see the worker's log, and replay it once that is mended."


@dataclass(frozen=True, slots=True)
class Inputs:
    readings: list[Reading]
    timers: list[tuple[int, str]]  # due, oldest first
    surveys: list[AgentFacts]
    horizon: int  # every message before this time is among the inputs
    timer_horizon: int  # and every timer before this one


class _Bug(Exception):
    def __init__(self, culprit: str) -> None:
        self.culprit = culprit


def read_all(entries: list[Entry], roster: Roster, on_bug: OnBug) -> list[Reading]:
    readings = []
    for entry in entries:
        try:
            readings.append(read(entry, roster))
        except Exception as error:
            on_bug(entry.id, error)
            reading, _ = unread(entry)
            reading.message.distress = decoding.names_distress(reading.raw)
            readings.append(replace(reading, refusal=("internal-error", _BUG)))
    return readings


def fold(inputs: Inputs, policy: Policy, source: Source, on_bug: OnBug) -> Ledger:
    """An input that raises may leave the ledger half changed, so the fold starts again and sets that input aside."""
    culprits: set[str] = set()
    while True:
        try:
            return _fold(inputs, Ledger(policy, source), culprits)
        except _Bug as bug:
            cause = bug.__cause__
            if isinstance(cause, WakelineError) or bug.culprit in culprits or not isinstance(cause, Exception):
                raise cause or bug from None  # the store failed, which is no input's fault
            on_bug(bug.culprit, cause)
            culprits.add(bug.culprit)


def _fold(inputs: Inputs, ledger: Ledger, culprits: set[str]) -> Ledger:
    ledger.due_timers = timers = list(inputs.timers)
    horizon, in_hand = min(inputs.horizon, inputs.timer_horizon), ""

    def fire_timers(until: int) -> None:
        nonlocal in_hand
        while timers and timers[0][0] <= until:
            due, in_hand = heappop(timers)
            if in_hand in culprits:
                ledger.timers[in_hand] = ledger.now + _RETRY_AFTER_BUG
            elif ledger.timers.get(in_hand, due) == due:  # else an earlier input moved it
                ledger.at = due
                fire(ledger, in_hand)

    try:
        for reading in inputs.readings:
            at = reading.entry.at
            if at > inputs.timer_horizon or ledger.size > _MOST_EFFECT_BYTES:
                horizon = min(horizon, at)
                break
            if timers:
                fire_timers(at)
            ledger.at, in_hand = at, reading.entry.id
            if in_hand in culprits:
                _set_aside(ledger, reading)
                horizon = min(horizon, at)
                break  # the batch ends here, so that starting again stays cheap
            handle(ledger, reading)
        fire_timers(horizon)
        ledger.at = ledger.now
        for survey in inputs.surveys:
            in_hand = survey.agent
            if in_hand in culprits:
                ledger.next_looks[in_hand] = ledger.now + _RETRY_AFTER_BUG
            else:
                consider(ledger, survey, horizon)
    except Exception as error:
        raise _Bug(in_hand) from error
    return ledger


def _set_aside(ledger: Ledger, reading: Reading) -> None:
    """Dead-letter a message without reading its task or its receipt, since either may be what is broken."""
    fate = acknowledge(ledger, reading)
    refuse(ledger, reading, "internal-error", _BUG, fate)
    ledger.receipts.put(latest_key(reading.message.id), fate)
