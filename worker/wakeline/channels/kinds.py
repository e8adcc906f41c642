"""The services that can be connected."""

from wakeline.channels.base import Channel
from wakeline.channels.ntfy import Ntfy
from wakeline.channels.telegram import Telegram

KINDS: dict[str, type[Channel]] = {"telegram": Telegram, "ntfy": Ntfy}
