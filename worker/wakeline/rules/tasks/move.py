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

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wakeline.rules.delivery import dead_letters, pings, repetition, replies
from wakeline.rules.delivery.pings import QUIET, WAKING, Recipients, recipients
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import Block, PingRef, Question, StoredBlocker, StoredReceipt, Task
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State
from wakeline.rules.tasks import (
    answers,
    approvals,
    blocks,
    dependencies,
    history,
    naming,
    non_moves,
    permissions,
    questions,
    setbacks,
    silence,
    work,
)
from wakeline.rules.tasks.non_moves import NonMove
from wakeline.text import cite, clip
from wakeline_contracts.ping import Kind
from wakeline_contracts.states import DISTRESS, STATES, WAITING, TaskState
from wakeline_contracts.transitions import MOVES, MoveName, Transition

_LONGEST_SUBJECT = 200
_FORMER_ASSIGNEES_KEPT = 10
_STATE_BITS = {state: 1 << index for index, state in enumerate(STATES)}


class Move(Struct, gc=False):
    """A move that is allowed, while it is being made."""

    task: Task
    message: Message
    report: Report
    receipt: StoredReceipt
    prior: TaskState | None  # None if the task is new
    ended_block: Block | None = None
    open_questions: Sequence[Question] = ()  # those that were asked before `ended_block`, and never answered
    earlier_waits: Sequence[str] = ()  # the tasks that questions which stay open are waiting on
    audience: Recipients | None = None  # for a block that the worker raises in the assignee's name


def handle_report(
    state: State, effects: Effects, message: Message, report: Report, task_id: str, receipt: StoredReceipt
) -> None:
    """Apply a report to its task, or raise Refusal with nothing changed."""
    task = state.tasks.get(task_id)
    row = classify(state, task, task_id, message, report)
    prior = task.state if task else None
    if task is None:
        task = _new_task(state, task_id, message, report)
    if message.sounds_blocked and message.sender == task.assignee:  # from anyone else, it only quotes the block
        message = replace(message, alarm=True)

    if not isinstance(row, Transition):
        non_moves.deliver(state, effects, row, task, message, receipt)
    else:
        # The sender has now said it properly, so its earlier refused tries on this task are stale.
        dead_letters.withdraw_refusals(state, effects, message.sender, task_id, distress_too=report.state in DISTRESS)
        if report.blocker:
            dead_letters.withdraw_taskless_distress(state, effects, message.sender, task_id, report.blocker)
        make_move(state, effects, row, Move(task, message, report, receipt, prior))

    if report.expires_at is not None and report.expires_at != task.expires_at:
        if permissions.may_set_deadline(task, message.sender, state.operator):
            task.expires_at = report.expires_at
        else:
            receipt.warn(f"`task.expiresAt` was ignored: only {task.originator} or the operator sets the deadline.")
    if report.remote and message.sender == task.assignee:
        task.remote = report.remote
    if report.stamp is not None:
        task.stamps = (task.stamps or {}) | {message.sender: report.stamp}


def classify(state: State, task: Task | None, task_id: str, message: Message, report: Report) -> Transition | NonMove:
    """Return the table's row for a report, or else the way in which it moves nothing. Raises Refusal."""
    found: Transition | NonMove
    if task is None:
        found = permissions.first_move(task_id, report)
    else:
        permissions.check_freshness(task, message.sender, report)
        if report.expected_block:
            answers.check_expected_block(state, task, report.expected_block)
        if message.retry_of and report.state == "submitted":
            setbacks.check_first_retry(task, message.retry_of)
        non_move = non_moves.classify(state, task, message, report)
        found = non_move or permissions.next_move(task, message.sender, state.operator, report)

    if isinstance(found, Transition):
        permissions.check_blocker(report)
        if task and found.name == "answer":
            answers.check(state, task, message, report)
            return found
    if report.option:  # a strict tool caller gives 0 for none
        raise Refusal("invalid-envelope", "`task.option` chooses nothing, since this answers no open question.")
    return found


def make_move(state: State, effects: Effects, row: Transition, move: Move) -> None:
    task, sender, target = move.task, move.message.sender, move.report.state
    # Any move ends the present block. That withdraws its pings, so nobody is woken for a question that is gone.
    if task.block:
        move.ended_block, move.open_questions = task.block, questions.unanswered(task)
        newer = move.report.blocker if target in WAITING else None
        move.earlier_waits = blocks.end(state, effects, task, task.block, newer)
    # Progress keeps an agent from being slowed down. Giving another agent work or an answer is progress. On its own
    # task only a state that the task has never been in is, or a loop of two states would be.
    helps_another = row.name in ("assign", "hand over", "answer") and sender != task.assignee
    if helps_another or (move.prior and not task.states_seen & _STATE_BITS[target]):
        effects.note_progress(sender, state.at)
    if sender == task.assignee and silence.is_report(move.message):
        task.heard_at = state.at
    task.state, task.since = target, state.at
    task.states_seen |= _STATE_BITS[target]
    silence.restart(state, effects, task)

    _MOVES[row.name](state, effects, move)
    if move.ended_block and move.ended_block.deadlocks:
        dependencies.review_deadlocks(state, effects, move.ended_block)


