"""A stand-in for Telegram's Bot API on loopback, and for the people who write to the bot."""

import itertools
import json
import secrets
import threading
import time
from collections import defaultdict, namedtuple
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

Person = namedtuple("Person", "id name")
Update = namedtuple("Update", "id kind body expires")

BOT = {"id": 7012345678, "is_bot": True, "first_name": "Wakeline", "username": "wakeline_test_bot"}
LIFETIMES = {"message": 24 * 3600, "callback_query": 150}
BAD_GATEWAY = b"<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>"


@dataclass
class Message:
    id: int
    chat: int
    sender: dict
    date: int
    fields: dict

    @property
    def text(self):
        return self.fields["text"].strip()

    @property
    def buttons(self):
        return [button["text"] for button in _buttons(self.fields)]


class Refusal(Exception):
    def __init__(self, status, why=None):
        phrase = HTTPStatus(status).phrase
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": f"{phrase}: {why}" if why else phrase}
        if status == 429:
            self.body |= {"description": f"{phrase}: retry after 1", "parameters": {"retry_after": 1}}


class Telegram:
    def __init__(self):
        self.token = f"{BOT['id']}:AA{secrets.token_urlsafe(25)[:33]}"
        self.webhook = None
        self.blocked = set()
        self.toasts = []
        self.calls = []
        self._trouble = None
        self._closed = False
        self._changed = threading.Condition()
        self._skew = 0
        self._updates = []
        self._next_update = 500_000_000
        self._poller = None
        self._allowed = []
        self._chats = {}
        self._messages = {}
        self._message_ids = defaultdict(lambda: itertools.count(1))
        self._presses = {}
        self._writes = defaultdict(list)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.telegram = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    @property
    def trouble(self):
        return self._trouble

    @trouble.setter
    def trouble(self, trouble):
        with self._changed:
            self._trouble = trouble
            self._changed.notify_all()

    def say(self, person, text, reply_to=None, chat=None):
        with self._changed:
            if chat is None:
                chat = person.id
                self._chats[chat] = {"id": chat, "type": "private", "first_name": person.name}
            else:
                self._chats[chat] = {"id": chat, "type": "supergroup", "title": "A group"}
            assert not reply_to or reply_to.chat == chat, "that message is in another chat"
            message = self._add(chat, _user(person), {"text": text})
            self._queue("message", self._json(message, reply_to))
            return message

    def press(self, person, message, label=None, data=None):
        with self._changed:
            if data is None:
                buttons = [each for each in _buttons(message.fields) if (label or "") in each["text"]]
                assert buttons, f"no button has {label!r} in its label: {message.buttons}"
                data = buttons[0]["callback_data"]
            query = str(secrets.randbits(62))
            self._presses[query] = self._now()
            body = {"id": query, "from": _user(person), "chat_instance": str(message.chat), "data": data}
            self._queue("callback_query", body | {"message": self._json(message)})

    def messages(self, person):
        """The bot's messages to a person, or to a group given by its id."""
        chat = getattr(person, "id", person)
        with self._changed:
            return [each for each in self._messages.values() if each.chat == chat and each.sender is BOT]

    def unconfirmed(self):
        with self._changed:
            return len(self._waiting())

    def advance(self, seconds):
        with self._changed:
            self._skew += seconds

    def restart_ids(self, at):
        with self._changed:
            assert not self._waiting(), "Telegram restarts its ids only when no update is waiting"
            self._next_update = at

    def _serve(self, path, body):
        bot, _, name = path.removeprefix("/").partition("/")
        methods = {
            "getMe": lambda _: BOT,
            "getUpdates": self._get_updates,
            "sendMessage": self._send_message,
            "editMessageText": self._edit_message_text,
            "answerCallbackQuery": self._answer_callback_query,
        }
        with self._changed:
            self.calls.append(name)
            self._suffer()
            if bot != f"bot{self.token}":
                raise Refusal(401)
            if name not in methods:
                raise Refusal(404)
            try:
                fields = json.loads(body or "{}")
            except ValueError:
                raise Refusal(400, "can't parse JSON") from None
            return methods[name](fields)

    def _suffer(self):
        hung = self._trouble == "hang"
        self._changed.wait_for(lambda: self._closed or self._trouble != "hang")
        # Serving a request whose client gave up long ago would surprise a test, so it is dropped.
        if hung or self._closed:
            raise ConnectionAbortedError
        if self._trouble:
            raise Refusal(self._trouble)

    def _get_updates(self, fields):
        if self.webhook:
            why = "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
            raise Refusal(409, why)
        # Stricter than Telegram, which would silently keep the list that some other program last sent.
        if "allowed_updates" not in fields:
            raise Refusal(400, "the stand-in requires allowed_updates")
        self._allowed = fields["allowed_updates"]
        offset = fields.get("offset") or 0
        if offset < 0:
            self._updates = self._waiting()[offset:]
        # Telegram ignores an offset far beyond its newest id, as one from before a restart of the ids can be.
        elif offset <= self._next_update + 10:
            self._updates = [update for update in self._updates if update.id >= offset]
        self._poller = me = object()
        self._changed.notify_all()
        self._changed.wait_for(
            lambda: self._waiting() or self._poller is not me or self._trouble or self._closed,
            min(fields.get("timeout", 0), 50),
        )
        self._suffer()
        if self._poller is not me:
            why = "terminated by other getUpdates request; make sure that only one bot instance is running"
            raise Refusal(409, why)
        limit = max(1, min(fields.get("limit", 100), 100))
        return [{"update_id": update.id, update.kind: update.body} for update in self._waiting()[:limit]]

    def _send_message(self, fields):
        chat = self._check_write(fields, "message is too long")
        reply = fields.get("reply_parameters") or {}
        reply_to = self._messages.get((chat, reply.get("message_id")))
        if reply and not reply_to and not reply.get("allow_sending_without_reply"):
            raise Refusal(400, "message to be replied not found")
        return self._json(self._add(chat, BOT, fields), reply_to)

    def _edit_message_text(self, fields):
        chat = self._check_write(fields, "MESSAGE_TOO_LONG")
        message = self._messages.get((chat, fields.get("message_id")))
        if not message:
            raise Refusal(400, "message to edit not found")
        if message.sender is not BOT:
            raise Refusal(400, "message can't be edited")
        if (message.text, _buttons(message.fields)) == (fields["text"].strip(), _buttons(fields)):
            raise Refusal(
                400,
                "message is not modified: specified new message content and reply markup are exactly the same "
                "as a current content and reply markup of the message",
            )
        message.fields = fields
        return self._json(message) | {"edit_date": int(self._now())}

    def _answer_callback_query(self, fields):
        text = fields.get("text") or ""
        if _units(text) > 200:
            raise Refusal(400, "MESSAGE_TOO_LONG")
        if self._now() - self._presses.get(fields.get("callback_query_id"), 0) > 15:
            raise Refusal(400, "query is too old and response timeout expired or query ID is invalid")
        self.toasts.append(text)
        return True

    def _check_write(self, fields, too_long):
        try:
            chat = int(fields["chat_id"])
        except (KeyError, TypeError, ValueError):
            raise Refusal(400, "chat not found") from None
        if chat in {getattr(each, "id", each) for each in self.blocked}:
            raise Refusal(403, "bot was blocked by the user")
        if chat not in self._chats:
            raise Refusal(403, "bot can't initiate conversation with a user")
        text = (fields.get("text") or "").strip()
        if not text:
            raise Refusal(400, "message text is empty")
        if _units(text) > 4096:
            raise Refusal(400, too_long)
        for button in _buttons(fields):
            if "url" not in button and not 1 <= len(button.get("callback_data", "").encode()) <= 64:
                raise Refusal(400, "BUTTON_DATA_INVALID")
            # Telegram refuses localhost because the name has no dot.
            if "url" in button and "." not in (urlsplit(button["url"]).hostname or ""):
                raise Refusal(400, f"inline keyboard button URL '{button['url']}' is invalid: Wrong HTTP URL")
        now = time.monotonic()
        recent = [at for at in self._writes[chat] if now - at < 1]
        if len(recent) >= 20:
            raise Refusal(429)
        self._writes[chat] = [*recent, now]
        return chat

    def _now(self):
        return time.time() + self._skew

    def _waiting(self):
        return [update for update in self._updates if update.expires >= self._now()]

    def _queue(self, kind, body):
        if not self._allowed or kind in self._allowed:
            self._updates.append(Update(self._next_update, kind, body, self._now() + LIFETIMES[kind]))
            self._next_update += 1
            self._changed.notify_all()

    def _add(self, chat, sender, fields):
        # Ids repeat between chats, as they do between supergroups, so an id alone names no message.
        message = Message(next(self._message_ids[chat]), chat, sender, int(self._now()), fields)
        self._messages[chat, message.id] = message
        return message

    def _json(self, message, reply_to=None):
        chat = self._chats[message.chat]
        body = {"message_id": message.id, "from": message.sender, "chat": chat, "date": message.date}
        body["text"] = message.text
        if message.buttons:
            body["reply_markup"] = message.fields["reply_markup"]
        if reply_to:
            body["reply_to_message"] = self._json(reply_to)
        return body


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # with the default of 5, a burst of calls stalls for a second


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, body = 200, {"ok": True, "result": self.server.telegram._serve(self.path, request)}
        except Refusal as refusal:
            status, body = refusal.status, refusal.body
        kind, content = ("text/html", BAD_GATEWAY) if status == 502 else ("application/json", json.dumps(body).encode())
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """Every path holds the token, and tests look for it in what was printed."""


def _user(person):
    return {"id": person.id, "is_bot": False, "first_name": person.name}


def _buttons(fields):
    return [button for row in (fields.get("reply_markup") or {}).get("inline_keyboard", []) for button in row]


def _units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
