"""What every form shares: it is checked, it takes effect once however often it is sent, and it says what is true."""

import hmac
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from typing import Annotated, NamedTuple

from fastapi import Depends, Form, Request, Response
from fastapi.exceptions import HTTPException
from pydantic import AfterValidator

from wakeline.client.operator import Operator
from wakeline.client.operator.stats import Pulse
from wakeline.client.views import Result
from wakeline.digests.receipt import wake_sentences
from wakeline.errors import Settled
from wakeline.web.caller import operator_of, swarm_of
from wakeline.web.console.pages import csrf_token, go_to, is_from_script, note
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

Field = Annotated[str, Form()]
Text = Annotated[str, Form(), AfterValidator(lambda typed: typed.replace("\r\n", "\n"))]

_RECEIPT_WAIT = 2.0
_MOST_QUEUED = 10_000


class Outcome(NamedTuple):
    text: str
    is_queued: bool = False

    @classmethod
    def of(cls, result: Result, done: str) -> "Outcome":
        """`done` says what was done, if the worker has confirmed it."""
        if result.outcome == "queued":
            return QUEUED
        if result.outcome == "delivered":
            return cls(f"{done} {wake_sentences(result)}")
        return ALREADY_DONE if result.outcome == "duplicate" else cls(f"It was dropped. {result.detail}")


QUEUED = Outcome("Queued. It takes effect when a worker gets to it.", is_queued=True)
ALREADY_DONE = Outcome("That was already done, and is not done twice.")


class _Queued(NamedTuple):
    message_id: str
    at: datetime


class QueuedActions(dict[str, _Queued]):
    """By what they are about. Until the worker has got to one, a page cannot show that its matter is settled."""


class Action:
    """One sending of a form."""

    def __init__(self, request: Request, fingerprint: str, back: str) -> None:
        self._request = request
        self._fingerprint = fingerprint
        self._queued: QueuedActions = request.app.state.queued_actions
        self.back = back

    @cached_property
    def pulse(self) -> Pulse:
        return operator_of(self._request).stats.pulse()

    @cached_property
    def operator(self) -> Operator:
        """It waits for a receipt only if one is likely to come."""
        return Operator(swarm=swarm_of(self._request), wait=_RECEIPT_WAIT if self.pulse.worker_keeps_up else 0)

    def once(self, act: Callable[[str], Outcome], about: str = "") -> Outcome:
        """Call `act` with a message id that is the same whenever this very form is sent.

        `about` names a matter that only one action can settle, such as a question. Raises Settled if one is queued.
        """
        message_id = f"console-{sha256(f'{self._fingerprint} {about}'.encode()).hexdigest()[:16]}"
        if self._was_delivered(message_id):
            return ALREADY_DONE
        earlier = self._queued.get(about)
        if earlier and self._may_be_in_intake(earlier):
            if earlier.message_id == message_id:
                return QUEUED
            raise Settled("An earlier one is queued for the worker and comes first, so this was not sent.")
        outcome = act(message_id)
        if outcome.is_queued:
            self.operator.wait = 0  # with no worker, waiting once is enough
            if about:
                self.note_queued(about, message_id)
        return outcome

    def note_queued(self, about: str, message_id: str = "") -> None:
        if len(self._queued) >= _MOST_QUEUED:
            self._queued.pop(next(iter(self._queued)), None)
        self._queued[about] = _Queued(message_id, self.operator.swarm.now)

    def reply(self, outcome: Outcome, then: str | None = None) -> Response:
        """Show the outcome beside the form, or on the page `then`."""
        if then or not is_from_script(self._request):
            return go_to(self._request, then or self.back, outcome.text)
        return note(outcome.text, "queued" if outcome.is_queued else "good")

    def _was_delivered(self, message_id: str) -> bool:
        messages = self.operator.messages
        receipts = messages.explain(message_id) if messages.exists(message_id) else []
        return any(receipt.outcome == "delivered" for receipt in receipts)

    def _may_be_in_intake(self, queued: _Queued) -> bool:
        oldest = self.pulse.now - timedelta(seconds=self.pulse.backlog_seconds)
        return self.pulse.backlog > 0 and oldest <= queued.at


async def _checked(request: Request) -> Action:
    form = await request.form(max_part_size=4 * MAX_ENVELOPE_BYTES)
    if not hmac.compare_digest(str(form.get("csrf")).encode(), csrf_token(request).encode()):
        raise HTTPException(403, "That form is from an earlier sign-in. Send it again from the present page.")
    # `once` is among the fields. It differs for each new message, so the same words can be said twice on purpose.
    # `seen` says how things stood, which the first sending may have changed.
    said = [field for field in form.multi_items() if field[0] not in ("csrf", "back", "seen")]
    return Action(request, ascii(said), back=str(form.get("back", "/")))


Sent = Annotated[Action, Depends(_checked)]
