"""Step 3 of a message's path: what a message with a task state does to its task, and who hears of it.

The message comes from `rules/parse/envelope.py`, and is known not to be a duplicate. Its pings go on agents' queues,
and `rules/pacing/schedule.py` decides when a waking one starts an episode. A refusal raised here becomes a dead letter.

The transition table, in `wakeline_contracts.transitions`, has a row for each move: from which states, to which, and by
whom. `classify` finds a report's row or refuses the report, and changes nothing. `make_move` then does what all moves
share, and calls the row's own function below, which says who is told.

A wake costs a model turn, so each move wakes only those who can act on it. Others who should know get a *quiet* ping,
which waits for their next wake. The sender already knows what it said, so `recipients` never wakes it, in any role.

Nothing here touches Redis. Records change in `state` and pings gather in `effects`, for the loop to commit together.
"""

from collections.abc import Callable

from msgspec import Struct

from wakeline.rules.delivery import dead_letters, pings
from wakeline.rules.delivery.pings import QUIET, Recipients, recipients
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import Block, PingRef, StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import blocks, dependencies, history, permissions, repeats, silence
from wakeline.text import clip
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.ping import Kind
from wakeline_contracts.states import DISTRESS, STATES, TaskState
from wakeline_contracts.transitions import MOVES, MoveName, Transition

_LONGEST_SUBJECT = 200
_STATE_BITS = {state: 1 << index for index, state in enumerate(STATES)}


class Move(Struct, gc=False):
    """A move that is allowed, while it is being made."""

    task: Task
    message: Message
    report: Report
    receipt: StoredReceipt
    prior: TaskState | None  # None if the task is new
    ended_block: Block | None = None


def handle_report(
    state: State, effects: Effects, message: Message, report: Report, task_id: str, receipt: StoredReceipt
) -> None:
    """Apply a report to its task, or raise Refusal with nothing changed."""
    task = state.tasks.get(task_id)
    row = classify(state, task, task_id, message, report)
    prior = task.state if task else None
    if task is None:
        task = _new_task(state, task_id, message, report)

    if row is None:
        repeats.deliver(state, effects, task, message, report, receipt)
    else:
        if report.expires_at is not None:
            task.expires_at = report.expires_at
        # The sender has now said it properly, so its earlier refused tries on this task are stale.
        dead_letters.withdraw_refusals(state, effects, message.sender, task_id, distress_too=report.state in DISTRESS)
        make_move(state, effects, row, Move(task, message, report, receipt, prior))
    if report.stamp is not None:
        task.stamps = (task.stamps or {}) | {message.sender: report.stamp}


def classify(state: State, task: Task | None, task_id: str, message: Message, report: Report) -> Transition | None:
    """Return the table's row for a report, or None if it only repeats how things stand. Raises Refusal."""
    if task is None:
        row = permissions.first_move(task_id, report)
    else:
        permissions.check_freshness(task, message.sender, report)
        if repeats.moves_nothing(state, task, message, report):
            permissions.check_party(task, message.sender, state.operator, report.state)
            return None
        row = permissions.next_move(task, message.sender, state.operator, report)
    permissions.check_blocker(report)
    return row


def make_move(state: State, effects: Effects, row: Transition, move: Move) -> None:
    task, sender, target = move.task, move.message.sender, move.report.state
    # Any move ends the present block. That withdraws its pings, so nobody is woken for a question that is gone.
    if task.block:
        move.ended_block = blocks.end(state, effects, task, task.block)
    # Only a state that the task has never been in counts as progress, or a loop of two states would.
    if move.prior and not task.states_seen & _STATE_BITS[target]:
        effects.note_progress(sender, state.at)
    if sender == task.assignee:
        task.heard_at = state.at
    task.state, task.since = target, state.at
    task.states_seen |= _STATE_BITS[target]
    silence.restart(state, effects, task)
    _MOVES[row.name](state, effects, move)


def _assign(state: State, effects: Effects, move: Move, former: str | None = None) -> None:
    task, message = move.task, move.message
    audience = recipients(message, wake=[task.assignee], quiet=[task.originator, former, message.to])
    _keep_work_pings(task, _announce(state, effects, move, "assigned", audience))


def _hand_over(state: State, effects: Effects, move: Move) -> None:
    task = move.task
    former = task.assignee
    task.assignee = move.report.assignee or former
    effects.withdraw(task.work_pings)
    task.work_pings = []
    _assign(state, effects, move, former)


def _first_report(state: State, effects: Effects, move: Move) -> None:
    """An agent speaks of work that nobody assigned through Wakeline. It goes on as if someone had."""
    row = MOVES["submitted", move.report.state]
    _MOVES[row.name](state, effects, move)