def _assign(state: State, effects: Effects, move: Move) -> None:
    task, message = move.task, move.message
    audience = recipients(message, wake=[task.assignee], quiet=[task.originator, *message.to])
    work.remember(task, _announce(state, effects, move, "assigned", audience))
    if message.retry_of:
        setbacks.note_retry(state, effects, task, message.retry_of)


def _hand_over(state: State, effects: Effects, move: Move) -> None:
    """The new assignee gets every question and answer so far, since the answers are part of its brief."""
    task, message, former = move.task, move.message, move.task.assignee
    task.assignee = move.report.assignee or former
    task.former_assignees = (*task.former_assignees, former)[-_FORMER_ASSIGNEES_KEPT:]
    task.remote, task.handed_over_at = None, state.now
    state.tasks.put(task.id, task)
    work.withdraw(effects, task)
    if task.has_approvals:
        approvals.release(state, effects, former, task)

    audience = recipients(message, wake=[task.assignee], quiet=[task.originator, former, *message.to])
    lost = ""
    if move.ended_block:
        # This may be new work under an id that was taken, and then a question has vanished by accident.
        audience[state.operator] = QUIET if message.sender == state.operator else WAKING
        lost = ", and its open question was withdrawn"
    move.receipt.warn(f"Task {cite(task.id)} was {former}'s. It is handed over to {task.assignee}{lost}.")
    earlier = questions.so_far(task, history.reader(state, task.id))
    sent = _announce(state, effects, move, "assigned", audience, earlier=earlier)
    work.remember(task, [ping for ping in sent if ping.agent == task.assignee or ping.agent != state.operator])


def _first_report(state: State, effects: Effects, move: Move) -> None:
    """An agent speaks of work that nobody assigned through Wakeline. It goes on as if someone had."""
    row = MOVES["submitted", move.report.state]
    _MOVES[row.name](state, effects, move)


def _start(state: State, effects: Effects, move: Move) -> None:
    audience = recipients(move.message, wake=[move.task.assignee], quiet=move.message.to)
    sent = _announce(state, effects, move, "progress", audience)
    if move.message.sender != move.task.assignee:
        work.remember(move.task, sent)


def _block(state: State, effects: Effects, move: Move) -> None:
    """The operator is woken for every block but its own: whoever was asked may never answer."""
    audience = move.audience or _tell_of_distress(move, wake=[state.operator, *move.message.to])
    _raise_question(state, effects, move, audience)


def _escalate(state: State, effects: Effects, move: Move) -> None:
    """Whoever was asked has a question of its own. The assignee can answer neither, and sleeps on."""
    audience = recipients(move.message, wake=[state.operator, *move.message.to], quiet=[move.task.assignee])
    _raise_question(state, effects, move, audience)


def _answer(state: State, effects: Effects, move: Move) -> None:
    """The assignee gets its questions back with the answer, because it remembers nothing."""
    task, message = move.task, move.message
    question = history.blocker_of(state, task.id, move.ended_block)
    choice = answers.choice(question, message, move.report)
    if choice and not message.has_words:
        move.message = replace(message, body=choice)
    if not choice and question and question.options and message.body.strip().isdecimal():
        move.receipt.warn("The number went on as free text. To choose by number, give it as the `option`.")
    # Whoever answers may quote the question, and is not stuck on it.
    if message.alarm and message.sender != task.assignee and move.report.stray_blocker == question:
        move.message = replace(move.message, alarm=False)
    replies.note_answer(state, task.assignee, message.sender)

    askers = history.askers(state, task, move.ended_block, move.open_questions) if move.open_questions else []
    if message.sender == task.assignee:  # it may only have meant to say that it is still waiting
        askers += [ping.agent for ping in move.ended_block.pings] if move.ended_block else []
        move.receipt.warn(f"This withdrew the open question of task {cite(task.id)}. To get an answer, block it again.")
    audience = recipients(message, wake=[task.assignee], quiet=[*message.to, *askers])
    work.remember(task, _announce(state, effects, move, "resumed", audience, question, move.open_questions, choice))


def _finish(state: State, effects: Effects, move: Move) -> None:
    task, message = move.task, move.message
    if task.state == "completed" and move.ended_block and move.ended_block.is_last_words and not message.has_words:
        move.message = replace(message, body=history.words_of(state, task.id, move.ended_block))
    if task.state == "failed":
        audience = _tell_of_distress(move, wake=[state.operator, task.originator, *message.to])
        _announce(state, effects, move, "failed", audience, move.report.blocker, move.open_questions)
        repetition.remember(state, message)
    elif task.state == "completed" and message.muted:
        audience = recipients(message, quiet=[task.originator, *message.to, task.assignee])
        _announce(state, effects, move, "closed", audience)
    else:
        audience = recipients(message, wake=[task.originator, *message.to], quiet=[task.assignee])
        _announce(state, effects, move, "closed", audience)
    _close(state, effects, move)


