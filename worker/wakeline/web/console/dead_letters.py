"""The dead letters: filtering them, replaying or discarding a selection, and mending one."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, TypeVar, get_args

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from wakeline.client.operator import Operator
from wakeline.client.operator.dead_letters import LetterKey
from wakeline.client.operator.replay import Replayed
from wakeline.client.written_times import length_or_time
from wakeline.digests.receipt import really_woken
from wakeline.errors import NotFound, UsageError
from wakeline.web.caller import operator_of
from wakeline.web.console.actions import Action, Field, Outcome, Sent, Text
from wakeline.web.console.pages import local, note, render
from wakeline.web.console.paging import paged
from wakeline.web.console.prose import counted
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES
from wakeline_contracts.receipt import Reason

router = APIRouter(include_in_schema=False)

T = TypeVar("T")
LetterId = Annotated[str, Query(alias="id")]

UNKNOWN_SENDER = "?"  # no agent has this name, and an empty filter admits every sender
_PAGE_SIZE = 25
_GONE = "It had already been replayed or discarded."


class Selection(BaseModel):
    """Letters by id, or else all that the filters admit `up_to` the newest one that the operator was shown."""

    letter: list[str] = []
    sender: str = ""
    reason: str = ""
    since: str = ""
    up_to: str = ""
    then: str = ""  # the page to go on to

    def filters(self, operator: Operator) -> dict[str, Any]:
        sender = self.sender.strip()
        return {
            "sender": "" if sender == UNKNOWN_SENDER else sender or None,
            "reason": self.reason or None,
            "since": self._start(operator) if self.since.strip() else None,
        }

    def keys_in(self, operator: Operator) -> Sequence[LetterKey]:
        if self.up_to:
            return operator.dead_letters.select(**self.filters(operator), up_to=self.up_to)
        return operator.dead_letters.find(self.letter) if self.letter else []

    def with_a_fixed_start(self, operator: Operator) -> "Selection":
        """`The last hour` would otherwise mean other letters by the time that the operator has confirmed."""
        return self.model_copy(update={"since": self._start(operator).isoformat()}) if self.since.strip() else self

    def _start(self, operator: Operator) -> datetime:
        since = length_or_time(self.since)
        return operator.swarm.now - since if isinstance(since, timedelta) else since


@router.get("/dead")
def dead(request: Request, chosen: Annotated[Selection, Query()]) -> Response:
    operator = operator_of(request)
    listing, error = None, ""
    try:
        fetch = partial(operator.dead_letters.list, **chosen.filters(operator))
        listing = paged(request, fetch, lambda found: found.total, _PAGE_SIZE)
    except UsageError as mistake:  # the filters stay on the page, to be mended
        error = str(mistake)
    return render(
        request, "dead", listing=listing, error=error, chosen=chosen, reasons=get_args(Reason), unknown=UNKNOWN_SENDER
    )


@router.get("/selection")
def selection(request: Request, chosen: Annotated[Selection, Query()]) -> Response:
    operator = operator_of(request)
    chosen = chosen.with_a_fixed_start(operator)
    groups = Counter((key.sender, key.reason) for key in chosen.keys_in(operator))
    then = local(chosen.then or "/dead")
    return render(request, "selection", chosen=chosen, groups=groups.most_common(), total=groups.total(), then=then)


@router.get("/letter")
def letter(request: Request, letter_id: LetterId = "", then: str = "/dead") -> Response:
    found = operator_of(request).dead_letters.show(letter_id)
    return render(request, "letter", letter=found, then=local(then), largest=MAX_ENVELOPE_BYTES)


@router.get("/letter.json")
def download(request: Request, letter_id: LetterId = "") -> Response:
    raw = operator_of(request).dead_letters.raw(letter_id)
    headers = {"Content-Disposition": f'attachment; filename="{letter_id}.json"', "Cache-Control": "no-store"}
    return Response(raw, media_type="application/octet-stream", headers=headers)


@router.post("/preview")
def preview(action: Sent, letter: Field, envelope: Text = "") -> Response:
    result = _replay_edit(action, letter, envelope, dry_run=True).result
    assert result.outcome != "queued"
    if result.outcome == "delivered":
        return note(f"It would be delivered, and wake {really_woken(result)}. {result.warning or ''}", "good")
    if result.outcome == "dead-lettered":
        return note(f"It would be refused again, as {result.reason}. {result.detail}", "bad")
    return note(f"It would be delivered to nobody ({result.outcome}). {result.detail}", "queued")


@router.post("/replay-edit")
def replay_edit(action: Sent, letter: Field, envelope: Text = "", then: Field = "/dead") -> Response:
    def act(_: str) -> Outcome:
        result = _replay_edit(action, letter, envelope, dry_run=False).result
        if result.outcome == "dead-lettered":
            raise UsageError(f"It was refused again, as {result.reason}. {result.detail}")
        return Outcome.of(result, f"Replayed dead letter {letter}.")

    outcome = action.once(act, _replay_of(letter))
    return action.reply(outcome, None if outcome.is_queued else then)


@router.post("/replay")
def replay(action: Sent, chosen: Annotated[Selection, Form()]) -> Response:
    operator = action.operator
    keys = _not_empty(chosen.keys_in(operator))
    outcomes: Counter[str] = Counter()
    for replayed in operator.dead_letters.iter_replay(keys, wait=operator.wait):
        outcomes[replayed.result.outcome] += 1
        if replayed.result.outcome == "queued":
            action.note_queued(_replay_of(replayed.dead_letter_id))
    words = {
        "dead-lettered": "refused again and kept",
        "duplicate": "already delivered",
        "queued": "queued for a worker",
    }
    summary = ", ".join(f"{count:,} {words.get(outcome, outcome)}" for outcome, count in outcomes.most_common())
    left = " Those that were refused are still listed, with the cause." if "dead-lettered" in outcomes else ""
    text = f"Of {counted(len(keys), 'letter')}: {summary}.{left}"
    return action.reply(Outcome(text, "queued" in outcomes), chosen.then)


@router.post("/discard")
def discard(action: Sent, chosen: Annotated[Selection, Form()]) -> Response:
    discarded = action.operator.dead_letters.discard(_not_empty(chosen.keys_in(action.operator)))
    text = f"Discarded {counted(discarded, 'letter')}."
    if gone := max(len(chosen.letter) - discarded, 0):
        text += f" {gone:,} had already been replayed or discarded."
    return action.reply(Outcome(text), chosen.then)


def _replay_edit(action: Action, letter_id: str, envelope: str, *, dry_run: bool) -> Replayed:
    if not envelope.strip():
        raise UsageError("The box is empty. To be rid of the letter, discard it.")
    operator = action.operator
    keys = _not_empty(operator.dead_letters.find([letter_id]))
    # The box cannot hold every byte, so one that was left alone stands for the letter itself.
    is_edited = envelope != operator.dead_letters.show(letter_id).envelope.replace("\r\n", "\n")
    changes = envelope.encode() if is_edited else None
    return _not_empty(operator.dead_letters.replay(keys, changes, wait=operator.wait, dry_run=dry_run))[0]


def _not_empty(found: Sequence[T]) -> Sequence[T]:
    if not found:
        raise NotFound(_GONE)
    return found


def _replay_of(letter_id: str) -> str:
    return f"replay {letter_id}"
