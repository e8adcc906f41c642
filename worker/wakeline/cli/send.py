"""`wakeline send`."""

import json
import sys
from contextlib import ExitStack
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, cast

import typer

from wakeline import defaults
from wakeline.cli.exits import exit_unless_done
from wakeline.cli.options import (
    STANDARD_INPUT,
    Json,
    MessageId,
    Sender,
    ToSeveral,
    Wait,
    addresses,
    open_client,
    open_input,
)
from wakeline.cli.output import describe, say, say_result
from wakeline.errors import Unreachable, UsageError

if TYPE_CHECKING:
    from wakeline.client.agent import Client
    from wakeline.client.views import Result

_LONG_FILE = 256 * 1024


def send(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="JSON, a JSON array or JSON Lines; - is standard input.")] = None,
    to: ToSeveral = None,
    cc: Annotated[list[str] | None, typer.Option(help="An agent to give a quiet copy; repeat for more.")] = None,
    subject: Annotated[str | None, typer.Option(help="One line.")] = None,
    body: Annotated[str | None, typer.Option(help="The text.")] = None,
    priority: Annotated[str | None, typer.Option(help="low, normal or high.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Let it wait for the recipient's next wake.")] = False,
    task: Annotated[str | None, typer.Option(help="A task's id.")] = None,
    state: Annotated[str | None, typer.Option(help="The state that the task moves to.")] = None,
    reply_to: Annotated[str | None, typer.Option(help="The message id that this answers.")] = None,
    message_id: MessageId = None,
    sender: Sender = None,
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Send envelopes, from flags or a file, and print their receipts.

    Example: `wakeline send --to @qa --body "Staging is back; retry the login tests."`

    Example: `wakeline send backlog.jsonl`
    """
    flags: dict[str, Any] = {
        "to": addresses(to),
        "cc": addresses(cc),
        "subject": subject,
        "body": body,
        "priority": priority,
        "wakeSuppressed": quiet or None,
        "task": {"id": task, "state": state} if task or state else None,
        "inReplyTo": reply_to,
        "messageId": message_id,
    }
    envelope = {key: value for key, value in flags.items() if value is not None}
    if file and envelope:
        raise UsageError("Give either a file or flags such as --to and --body, not both.")
    if envelope:
        (result,) = open_client(context, sender, wait).send_many([envelope])
        say_result(result, as_json)
        exit_unless_done([result.outcome], wait)
    elif file is None and sys.stdin.isatty():
        raise UsageError("There is nothing to send; give a file, or --to and --body.")
    else:
        with ExitStack() as stack:
            client = open_client(context, sender, wait, default=None)
            outcomes = _send_file(client, _opened(file or STANDARD_INPUT, stack), as_json)
        if not outcomes:
            raise UsageError("The input holds no envelope.")
        exit_unless_done(outcomes, wait)


def _opened(file: Path, stack: ExitStack) -> BufferedIOBase:
    """Open the file, or standard input. A long file gets a progress bar on a terminal."""
    stream = stack.enter_context(open_input(file))
    if file == STANDARD_INPUT:
        return stream
    size = file.stat().st_size
    if size < _LONG_FILE or not sys.stderr.isatty():
        return stream
    from rich.console import Console
    from rich.progress import Progress

    progress = stack.enter_context(Progress(console=Console(stderr=True), redirect_stdout=sys.stdout.isatty()))
    return cast(BufferedIOBase, _Watched(progress.wrap_file(cast(BinaryIO, stream), size, description="Sending")))


class _Watched:
    """A file read through a progress bar, which knows `read` but not `read1`."""

    def __init__(self, stream: Any) -> None:
        self.read1 = stream.read


def _send_file(client: "Client", stream: BufferedIOBase, as_json: bool) -> set[str]:
    """Send the envelopes as they arrive, and print each one's result. Returns the outcomes that occurred."""
    from wakeline.client import files

    outcomes: set[str] = set()
    for group in files.envelopes(stream):
        try:
            results = client.send_many(item.raw for item in group)
        except Unreachable as error:
            raise type(error)(f"{error} Sending stopped at line {group[0].number}.") from None
        if results[-1].outcome == "queued":
            client.wait = 0  # with no worker, waiting once is enough
        lines = [_result_line(item.number, result, as_json) for item, result in zip(group, results, strict=True)]
        say("\n".join(lines))  # in one write, which matters for a long file
        outcomes.update(result.outcome for result in results)
    return outcomes


def _result_line(number: int, result: "Result", as_json: bool) -> str:
    if as_json:
        return json.dumps({"line": number} | result.model_dump(mode="json"))
    return f"line {number}: {describe(result)}"
