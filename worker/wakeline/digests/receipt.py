"""Whom a receipt woke, in the words that the shell, the console and MCP share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeline_contracts.receipt import Receipt


def really_woken(receipt: "Receipt") -> str:
    """Name those who will start. `woken` also lists the held, who have a waking ping and sleep on."""
    return ", ".join(agent for agent in receipt.woken if agent not in receipt.held) or "nobody"


def wake_sentences(receipt: "Receipt") -> str:
    """The warning names each held agent, what holds it and how to lift that."""
    return f"Woke {really_woken(receipt)}. {receipt.warning or ''}".rstrip()
