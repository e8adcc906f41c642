"""Whether what a card asks has been settled, by whom and how. It may have been settled anywhere."""

from collections.abc import Sequence

from wakeline.client import tasks
from wakeline.rules.records import Approval, Task
from wakeline.rules.tasks import questions
from wakeline.store import Store, approvals
from wakeline.store import tasks as task_store
from wakeline.store.cards import Card
from wakeline.text import cite

JOINED = "A newer question has joined this one. Answer both there."  # the only ending that may still change

_GONE = "This no longer waits for an answer."
_VERDICTS = {"allowed": "Allowed", "allowed-again": "Allowed", "denied": "Denied"}


def endings(store: Store, cards: Sequence[Card]) -> dict[str, str]:
    """Return a sentence for each card that is settled, by the card's id."""
    kinds = {card.about for card in cards}
    task_ids = list({_task_id(card) for card in cards if card.about in ("question", "failure")})
    found = dict(zip(task_ids, task_store.find(store, task_ids), strict=True))
    by_agent = approvals.by_agent(store) if "approval" in kinds else {}
    asked = {approval.request.id: approval for known in by_agent.values() for approval in known}
    distress = dict(tasks.refused_distress(store)) if "distress" in kinds else {}

    def ending(card: Card) -> str | None:
        match card.about:
            case "question":
                return _of_question(store, found[card.subject], card.asking)
            case "approval":
                return _of_approval(asked.get(card.subject))
            case "failure" if retry := found[card.asking]:
                brief = tasks.history_reader(store, retry)(0)
                return (
                    f"Tried again as task {cite(retry.id)} by {questions.author(brief) if brief else retry.originator}."
                )
            case "distress" if card.subject not in distress:
                return _GONE
        return None

    return {card.id: sentence for card in cards if (sentence := ending(card))}


def _task_id(card: Card) -> str:
    return card.subject if card.about == "question" else card.asking


def _of_question(store: Store, task: Task | None, block_id: str) -> str | None:
    if task is None:
        return _GONE
    if task.block and block_id in task.block.message_ids:
        return None
    how, entry = questions.fate(task, block_id, tasks.history_reader(store, task))
    if how == questions.JOINED:
        return JOINED
    if entry and entry.state == "completed" and entry.sender != task.assignee:
        return f"Marked done by {questions.author(entry)}."
    if entry and entry.kind == "resumed" and entry.sender != task.assignee:
        return f"Answered by {questions.author(entry)}: {entry.choice or entry.body or entry.subject}"
    return f"This question {how}."


def _of_approval(approval: Approval | None) -> str | None:
    if approval and approval.verdict is None:
        return None
    if approval and approval.verdict in _VERDICTS:
        return f"{_VERDICTS[approval.verdict]} by {approval.settled_by or 'the operator'}."
    return _GONE
