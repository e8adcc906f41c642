"""ntfy. Its one reader is the topic, and a button posts its data to a second topic that Wakeline listens to."""

import json
from collections.abc import Iterator
from typing import Any

import httpx

from wakeline.channels.base import Channel, Event, Message
from wakeline.errors import ChannelError

READER = "topic"

_LONGEST_SILENCE = 100.0  # the server sends a keep-alive every 45 s
_QUIET, _NORMAL, _URGENT = 2, 3, 4


class Ntfy(Channel):
    title = "ntfy"
    most_buttons = 3
    takes_replies = False

    def keeps_strangers_out(self) -> bool:
        """Whether the server refuses to let anyone without a token read the topic, or the taps."""
        with self.reaching():
            topics = (self.connection.address, self._tap_topic)
            return all(self.http.get(f"/{topic}/json?poll=1").status_code in (401, 403) for topic in topics)

    def show(self, reader: str, message: Message) -> str:
        tap = {"action": "http", "url": f"{self.connection.server}/{self._tap_topic}", "headers": self._headers}
        actions = [tap | {"label": key.label, "body": key.data} for key in message.keys]
        text = message.text_with_link
        self._publish(text, _URGENT if message.is_urgent else _NORMAL, sequence_id=message.name, actions=actions)
        return message.name

    def update(self, reader: str, message_id: str, text: str) -> None:
        self._publish(text, _QUIET, sequence_id=message_id)

    def events(self, cursor: str) -> Iterator[Event | None]:
        path, since = f"/{self._tap_topic}/json", {"since": cursor or "all"}
        opening = self.http.stream("GET", path, params=since, headers=self._headers, timeout=_LONGEST_SILENCE)
        with self.reaching(), opening as stream:
            self._check(stream)
            for line in filter(None, stream.iter_lines()):
                event = json.loads(line)
                yield Event(event["id"], READER, data=event.get("message", "")) if event["event"] == "message" else None
        raise ChannelError("ntfy has closed the connection.")

    def respond(self, event: Event, text: str, *, is_done: bool) -> None:
        if not is_done:
            self._publish(text, _NORMAL)

    @property
    def _tap_topic(self) -> str:
        return f"{self.connection.address}-taps"

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.connection.token}"} if self.connection.token else {}

    def _publish(self, text: str, priority: int, **more: Any) -> None:
        title, _, rest = text.partition("\n")
        body = {"topic": self.connection.address, "priority": priority}
        body |= {"title": title, "message": rest} if rest.strip() else {"message": title}
        with self.reaching():
            self._check(self.http.post("/", json=body | more, headers=self._headers))

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        response.read()
        is_json = response.headers.get("content-type", "").startswith("application/json")
        raise self.refusal(response.status_code, response.json()["error"] if is_json else response.reason_phrase)
