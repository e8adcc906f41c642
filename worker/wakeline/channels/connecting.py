"""Connecting a channel. Nothing is stored until the service has taken the token, or a test message."""

import re
from secrets import token_hex, token_urlsafe
from typing import NamedTuple
from urllib.parse import urlsplit

from wakeline.channels import ntfy
from wakeline.channels.base import Message
from wakeline.channels.telegram import Telegram
from wakeline.client.swarm import Swarm
from wakeline.errors import ChannelError, UsageError
from wakeline.store import channels
from wakeline.store.channels import Connection
from wakeline.timestamps import ms

PAIRING_MINUTES = 10

_BOT_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)
_NTFY_TOKEN = re.compile(r"[\w-]*", re.ASCII)
_TEST_MESSAGE = "Wakeline is connected\nYour agents' questions will come here."


class Topic(NamedTuple):
    url: str
    is_private: bool


def connect_telegram(swarm: Swarm, token: str, server: str) -> None:
    _check_unconnected(swarm, "telegram")
    token = token.strip().removeprefix("\ufeff")
    if not _BOT_TOKEN.fullmatch(token):
        raise UsageError("That is not a bot's token. @BotFather gives one, which looks like 123456789:AAE3x…")
    bot = Telegram(Connection("telegram", "", _server(server), "", token))
    with bot.http:
        connection = Connection("telegram", token_hex(16), _server(server), bot.bot_name(), token)
    channels.connect(swarm.store, connection, {})


def pairing_link(swarm: Swarm) -> str:
    """Return a link with which one person can pair. It replaces any earlier one."""
    connection, code = _connection(swarm, "telegram"), token_urlsafe(18)
    assert connection
    channels.offer_pairing(swarm.store, connection, code, ms(PAIRING_MINUTES * 60))
    return f"https://t.me/{connection.address}?start={code}"


def connect_ntfy(swarm: Swarm, token: str, server: str) -> None:
    _check_unconnected(swarm, "ntfy")
    token = token.strip()
    if not _NTFY_TOKEN.fullmatch(token):
        raise UsageError("That is not an ntfy access token, which looks like tk_3gd7d2…")
    server, topic = _server(server), f"wakeline-{token_hex(16)}"
    channel = ntfy.Ntfy(Connection("ntfy", "", server, topic, token))
    with channel.http:
        try:
            channel.show(ntfy.READER, Message("test", _TEST_MESSAGE))
        except ChannelError as error:
            if error.status in (401, 403):
                raise UsageError(f"{error} Give a `--token` that may read and write `wakeline-*`.") from None
            raise
        is_private = bool(token) and channel.keeps_strangers_out()
    channels.connect(
        swarm.store, Connection("ntfy", token_hex(16), server, topic, token, is_private), {ntfy.READER: ""}
    )


def topic(swarm: Swarm) -> Topic:
    connection = _connection(swarm, "ntfy")
    assert connection
    return Topic(f"{connection.server}/{connection.address}", connection.is_private)


def is_connected(swarm: Swarm, kind: str) -> bool:
    return _connection(swarm, kind) is not None


def _connection(swarm: Swarm, kind: str) -> Connection | None:
    return next((each for each in channels.connections(swarm.store) if each.kind == kind), None)


def _check_unconnected(swarm: Swarm, kind: str) -> None:
    if is_connected(swarm, kind):
        raise UsageError(f"{kind} is connected already. To change it, first run `wakeline disconnect {kind}`.")


def _server(text: str) -> str:
    url = text.strip().rstrip("/")
    if "://" not in url:
        url = f"https://{url}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise UsageError("`--server` takes an address such as https://ntfy.example.com, with no user or password.")
    return url
