"""Tells a *regular* envelope: it has only documented keys, each in its place, of its usual type and filled in.

Nearly all are. Such a one has nothing to put into shape, cannot nest deep, and fits the contract's wider types, so the
parser leaves those three steps out. Any other takes them, and comes to no harm if it did not need to.
"""

from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert, field

from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.shapes import has_labels
from wakeline_contracts.states import TaskState

_Filled = Annotated[str, Meta(pattern=r"\S")]
# A pattern is slow. These keys are in nearly every envelope, and their readers take white space for nothing.
_Trimmed = Annotated[str, Meta(min_length=1)]
_Names = Annotated[list[_Filled], Meta(min_length=1)]


class _Shape(Struct, forbid_unknown_fields=True, rename="camel", gc=False):
    pass


class _Blocker(_Shape):
    summary: _Filled
    requested_input: _Filled | None = None
    options: list[_Filled] | None = None
    retry: _Filled | None = None
    artifact_link: _Filled | None = None
    waiting_on: list[_Filled | int] | None = None


class _Task(_Shape):
    state: TaskState
    id: _Trimmed | int | None = None
    assignee: _Filled | None = None
    expires_at: _Filled | None = None
    expected_state: _Filled | None = None
    expected_block: _Filled | None = None
    option: Annotated[int, Meta(ge=1)] | None = None
    blocker: _Blocker | None = None


class _Envelope(_Shape):
    sender: str = field(name="from")
    to: _Trimmed | _Names | None = None
    cc: _Filled | _Names | None = None
    subject: str | None = None
    body: str | None = None
    message_id: _Trimmed | int | None = None
    in_reply_to: _Filled | None = None
    priority: _Filled | None = None
    wake_suppressed: bool | None = None
    task: _Task | None = None


def is_regular(document: Document) -> bool:
    try:
        envelope = convert(document, _Envelope)
    except ValidationError:
        return False
    return envelope.task is not None or not has_labels(document)  # labelled lines may stand for a task
