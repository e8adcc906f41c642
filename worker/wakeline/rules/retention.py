"""Forgets the names and the open refusals that nothing has used for `keep_tasks`, unless something still needs them."""

from wakeline.rules.delivery.dead_letters import is_refusals_id, listed_distress
from wakeline.rules.effects import Effects
from wakeline.rules.state import State


def review(state: State, effects: Effects, unused: str) -> None:
    """Call this last in a fold, so that it sees what the batch itself has used."""
    if is_refusals_id(unused):
        _review_refusals(state, effects, unused)
    elif unused == state.operator or unused in state.policy.roster.agents:
        effects.stop_reviewing(unused)
    else:
        _review_name(state, effects, unused)


def _review_refusals(state: State, effects: Effects, key: str) -> None:
    refusals = state.open_refusals.get(key)
    letter_ids = [each.letter_id for each in refusals.distress] if refusals else []
    if [letter_id for letter_id in letter_ids if listed_distress(state, effects, letter_id)]:
        effects.keep_for_now(key, state.now)
    else:
        state.open_refusals.delete(key)
        effects.stop_reviewing(key)


def _review_name(state: State, effects: Effects, agent: str) -> None:
    facts, pacing, approvals = state.agents.get(agent), state.pacing.get(agent), state.approvals.get(agent)
    has_work = state.open_tasks.get(agent) or any(approval.verdict is None for approval in approvals or ())
    is_in_this_batch = agent in effects.senders or agent in effects.added_to_queue or agent in effects.next_looks
    if facts is None or facts.depth or facts.lease or facts.paused_until > state.now or has_work or is_in_this_batch:
        effects.keep_for_now(agent, state.now)
        return
    if pacing:
        effects.withdraw(pacing.alerts.values())
    for table in (state.pacing, state.approvals, state.refusal_times):
        table.delete(agent)
    effects.forget(agent)
