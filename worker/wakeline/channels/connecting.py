"""Connecting a channel. Nothing is stored until the service has taken the token, or a test message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from secrets import token_hex, token_urlsafe
from typing import NamedTuple

from msgspec.structs import replace

from wakeline import defaults
from wakeline.channels import ntfy
from wakeline.channels.base import Message
from wakeline.channels.telegram import Telegram
from wakeline.client.swarm import Swarm
from wakeline.errors import ChannelError, UsageError
from wakeline.store import cards, channels
from wakeline.store.channels import Connection
from wakeline.timestamps import ms

PAIRING_MINUTES = 10

_BOT_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)
_SERVER = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/[\w./-]*)?", re.ASCII | re.IGNORECASE)
_NTFY_TOKEN = re.compile(r"[\w-]*", re.ASCII)
_TEST_MESSAGE = "Wakeline is connected\nYour agents' questions will come here."


class Topic(NamedTuple):
    url: str
    is_private: bool


def connect_telegram(swarm: Swarm, token: str, server: str | None) -> None:
    """If that bot is connected already, only its token changes."""
    token, earlier = token.strip().removeprefix("\ufeff"), channels.find(swarm.store, "telegram")
    if not _BOT_TOKEN.fullmatch(token):
        raise UsageError("That is not a bot's token. @BotFather gives one, which looks like 123456789:AAE3x…")
    server = _server(server, earlier, defaults.TELEGRAM_SERVER)
    bot = Telegram(Connection("telegram", "", server, "", token))
    with bot.http, _naming_a_wrong_token("Check the token with @BotFather."):
        name = bot.bot_name()
    if earlier and earlier.address != name:
        raise UsageError(f"@{earlier.address} is connected. For another bot, first run `wakeline disconnect telegram`.")
    channels.connect(
        swarm.store, Connection("telegram", earlier.id if earlier else token_hex(16), server, name, token), {}
    )


def pairing_link(swarm: Swarm) -> str:
    """Return a link with which one person can pair. It replaces any earlier one."""
    connection, code = channels.find(swarm.store, "telegram"), token_urlsafe(18)
    assert connection
    channels.offer_pairing(swarm.store, connection, code, ms(PAIRING_MINUTES * 60))
    return f"https://t.me/{connection.address}?start={code}"


def connect_ntfy(swarm: Swarm, token: str | None, server: str | None) -> None:
    """If ntfy is connected already, it keeps its topic, and its token unless another is given."""
    earlier = channels.find(swarm.store, "ntfy")
    token = token.strip() if token else earlier.token if earlier else ""
    if not _NTFY_TOKEN.fullmatch(token):
        raise UsageError("That is not an ntfy access token, which looks like tk_3gd7d2…")
    server = _server(server, earlier, defaults.NTFY_SERVER)
    fresh = Connection("ntfy", token_hex(16), server, f"wakeline-{token_hex(16)}")
    channel = ntfy.Ntfy(replace(earlier or fresh, token=token))
    with channel.http, _naming_a_wrong_token("Give a `--token` that may read and write `wakeline-*`."):
        channel.show(ntfy.READER, Message("test", _TEST_MESSAGE))
        connection = replace(channel.connection, is_private=bool(token) and channel.keeps_strangers_out())
    if earlier and connection != earlier:  # their buttons hold the old token, so the host is to write them anew
        cards.save(
            swarm.store, earlier, [], [card for card in cards.every(swarm.store, earlier) if card.needs_an_answer]
        )
    channels.connect(swarm.store, connection, {ntfy.READER: ""})


def topic(swarm: Swarm) -> Topic:
    connection = channels.find(swarm.store, "ntfy")
    assert connection
    return Topic(f"{connection.server}/{connection.address}", connection.is_private)


def is_connected(swarm: Swarm, kind: str) -> bool:
    return channels.find(swarm.store, kind) is not None


@contextmanager
def _naming_a_wrong_token(fix: str) -> Iterator[None]:
    try:
        yield
    except ChannelError as error:
        raise UsageError(f"{error} {fix if error.status in (401, 403) else 'Check `--server`.'}") from None


def _server(given: str | None, earlier: Connection | None, default: str) -> str:
    if not given:
        return earlier.server if earlier else default
    url = given.strip().rstrip("/")
    if not _SERVER.fullmatch(url):
        raise UsageError("`--server` takes an address such as https://ntfy.example.com, with no user or password.")
    if earlier and earlier.server != url:
        raise UsageError(f"{earlier.server} is connected. For another, first run `wakeline disconnect {earlier.kind}`.")
    return url
