"""What becomes of an episode's final message, when the agent did not put it into a report.

A model that is stuck often just asks, in plain words, and stops. Nothing would ever wake it again, so those words
become its task's question.
"""

from wakeline.rules.delivery import alerts, pings
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.parse.task import packed
from wakeline.rules.records import Episode, StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.rules.tasks.move import Move, make_move
from wakeline.timestamps import Timestamp
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.states import ACTIVE
from wakeline_contracts.transitions import MOVES

_LONGEST_QUESTION = 1_000  # what a phone shows of a blocker


def is_unreported(task: Task, agent: str, started_at: Timestamp) -> bool:
    """Whether it is the agent's turn on a task, and it has said nothing of it since its episode started."""
    if task.assignee != agent or task.heard_at >= started_at:
        return False
    if task.block:  # only the end of what it waited on gives a waiting task back to its assignee
        blocker = task.block.blocker
        return task.since < started_at and not task.block.pending and (blocker is None or bool(blocker.waiting_on))
    return task.state in ACTIVE


def hear(state: State, effects: Effects, facts: AgentFacts, episode: Episode) -> None:
    """Call this for an episode that succeeded, once all that it sent has been handled."""
    agent = facts.agent
    tasks = []
    # An agent that has woken another will be woken by the reply, and has good reason to leave its own task open.
    if effects.woke_others.get(agent, facts.woke_others_at) < episode.started_at:
        given = filter(None, map(state.tasks.get, episode.tasks_given))
        tasks = [task for task in given if is_unreported(task, agent, episode.started_at)]

    has_words = bool(episode.final_message) and agent != state.operator
    for task in tasks:
        if has_words:
            _ask(state, effects, task, episode, wakes_operator=task is tasks[0])
        else:
            effects.withdraw(task.stall_pings)
            task.stall_pings = alerts.silent_episode(state, effects, task, episode.output)

    has_told_operator = tasks or effects.told_operator.get(agent, facts.told_operator_at) >= episode.started_at
    if has_words and episode.operators_mail and not has_told_operator:
        _reply_to_operator(state, effects, agent, episode)


def _ask(state: State, effects: Effects, task: Task, episode: Episode, *, wakes_operator: bool) -> None:
    words = episode.final_message
    question = _end_of(words)
    summary = f"{task.assignee} stopped without a report. These were its last words."
    report = Report("input-required", blocker=Blocker(summary=summary, requested_input=question))
    message = Message(task.assignee, _message_id(episode), body="" if question == words else words, report=report)
    message.extra = packed({"lastWords": True})
    audience = {task.originator: pings.QUIET, state.operator: wakes_operator}
    audience.pop(task.assignee, None)

    unkept_receipt = StoredReceipt(state.now, task.assignee, "delivered")
    move = Move(task, message, report, unkept_receipt, prior=task.state, audience=audience)
    make_move(state, effects, MOVES[task.state, "input-required"], move)
    assert task.block
    task.block.is_last_words = True


def _reply_to_operator(state: State, effects: Effects, agent: str, episode: Episode) -> None:
    message = Message(agent, _message_id(episode), body=episode.final_message)
    message.extra = packed({"inReplyTo": episode.operators_mail})
    effects.ping(state.operator, pings.of_message(state.at, "message", message), wake=True)


def _message_id(episode: Episode) -> str:
    return f"last-words-{episode.id[:8] or episode.started_at}"


def _end_of(words: str) -> str:
    """A long message ends with its question."""
    if len(words) <= _LONGEST_QUESTION:
        return words
    end = words[2 - _LONGEST_QUESTION :]
    _, _, whole_lines = end.partition("\n")
    return f"… {whole_lines.strip() or end}"
