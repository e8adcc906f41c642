"""`Operator.questions`: the open questions, each with all the tasks that ask it."""

from datetime import datetime

from pydantic import Field, PositiveInt

from wakeline.client import answers, tasks
from wakeline.client.arguments import checked
from wakeline.client.swarm import Swarm
from wakeline.client.views import HistoryItem, TaskView, as_history_item
from wakeline.rules.records import Block, Task
from wakeline.rules.tasks import questions
from wakeline.store import Store, stats
from wakeline.store import tasks as task_store
from wakeline.timestamps import moment
from wakeline_contracts.base import Written

_OLDEST_GROUPED = 1_000
_LARGEST_GROUP = 250
_REMARKS_SEARCHED = 5

_Waiting = tuple[Task, Block]


class Asker(Written):
    task_id: str
    block_id: str
    assignee: str
    subject: str
    since: datetime


class Question(Written):
    task: TaskView = Field(description="The first to ask it.")
    asking: HistoryItem | None = Field(description="The message that raised that task's block.")
    remarks: list[HistoryItem] = Field(description="The last few that have added words to it since.")
    askers: list[Asker] = Field(description="That task, and those whose block says the same, to the letter.")


class QuestionPage(Written):
    total: int = Field(description="The questions of the oldest 1,000 waiting tasks.")
    waiting_tasks: int
    left_out: int = Field(description="The waiting tasks past those.")
    questions: list[Question]


class Questions:
    def __init__(self, swarm: Swarm) -> None:
        self._store = swarm.store

    @checked
    def list(self, page: PositiveInt = 1, size: PositiveInt = 20) -> QuestionPage:
        """Return them oldest first."""
        store = self._store
        oldest = task_store.find(store, task_store.waiting_ids(store, 0, _OLDEST_GROUPED))
        groups = _grouped([(task, task.block) for task in oldest if task and task.block])
        shown = groups[(page - 1) * size : page * size]
        waiting = stats.totals(store).waiting
        left_out = max(waiting - _OLDEST_GROUPED, 0)
        return QuestionPage(total=len(groups), waiting_tasks=waiting, left_out=left_out, questions=_views(store, shown))

    def of_task(self, task_id: str | int) -> Question | None:
        """Return one task's open question, if it has one, with no other asker. Raises NotFound."""
        task = tasks.get(self._store, task_id)
        return _views(self._store, [[(task, task.block)]])[0] if task.block else None

    def check_open(self, task_id: str, block_id: str) -> None:
        """Raise `Settled`, which says who did what, unless that is the task's open question. Raises NotFound."""
        if error := answers.unless_open(self._store, task_id, block_id):
            raise error


def _grouped(waiting: list[_Waiting]) -> list[list[_Waiting]]:
    groups: list[list[_Waiting]] = []
    by_gist: dict[str, list[_Waiting]] = {}
    for task, block in waiting:
        if _stands_alone(task, block):
            groups.append([(task, block)])
            continue
        if block.gist not in by_gist or len(by_gist[block.gist]) == _LARGEST_GROUP:
            by_gist[block.gist] = []
            groups.append(by_gist[block.gist])
        by_gist[block.gist].append((task, block))
    return groups


def _stands_alone(task: Task, block: Block) -> bool:
    """An answer also settles a task's earlier questions, and last words may call for Mark done."""
    return not block.gist or block.is_last_words or bool(questions.unanswered(task))


def _views(store: Store, groups: list[list[_Waiting]]) -> list[Question]:
    firsts = [group[0] for group in groups]
    views = tasks.views(store, [task for task, _ in firsts])
    entries = task_store.history(store, [(task.id, block.entry) for task, block in firsts])
    found = []
    for group, (task, block), view, entry in zip(groups, firsts, views, entries, strict=True):
        asking = as_history_item(block.entry, entry) if entry else None
        askers = [_asker(*each) for each in group]
        found.append(Question(task=view, asking=asking, remarks=_remarks(store, task, block, asking), askers=askers))
    return found


def _remarks(store: Store, task: Task, block: Block, asking: HistoryItem | None) -> list[HistoryItem]:
    indexes = [] if block.gist else range(block.entry + 1, task.entries)[-_REMARKS_SEARCHED:]
    said = {("", ""), asking and (asking.subject, asking.body)}
    remarks = []
    for index, entry in zip(indexes, task_store.history(store, [(task.id, index) for index in indexes]), strict=True):
        if entry and (entry.subject, entry.body) not in said:
            said.add((entry.subject, entry.body))
            remarks.append(as_history_item(index, entry))
    return remarks


def _asker(task: Task, block: Block) -> Asker:
    return Asker(
        task_id=task.id,
        block_id=block.message_ids[0],
        assignee=task.assignee,
        subject=task.subject,
        since=moment(task.since),
    )
