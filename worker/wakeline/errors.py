"""Every error that Wakeline raises on purpose. Each message names the cause and, where there is one, the fix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeline_contracts.receipt import Receipt


class WakelineError(Exception):
    """The root of them all."""


class UsageError(WakelineError):
    """A setting or an argument is wrong."""


class NotFound(WakelineError):
    """The task, block, agent or dead letter does not exist."""


class UnsafeStore(WakelineError):
    """Running against this Redis could lose or damage data."""


class Unreachable(WakelineError):
    """Redis did not take the request. Sending again with the same `messageId` is safe."""

    message_id: str | None = None  # of the message that was being sent, if it was one


class RedisFull(Unreachable):
    """Redis is out of memory."""


class ChannelError(WakelineError):
    """Telegram or ntfy did not take a request. The text holds no secret."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class WrongType(WakelineError):
    """One of the swarm's keys holds something that Wakeline did not put there."""


class Refused(WakelineError):
    """The message was dead-lettered.

    Attributes:
        reason: Why, as one of the words in docs/refusals.md.
        detail: The cause and the fix, in a sentence.
        receipt: The whole receipt.
    """

    def __init__(self, receipt: "Receipt") -> None:
        super().__init__(f"{receipt.reason}: {receipt.detail}")
        self.receipt = receipt
        self.reason = receipt.reason
        self.detail = receipt.detail


class Settled(NotFound):
    """The question that was read is no longer the open one, so the answer was not sent.

    Attributes:
        by: Who answered, withdrew or replaced it. None if that is not known, or if a newer question has joined it.
    """

    def __init__(self, message: str, by: str | None = None) -> None:
        super().__init__(message)
        self.by = by
