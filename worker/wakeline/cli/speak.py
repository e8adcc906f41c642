"""The common moves, by task id."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline import defaults
from wakeline.cli.assignment import read_assignment
from wakeline.cli.exits import exit_unless_done
from wakeline.cli.long_text import TextFile, read_text, text_or_file
from wakeline.cli.options import Json, MessageId, Sender, TaskId, To, ToSeveral, Wait, addresses, open_client
from wakeline.cli.output import say_result
from wakeline.client.written_times import length_or_time
from wakeline.errors import Refused, UsageError

if TYPE_CHECKING:
    from wakeline.client.agent import Client
    from wakeline.client.views import Result

Text = Annotated[str, typer.Argument(help="What to say with it.")]


def assign(
    context: typer.Context,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[ID] AGENT [BRIEF]", help="The task's id, the assignee, and all that it needs to know."
        ),
    ],
    file: TextFile = None,
    subject: Annotated[str | None, typer.Option(help="One line.")] = None,
    expires: Annotated[str | None, typer.Option(help="A deadline, as 2h or an ISO 8601 time.")] = None,
    priority: Annotated[str | None, typer.Option(help="high wakes at once.")] = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Give an agent a new task, or hand an open one over. With no id, a short one is made up.

    Example: `wakeline assign @builder "Fix the login test."`, or `wakeline assign @builder --file brief.md`

    Example: `wakeline assign 123 @builder "Deploy the billing service." --expires 4h`
    """
    client = open_client(context, sender, wait)
    task_id, to, brief = read_assignment(client, words, has_file=file is not None)
    brief = text_or_file(brief, file)
    if task_id is None and not (brief.strip() or subject):
        raise UsageError(f'Say what {to} should do, as in `wakeline assign {to} "Fix the login test."`.')
    # A length stays one, so that the same command is the same message.
    expires_at = length_or_time(expires) if expires else None
    keys = {"subject": subject, "priority": priority, "messageId": message_id}
    _make_move(lambda: client.assign(task_id, to, brief, expires_at=expires_at, **keys), wait, as_json)


