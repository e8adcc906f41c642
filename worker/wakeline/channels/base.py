"""What a channel is."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

import httpx

from wakeline.errors import ChannelError
from wakeline.store.channels import Connection
from wakeline.text import one_line

TIMEOUT = 10.0

logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each URL, and these hold secrets


class Key(NamedTuple):
    """A button, as a service is given it."""

    label: str
    data: str


class Message(NamedTuple):
    name: str  # the same each time that this message is sent to this reader
    text: str  # plain
    keys: Sequence[Key] = ()
    link: str | None = None
    is_urgent: bool = False

    @property
    def text_with_link(self) -> str:
        return "\n".join(filter(None, [self.text, self.link]))


class Event(NamedTuple):
    """Something that a person did. If it has no `reader`, it only moves the cursor."""

    id: str
    reader: str = ""  # as the service vouches for it
    name: str = ""
    data: str | None = None  # of the button that was tapped
    text: str = ""
    reply_to: str | None = None  # a message's id
    pairing_code: str | None = None
    handle: str = ""  # whatever `respond` needs


class Channel(ABC):
    """Its methods raise `ChannelError`. One thread may send while another listens."""

    title: ClassVar[str]
    most_buttons: ClassVar[int]
    takes_replies: ClassVar[bool]

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.http = httpx.Client(base_url=connection.server, timeout=TIMEOUT)

    @abstractmethod
    def show(self, reader: str, message: Message) -> str:
        """Return the message's id."""

    @abstractmethod
    def update(self, reader: str, message_id: str, text: str) -> None:
        """Replace a message's text, and take its buttons away."""

    @abstractmethod
    def events(self, cursor: str) -> Iterator[Event | None]:
        """Yield what people do, and None whenever the service shows that it is well. It ends only by raising.

        Asking for the next event confirms the last. `cursor` is the id of the last one that was handled.
        """

    @abstractmethod
    def respond(self, event: Event, text: str, *, is_done: bool) -> None:
        """Tell the person what came of an event. If it `is_done`, the message's update will say so too."""

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TimeoutException:
            raise ChannelError(f"{self.title} does not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError) as error:
            cause = str(error) if isinstance(error, httpx.HTTPError) else "its answer is not understood"
            raise ChannelError(f"{self.title} cannot be reached: {self._without_secrets(cause)}.") from None

    def refusal(self, status: int, words: str, retry_after: float = 0) -> ChannelError:
        text = f"{self.title} answers {status} {self._without_secrets(words)}".strip()
        return ChannelError(f"{text.rstrip('.')}.", status, retry_after)

    def _without_secrets(self, text: str) -> str:
        for secret in filter(None, (self.connection.token, self.connection.address)):
            text = text.replace(secret, "…")
        return one_line(text)
