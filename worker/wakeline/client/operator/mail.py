"""`Operator.mail`: what agents have written to the operator, until it is replied to or dismissed."""

from itertools import islice
from typing import Any

from pydantic import PositiveInt

from wakeline.client.agent import Client
from wakeline.client.arguments import checked
from wakeline.client.views import Result
from wakeline.errors import NotFound, UsageError
from wakeline.store import mailbox
from wakeline.store.queues import check_entry_ids
from wakeline.text import one_line
from wakeline_contracts.base import Written
from wakeline_contracts.digest import QueuedPing
from wakeline_contracts.ping import Ping


class MailPage(Written):
    total: int
    mail: list[QueuedPing]
    has_older: bool


class Mail:
    """Each piece is a copy of its ping, under the same id. An id that is ill-formed raises `UsageError`."""

    def __init__(self, operator: Client) -> None:
        self._operator = operator
        self._store = operator.swarm.store

    @checked
    def list(self, size: PositiveInt = 20, *, before: str | None = None) -> MailPage:
        """Return the newest mail, newest first. For the next page, give the last one's id as `before`."""
        check_entry_ids([before] if before else [])
        found, total = mailbox.latest(self._store, size + 1, before)
        mail = [_view(mail_id, ping) for mail_id, ping in islice(found.items(), size)]
        return MailPage(total=total, mail=mail, has_older=len(found) > size)

    def read(self, mail_id: str) -> QueuedPing:
        """Raises NotFound if it is gone."""
        check_entry_ids([mail_id])
        if ping := mailbox.find(self._store, mail_id):
            return _view(mail_id, ping)
        raise NotFound("That mail has been replied to or dismissed, or is past retention.")

    def reply(self, mail_id: str, body: str, **keys: Any) -> Result:
        """Write back, quoting the mail's start. The worker then takes it out, and refuses any second reply.

        Raises as `read` and `send` do.
        """
        if not body.strip():
            raise UsageError("The reply is empty.")
        mail = self.read(mail_id)
        quote = one_line(f"{mail.subject} {mail.body}")
        own_keys = {"inReplyTo": mail.message_id, "answersMail": mail_id, "youWrote": quote}
        return self._operator.send(own_keys | keys, to=mail.origin, body=body)

    def dismiss(self, mail_id: str, *, older_too: bool = False) -> int:
        """Take mail out for good, with its ping if that is still queued. Returns how much was still there."""
        check_entry_ids([mail_id])
        dismissed = 0
        while ids := mailbox.some_ids(self._store, "-" if older_too else mail_id, mail_id):
            self._operator.ack(ids)
            dismissed += mailbox.remove(self._store, ids)
        return dismissed


def _view(mail_id: str, ping: bytes) -> QueuedPing:
    return QueuedPing(id=mail_id, **dict(Ping.model_validate_json(ping)))