def start(
    context: typer.Context,
    task_id: TaskId,
    text: Text = "",
    file: TextFile = None,
    to: To = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Say that you are working on a task.

    Example: `wakeline start 123`
    """
    client = _as_assignee(context, sender, wait, task_id)
    text = text_or_file(text, file)
    _make_move(lambda: client.start(task_id, text, to=to, messageId=message_id), wait, as_json)


def block(
    context: typer.Context,
    task_id: TaskId,
    summary: Annotated[str, typer.Option(help="What is wrong.")] = "",
    need: Annotated[str, typer.Option("--need", "--requested-input", help="Exactly what would unblock it.")] = "",
    file: TextFile = None,
    options: Annotated[
        list[str] | None, typer.Option("--option", help="A short answer to choose; repeat for up to 10.")
    ] = None,
    to: ToSeveral = None,
    waiting_on: Annotated[list[str] | None, typer.Option(help="A task that it waits for; repeat for more.")] = None,
    retry: Annotated[str | None, typer.Option(help="When to retry or give up.")] = None,
    link: Annotated[str | None, typer.Option(help="Where to look.")] = None,
    state: Annotated[str, typer.Option(help="input-required, auth-required or blocked.")] = "input-required",
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Say that you are stuck. It wakes the operator, and the agents in --to.

    The text of --file is the summary, or beside --summary the details.

    Example: `wakeline block 123 --summary "The region is not stated." --need "Name the region." --to @lead`

    Example: `wakeline block 123 --summary "Two regions fit." --need "Which?" --option eu-west-1 --option us-east-1`
    """
    # The two texts are not required here: a block said badly is refused by the worker, which tells the operator.
    client = open_client(context, sender, wait, default=None)
    if not client.agent:
        raise UsageError("Say who is blocked: set WAKELINE_AGENT, or give --from.")
    details = ""
    if file and summary not in ("", "-"):
        details = read_text(file)
    else:
        summary = text_or_file(summary, file)
    _make_move(
        lambda: client.block(
            task_id,
            summary,
            need,
            options=options or (),
            state=state,
            retry=retry,
            artifact_link=link,
            waiting_on=waiting_on or (),
            body=details,
            to=addresses(to),
            messageId=message_id,
        ),
        wait,
        as_json,
    )


def answer(
    context: typer.Context,
    task_id: Annotated[str, typer.Argument(metavar="ID", help="The task's id, or that of refused distress.")],
    text: Annotated[str, typer.Argument(help="The answer. With --option it is a remark, and may be left out.")] = "",
    file: TextFile = None,
    option: Annotated[int | None, typer.Option(help="The number of the option to choose, from 1.")] = None,
    block_id: Annotated[
        str | None, typer.Option("--block", help="The block that you read. If it is no longer open, nothing is sent.")
    ] = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Answer a block, which wakes the blocked agent.

    Example: `wakeline answer 123 "Use eu-west-1."`, or `wakeline answer 123 --option 2`
    """
    client = open_client(context, sender, wait)
    text = text_or_file(text, file)
    _make_move(
        lambda: client.answer(task_id, text, option=option, block_id=block_id, messageId=message_id), wait, as_json
    )


def done(
    context: typer.Context,
    task_id: TaskId,
    result: Annotated[str, typer.Argument(help="The result.")] = "",
    file: TextFile = None,
    to: To = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Complete a task, which wakes whoever assigned it.

    Example: `wakeline done 123 "Deployed to eu-west-1."`, or `wakeline done 123 --file report.md`
    """
    client = _as_assignee(context, sender, wait, task_id)
    result = text_or_file(result, file)
    _make_move(lambda: client.done(task_id, result, to=to, messageId=message_id), wait, as_json)


def fail(
    context: typer.Context,
    task_id: TaskId,
    summary: Annotated[str, typer.Argument(help="What went wrong.")] = "",
    file: TextFile = None,
    to: To = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Give up on a task, which wakes the operator and whoever assigned it.

    Example: `wakeline fail 123 "The cluster no longer exists."`
    """
    client = _as_assignee(context, sender, wait, task_id)
    summary = text_or_file(summary, file)
    _make_move(lambda: client.fail(task_id, summary, to=to, messageId=message_id), wait, as_json)


def cancel(
    context: typer.Context,
    task_id: TaskId,
    text: Text = "",
    file: TextFile = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Call off a task that you assigned.

    Example: `wakeline cancel 123 "The release is postponed."`
    """
    client = open_client(context, sender, wait)
    text = text_or_file(text, file)
    _make_move(lambda: client.cancel(task_id, text, messageId=message_id), wait, as_json)


def retry(
    context: typer.Context,
    task_id: TaskId,
    reason: Annotated[str, typer.Argument(help="Why, or what to do differently. It stands above the brief.")] = "",
    file: TextFile = None,
    to: Annotated[str | None, typer.Option(help="Another assignee.")] = None,
    new_id: Annotated[str | None, typer.Option(help="The new task's id. Default: ID-retry.")] = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Assign a new task with a finished one's brief.

    Example: `wakeline retry 123 "The cluster is back." --to @qa`
    """
    client = open_client(context, sender, wait)
    reason = text_or_file(reason, file)
    _make_move(lambda: client.retry(task_id, reason, to=to, new_id=new_id, messageId=message_id), wait, as_json)


def _as_assignee(context: typer.Context, sender: str | None, wait: float, task_id: str) -> "Client":
    client = open_client(context, sender, wait)
    if not (sender or client.swarm.settings.agent):
        client.task(task_id, history=1)  # a nameless caller acts as the operator, but not on a mistyped id
    return client


def _make_move(move: Callable[[], "Result"], wait: float, as_json: bool) -> None:
    """Make a move, print its receipt even if it is a refusal, and exit accordingly."""
    try:
        result = move()
    except Refused as refusal:
        result = refusal.receipt
    say_result(result, as_json)
    exit_unless_done([result.outcome], wait)
