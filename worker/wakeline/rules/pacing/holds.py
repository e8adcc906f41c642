"""Keeps a receipt from saying that it woke an agent whose wake is withheld."""

from msgspec.structs import replace

from wakeline.rules.effects import Effects
from wakeline.rules.inputs import EVERYONE
from wakeline.rules.pacing import limits
from wakeline.rules.pacing.schedule import verdict
from wakeline.rules.records import Pacing, StoredReceipt
from wakeline.rules.state import State


def note_on(receipt: StoredReceipt, state: State, effects: Effects) -> None:
    """Name each agent that got a waking ping and will not start, with what holds it and how to lift that."""
    everyone_paused = EVERYONE in state.maybe_held
    for agent in receipt.woken:
        stored = state.agents.get(agent) if everyone_paused or agent in state.maybe_held else None
        if stored is None:
            continue
        # As it will stand once this batch is committed, and any running episode is over.
        facts = replace(stored, lease=None, waking_since=stored.waking_since or state.now, woken_at=state.now)
        if agent in effects.operator_mail:
            facts.operator_mail_at = state.now
        if agent in effects.given_work:
            facts.work_at = state.now
        if agent in effects.given_distress:
            facts.distress_at = state.now
        pacing = state.pacing.get(agent) or Pacing()
        if stored.lease:
            pacing = limits.counting_episode(pacing, stored.lease.episode.started_at)
        found = verdict(state.policy, facts, pacing, state.now)
        is_gathering = found.standing == "spaced" and not found.restraint  # that is over in a moment
        if found.standing == "due" or is_gathering:
            continue
        lift = ""  # a limit's own sentence says how
        if found.standing == "paused" and everyone_paused and agent != state.operator:
            lift = " So is everyone; `wakeline resume` lifts this."
        elif found.standing in ("paused", "retrying"):
            lift = f" `wakeline resume {agent}` lifts this."
        receipt.held += (agent,)
        receipt.warn(f"{agent} has the ping, but is not woken yet. {found.why}{lift}")
