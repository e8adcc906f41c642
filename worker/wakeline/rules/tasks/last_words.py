"""What becomes of an episode's final message, when the agent did not put it into a report.

A model that is stuck often just asks, in plain words, and stops. Nothing would ever wake it again, so those words
become its task's question.
"""

from collections.abc import Iterable

from wakeline.rules.delivery import alerts, mailbox, pings, receipts
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.parse.task import packed
from wakeline.rules.records import Episode, StoredBlocker, StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.rules.tasks.move import Move, make_move
from wakeline.timestamps import Timestamp, entry_time
from wakeline_contracts.states import ACTIVE
from wakeline_contracts.transitions import MOVES

_LONGEST_QUESTION = 1_000  # what a phone shows of a blocker


def unreported(
    tasks: Iterable[Task | None], agent: str, started_at: Timestamp, woke_others_at: Timestamp
) -> list[Task]:
    """Return those of an episode's tasks on which it is the agent's turn, and of which it has said nothing."""
    if woke_others_at >= started_at:  # the reply will wake it, so it has good reason to leave its own task open
        return []
    return [task for task in tasks if task and _is_unreported(task, agent, started_at)]


def _is_unreported(task: Task, agent: str, started_at: Timestamp) -> bool:
    if task.assignee != agent or task.heard_at >= started_at:
        return False
    if any(ping.agent == agent and entry_time(ping.id) > started_at for ping in task.work_pings):
        return False  # an answer has come meanwhile, and will wake it
    if task.block:  # only the end of what it waited on gives a waiting task back to its assignee
        blocker = task.block.blocker
        return task.since < started_at and not task.block.pending and (blocker is None or bool(blocker.waiting_on))
    return task.state in ACTIVE


def hear(state: State, effects: Effects, facts: AgentFacts, episode: Episode) -> None:
    """Call this for an episode that succeeded, once all that it sent has been handled."""
    agent = facts.agent
    woke_others_at = effects.woke_others.get(agent, facts.woke_others_at)
    tasks = unreported(map(state.tasks.get, episode.tasks_given), agent, episode.started_at, woke_others_at)

    has_words = bool(episode.final_message) and agent != state.operator
    for task in tasks:
        if has_words:
            _ask(state, effects, task, episode)
        else:
            alerts.silent_episode(state, effects, task, episode.output)

    has_told_operator = tasks or effects.told_operator.get(agent, facts.told_operator_at) >= episode.started_at
    if has_words and episode.operators_mail and not has_told_operator:
        _reply_to_operator(state, effects, agent, episode)


def _ask(state: State, effects: Effects, task: Task, episode: Episode) -> None:
    words = episode.final_message
    question = _end_of(words)
    summary = f"{task.assignee} stopped without a report. These were its last words."
    report = Report("input-required", blocker=StoredBlocker(summary=summary, requested_input=question))
    message = Message(task.assignee, _message_id(episode), body="" if question == words else words, report=report)
    message.extra = packed({"lastWords": True})
    audience = {task.originator: pings.QUIET, state.operator: pings.WAKING}  # one commit, so one wake for all
    audience.pop(task.assignee, None)

    unkept_receipt = StoredReceipt(state.now, task.assignee, "delivered")
    move = Move(task, message, report, unkept_receipt, prior=task.state, audience=audience)
    make_move(state, effects, MOVES[task.state, "input-required"], move)
    assert task.block
    task.block.is_last_words = True


def _reply_to_operator(state: State, effects: Effects, agent: str, episode: Episode) -> None:
    message = Message(agent, _message_id(episode), body=episode.final_message)
    message.extra = packed({"inReplyTo": episode.operators_mail})
    receipt = StoredReceipt(state.now, agent, "delivered")
    (ping,) = pings.send(
        effects, pings.of_message(state.at, "message", message), {state.operator: pings.WAKING}, receipt
    )
    mailbox.keep(effects, ping, receipt)
    receipts.keep(state, message.id, receipt)


def _message_id(episode: Episode) -> str:
    return f"last-words-{episode.id[:8] or episode.started_at}"


def _end_of(words: str) -> str:
    """A long message ends with its question."""
    if len(words) <= _LONGEST_QUESTION:
        return words
    end = words[2 - _LONGEST_QUESTION :]
    _, _, whole_lines = end.partition("\n")
    return f"… {whole_lines.strip() or end}"
