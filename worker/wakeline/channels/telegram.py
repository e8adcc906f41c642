"""Telegram, through a bot of the operator's own. A reader is a person's numeric id, which is also their chat's."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from wakeline.channels.base import TIMEOUT, Channel, Event, Message
from wakeline.errors import ChannelError
from wakeline.text import clip

_POLL_SECONDS = 25
_LONGEST_TOAST = 200
_PLAIN = {"link_preview_options": {"is_disabled": True}}


class Telegram(Channel):
    title = "Telegram"
    most_buttons = 100
    takes_replies = True

    def bot_name(self) -> str:
        return str(self._call("getMe")["username"])

    def show(self, reader: str, message: Message) -> str:
        text = message.text_with_link
        keyboard = [[{"text": key.label, "callback_data": key.data}] for key in message.keys]
        markup = {"reply_markup": {"inline_keyboard": keyboard}} if keyboard else {}
        return str(self._call("sendMessage", chat_id=int(reader), text=text, **markup, **_PLAIN)["message_id"])

    def update(self, reader: str, message_id: str, text: str) -> None:
        place = {"chat_id": int(reader), "message_id": int(message_id)}
        self._call("editMessageText", text=text, reply_markup={"inline_keyboard": []}, **place, **_PLAIN)

    def events(self, cursor: str) -> Iterator[Event | None]:
        # Telegram keeps the cursor, and may begin its ids anew. So an offset is sent only to confirm what has come.
        confirm: dict[str, int] = {}
        wait = 0  # at first, so that a problem is known to be over without a long poll
        while True:
            updates = self._call("getUpdates", timeout=wait, allowed_updates=["message", "callback_query"], **confirm)
            yield None
            yield from map(_event, updates)
            confirm, wait = {"offset": updates[-1]["update_id"] + 1} if updates else {}, _POLL_SECONDS

    def respond(self, event: Event, text: str, *, is_done: bool) -> None:
        if event.data is not None:
            with suppress(ChannelError):  # it is too old by now, and the press counts all the same
                toast = clip(text, _LONGEST_TOAST)
                self._call("answerCallbackQuery", callback_query_id=event.handle, text=toast, show_alert=not is_done)
        else:
            reply = {"message_id": int(event.handle), "allow_sending_without_reply": True}
            self._call("sendMessage", chat_id=int(event.reader), text=text, reply_parameters=reply, **_PLAIN)

    def _call(self, method: str, **parameters: Any) -> Any:
        with self.reaching():
            patience = TIMEOUT + parameters.get("timeout", 0)
            response = self.http.post(f"/bot{self.connection.token}/{method}", json=parameters, timeout=patience)
            if response.is_server_error:
                raise self.refusal(response.status_code, response.reason_phrase)
            answer = response.json()
            if answer["ok"]:
                return answer["result"]
            retry_after = answer.get("parameters", {}).get("retry_after", 0)
            raise self.refusal(response.status_code, answer["description"], retry_after)


def _event(update: dict[str, Any]) -> Event:
    event_id, press = str(update["update_id"]), update.get("callback_query")
    message = (press or update).get("message") or {}
    person = (press or message).get("from") or {}
    if not person or message.get("chat", {}).get("id") != person["id"]:  # only their own chat with the bot counts
        return Event(event_id)
    event = Event(event_id, str(person["id"]), " ".join(filter(None, map(person.get, ("first_name", "last_name")))))
    if press:
        return event._replace(data=press.get("data", ""), handle=str(press["id"]))

    text, answered = message.get("text", ""), message.get("reply_to_message")
    command, _, code = text.partition(" ")
    return event._replace(
        text=text,
        reply_to=str(answered["message_id"]) if answered else None,
        pairing_code=code.strip() if command == "/start" else None,
        handle=str(message["message_id"]),
    )
