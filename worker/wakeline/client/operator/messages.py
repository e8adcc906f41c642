"""`Operator.messages`: what became of a message."""

from wakeline.client import prefixes
from wakeline.client.swarm import Swarm
from wakeline.client.views import as_receipt
from wakeline.errors import NotFound
from wakeline.rules.delivery import receipts
from wakeline.rules.records import StoredReceipt
from wakeline.store import agents as agent_store
from wakeline.store import receipts as receipt_store
from wakeline.store import stats
from wakeline.text import cite
from wakeline_contracts.receipt import Receipt


class Messages:
    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def explain(self, message_id: str, sender: str | None = None) -> list[Receipt]:
        """Return the receipts under a message id, oldest first. An id that was used again has several.

        Args:
            message_id: The envelope's `messageId`.
            sender: Only this agent's, if several used the id.

        Raises:
            NotFound: It has no receipt: it is still in intake, was never sent, or is past retention.
        """
        found = self._stored_receipts(message_id)
        if sender:
            found = [stored for stored in found if stored.sender == self._swarm.address(sender)]
        if not found:
            raise self.missing(message_id)
        found.sort(key=lambda stored: stored.at)
        return [as_receipt(message_id, stored) for stored in found]

    def exists(self, message_id: str) -> bool:
        """Whether a message with exactly this id has a receipt."""
        return bool(receipt_store.find(self._swarm.store, [receipts.latest_key(message_id)]))

    def ids_starting_with(self, prefix: str) -> list[str]:
        """Return the long message ids that `prefix` may stand for.

        Receipts have no index, so these are only the ids of blocks, and of messages that a task is named after.
        """
        return sorted(prefixes.completions(self._swarm.store, "message_tasks", prefix))

    def missing(self, message_id: str) -> NotFound:
        """Return the error for an id that has no receipt, which says where the message may be."""
        backlog = stats.totals(self._swarm.store).backlog
        hint = f"it may be among the {backlog:,} entries still in intake" if backlog else "check the whole id"
        return NotFound(f"No message {cite(message_id)} has a receipt; {hint}.")

    def _stored_receipts(self, message_id: str) -> list[StoredReceipt]:
        store = self._swarm.store
        latest = receipt_store.find(store, [receipts.latest_key(message_id)])
        if not latest:
            return []
        senders = ("", *agent_store.senders(store))  # "" stands for an unknown sender
        found = receipt_store.find(store, [receipts.sender_key(message_id, name) for name in senders]) + latest
        # A duplicate's receipt takes the place of the original's, which is still kept under its content.
        duplicates = [stored for stored in found if stored.outcome == "duplicate"]
        original_keys = {receipts.content_key(message_id, stored.fingerprint) for stored in duplicates}
        originals = [stored for stored in receipt_store.find(store, sorted(original_keys)) if stored not in found]
        return originals + found