def _start(state: State, effects: Effects, move: Move) -> None:
    audience = recipients(move.message, wake=[move.task.assignee], quiet=[move.message.to])
    _announce(state, effects, move, "progress", audience)


def _block(state: State, effects: Effects, move: Move) -> None:
    """The operator is woken for every block but its own: whoever was asked may never answer."""
    task, message, blocker = move.task, move.message, move.report.blocker
    assert blocker is not None  # `classify` has checked it
    block = blocks.begin(state, task, message, blocker)
    audience = _tell_of_distress(move, wake=[state.operator, message.to])
    block.pings = _announce(state, effects, move, "blocked", audience, blocker)
    if blocker.waiting_on:
        dependencies.start_waiting(state, effects, task, block, blocker)


def _answer(state: State, effects: Effects, move: Move) -> None:
    """The assignee gets its own question back with the answer, because it remembers nothing."""
    task, message = move.task, move.message
    question = history.blocker_of(state, task.id, move.ended_block)
    audience = recipients(message, wake=[task.assignee], quiet=[message.to])
    _keep_work_pings(task, _announce(state, effects, move, "resumed", audience, question))


def _finish(state: State, effects: Effects, move: Move) -> None:
    task, message = move.task, move.message
    if task.state == "failed":
        audience = _tell_of_distress(move, wake=[state.operator, task.originator, message.to])
        _announce(state, effects, move, "failed", audience, move.report.blocker)
    elif task.state == "completed" and message.muted:
        audience = recipients(message, quiet=[task.originator, message.to, task.assignee])
        _announce(state, effects, move, "closed", audience)
    else:
        audience = recipients(message, wake=[task.originator, message.to], quiet=[task.assignee])
        _announce(state, effects, move, "closed", audience)
    _close(state, effects, move)


def _cancel(state: State, effects: Effects, move: Move) -> None:
    task, message = move.task, move.message
    audience = recipients(message, wake=[task.originator], quiet=[task.assignee, message.to])
    _announce(state, effects, move, "closed", audience)
    _close(state, effects, move)


def _expire(state: State, effects: Effects, move: Move) -> None:
    task = move.task
    audience = recipients(move.message, wake=[task.originator, state.operator], quiet=[task.assignee])
    _announce(state, effects, move, "closed", audience)
    _close(state, effects, move)


_MOVES: dict[MoveName, Callable[[State, Effects, Move], None]] = {
    "assign": _assign,
    "hand over": _hand_over,
    "first report": _first_report,
    "start": _start,
    "block": _block,
    "answer": _answer,
    "finish": _finish,
    "cancel": _cancel,
    "expire": _expire,
}


def _tell_of_distress(move: Move, wake: list[str | None]) -> Recipients:
    """Waking the author of a block would only have it find that it is still stuck.

    It gets a quiet copy instead, so that its next episode knows where it stopped. If someone else reports the block,
    it is news to the assignee, who is woken.
    """
    assignee = move.task.assignee
    audience = recipients(move.message, wake=[assignee, *wake])
    if move.message.sender == assignee:
        audience[assignee] = QUIET
    return audience


def _announce(
    state: State, effects: Effects, move: Move, kind: Kind, audience: Recipients, blocker: Blocker | None = None
) -> list[PingRef]:
    """Add the message to the task's history, which keeps it even if its pings are withdrawn, and send those."""
    history.append(state, move.task, kind, move.message, move.report.blocker)
    content = pings.of_message(state.at, kind, move.message, move.task, move.prior, blocker)
    return pings.send(effects, content, audience, move.receipt)


def _keep_work_pings(task: Task, sent: list[PingRef]) -> None:
    """Remember the pings that ask for work, to withdraw them if the work is taken away."""
    task.work_pings = (task.work_pings + sent)[-blocks.REMEMBERED :]


def _close(state: State, effects: Effects, move: Move) -> None:
    task = move.task
    if move.message.sender != task.assignee:
        effects.withdraw(task.work_pings)
    task.work_pings, task.earlier_blocks, task.silent_at = [], [], None
    dependencies.release_dependants(state, effects, task)


def _new_task(state: State, task_id: str, message: Message, report: Report) -> Task:
    assignee = report.assignee
    if assignee is None and report.state == "submitted":
        assignee = message.to
    subject = clip(message.subject, _LONGEST_SUBJECT) or message.body[:80].partition("\n")[0]
    task = Task(task_id, report.state, message.sender, assignee or message.sender, subject, since=state.at)
    state.tasks.put(task_id, task)
    return task
