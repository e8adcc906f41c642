"""The operator's mailbox keeps a copy of each piece of mail until it is replied to or dismissed."""

from wakeline.rules.delivery import receipts
from wakeline.rules.effects import Effects
from wakeline.rules.outgoing import Outgoing
from wakeline.rules.parse.message import Message
from wakeline.rules.records import PingRef, StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State


def belongs(content: Outgoing, message: Message, operator: str, *, wakes: bool) -> bool:
    """Blocks and failures have lists of their own, and a task's history keeps what is said quietly about it."""
    if message.sender == operator or content.kind in ("blocked", "failed"):
        return False
    if message.alarm:
        return wakes
    return content.kind == "message" and (wakes or content.task is None)


def keep(effects: Effects, ping: PingRef, receipt: StoredReceipt) -> None:
    """The receipt remembers where it is, so that a reply takes it out."""
    effects.keep_in_mailbox(ping)
    receipt.mailbox_id = ping.id


def note_reply(state: State, effects: Effects, message: Message) -> None:
    """Take out what the operator's message replies to. Raises Refusal if it names mail that has been dealt with."""
    if mail_id := message.answers_mail:
        if not effects.mailbox.get(mail_id, state.mailbox.get(mail_id)):
            raise Refusal("stale-state", "That mail has already been replied to or dismissed.", mendable=False)
        _take_out(state, effects, mail_id)
    elif message.in_reply_to:
        for sender in message.to:
            replied = receipts.latest(state, message.in_reply_to, sender)
            # Some agents give every message the same id, and then the latest may not have been read.
            if replied and replied.mailbox_id and not receipts.was_used_before(state, message.in_reply_to, sender):
                _take_out(state, effects, replied.mailbox_id)


def _take_out(state: State, effects: Effects, mail_id: str) -> None:
    effects.take_from_mailbox(mail_id)
    effects.withdraw([PingRef(state.operator, mail_id)])