def _cancel(state: State, effects: Effects, move: Move) -> None:
    task, message = move.task, move.message
    awaits_a_result = message.to if move.report.remote else ()
    audience = recipients(message, wake=[task.originator, *awaits_a_result], quiet=[task.assignee, *message.to])
    _announce(state, effects, move, "closed", audience)
    _close(state, effects, move)


def _expire(state: State, effects: Effects, move: Move) -> None:
    """It quotes the open question, whose own ping may have been withdrawn before anyone read it."""
    task = move.task
    question = history.blocker_of(state, task.id, move.ended_block)
    audience = recipients(move.message, wake=[task.originator, state.operator], quiet=[task.assignee])
    _announce(state, effects, move, "closed", audience, question, move.open_questions)
    _close(state, effects, move)


_MOVES: dict[MoveName, Callable[[State, Effects, Move], None]] = {
    "assign": _assign,
    "hand over": _hand_over,
    "first report": _first_report,
    "start": _start,
    "block": _block,
    "escalate": _escalate,
    "answer": _answer,
    "finish": _finish,
    "cancel": _cancel,
    "expire": _expire,
}


def _tell_of_distress(move: Move, wake: list[str]) -> Recipients:
    """Waking the author of a block would only have it find that it is still stuck.

    It gets a quiet copy instead, so that its next episode knows where it stopped. If someone else reports the block,
    it is news to the assignee, who is woken.
    """
    assignee = move.task.assignee
    audience = recipients(move.message, wake=[assignee, *wake])
    if move.message.sender == assignee:
        audience[assignee] = QUIET
    return audience


def _raise_question(state: State, effects: Effects, move: Move, audience: Recipients) -> None:
    task, blocker = move.task, move.report.blocker
    assert blocker is not None  # `classify` has checked it
    name = blocks.unique_name(state, task, move.message.id)
    if name != move.message.id:
        move.receipt.warn(f"An earlier block had this message id, so answers name this one {cite(name)}.")
        move.message = replace(move.message, id=name)
    block = blocks.begin(state, task, move.message, blocker)

    earlier = questions.unanswered(task) if move.ended_block else []
    if earlier:
        move.receipt.warn(f"Task {cite(task.id)} now has {len(earlier) + 1} open questions. One answer settles all.")
        # Whoever had an earlier question, and may not have read it yet, gets it back with the new one.
        for agent in task.asked:
            if agent != move.message.sender and blocks.was_put_to(move.ended_block, agent):
                audience.setdefault(agent, WAKING)
    block.pings = _announce(state, effects, move, "blocked", audience, blocker, earlier)
    if blocker.waiting_on or move.earlier_waits:
        dependencies.start_waiting(state, effects, task, block, [*move.earlier_waits, *blocker.waiting_on])


def _announce(
    state: State,
    effects: Effects,
    move: Move,
    kind: Kind,
    audience: Recipients,
    blocker: StoredBlocker | None = None,
    earlier: Sequence[Question] = (),
    choice: str | None = None,
) -> list[PingRef]:
    """Add the message to the task's history, which keeps it even if its pings are withdrawn, and send those."""
    task, message = move.task, move.message
    content = pings.of_message(state.at, kind, message, task, move.prior, blocker)
    if earlier:
        pings.add_earlier(content, questions.described(earlier, history.reader(state, task.id)))
    if kind == "resumed":
        content.choice = choice
    history.append(state, task, kind, message, move.report.blocker, choice)
    return pings.deliver(state, effects, content, message, audience, move.receipt)


def _close(state: State, effects: Effects, move: Move) -> None:
    task = move.task
    task.closed_by = move.message.sender
    setbacks.note_end(state, effects, task, move.message)
    work.withdraw(effects, task)
    if task.has_approvals:
        approvals.release(state, effects, task.assignee, task)
    task.earlier_blocks, task.silent_at = [], None
    dependencies.release_dependants(state, effects, task)


def _new_task(state: State, task_id: str, message: Message, report: Report) -> Task:
    assignee = report.assignee
    if assignee is None and report.state == "submitted" and message.to:
        assignee = message.to[0]
    subject = clip(message.subject, _LONGEST_SUBJECT) or message.body[:80].partition("\n")[0]
    task = Task(task_id, report.state, message.sender, assignee or message.sender, subject, since=state.at)
    state.tasks.put(task_id, task)
    if message.task_id is None:  # later reports may name it by this message's id alone
        naming.index(state, message.id, task_id)
    return task
