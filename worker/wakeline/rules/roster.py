"""Who exists, and which agent an address means."""

import difflib
from collections.abc import Iterable, Mapping

from wakeline_contracts.addresses import ME, OPERATOR, WORKER, bare, canonical, is_broadcast

BROADCAST = "*"
_NOT_AGENTS = frozenset({ME, WORKER, BROADCAST})
_LONGEST_CACHED = 128
_MOST_CACHED = 100_000


class Roster:
    """With no agents listed, every well-formed name exists."""

    def __init__(
        self, operator: str = OPERATOR, agents: Iterable[str] = (), aliases: Mapping[str, str] | None = None
    ) -> None:
        self.operator = operator
        self.agents = frozenset(agents) - {operator}
        self.aliases = {bare(alias): agent for alias, agent in (aliases or {}).items()}
        self.saved: Roster | None = None  # the one in wakeline.toml, if that may be newer; only `advice` reads it
        self._known: dict[str, str] = {}  # spellings already resolved

    def resolve(self, text: str) -> str | None:
        """Return an agent's address, `ME`, `WORKER` or `BROADCAST`; None if `text` means none of them."""
        return self._known.get(text) or self._resolve(text)

    def agent(self, text: str) -> str | None:
        """Return the address of the agent that `text` names, if it names one."""
        address = self._known.get(text) or self._resolve(text)
        return None if address in _NOT_AGENTS else address

    def advice(self, text: str) -> str:
        """Say why `text` names no agent and what to write instead, as the end of a sentence."""
        if self.saved and self.saved.agents and self.saved.agent(text):
            return "is in wakeline.toml, but a reload is waiting; run `wakeline reload`."
        if self.agents:
            known = [self.operator, *sorted(self.agents), *self.aliases]
            if close := difflib.get_close_matches(f"@{bare(text[:_LONGEST_CACHED])}", known, n=1):
                return f"is not a listed agent; did you mean {close[0]}?"
        if self.resolve(text):
            return "is a reserved name; name one agent."
        if canonical(text):
            return f"is not a listed agent; use a name from wakeline.toml, or {OPERATOR}."
        return "is not an address; write one @name of 1 to 64 letters, digits, '.', '_' or '-'."

    def _resolve(self, text: str) -> str | None:
        if is_broadcast(text):
            return BROADCAST
        address = self.aliases.get(bare(text)) or canonical(text)
        if address == OPERATOR:
            address = self.operator
        if not (address and self._exists(address)):
            return None
        if len(self._known) >= _MOST_CACHED:
            self._known.clear()
        if len(text) <= _LONGEST_CACHED:
            self._known[text] = address
        return address

    def _exists(self, address: str) -> bool:
        return not self.agents or address in self.agents or address in (ME, WORKER, self.operator)
