"""Who exists, and which agent an address means."""

import difflib
from collections.abc import Iterable, Mapping
from functools import lru_cache

from wakeline_contracts.addresses import ME, OPERATOR, WORKER, bare, canonical, is_broadcast

BROADCAST = "*"
_LONGEST_CACHED = 128


class Directory:
    """With no agents listed, every well-formed name exists."""

    def __init__(
        self, operator: str = OPERATOR, agents: Iterable[str] = (), aliases: Mapping[str, str] | None = None
    ) -> None:
        self.operator = operator
        self.agents = frozenset(agents) - {operator}
        self.aliases = {bare(alias): agent for alias, agent in (aliases or {}).items()}
        self._cached = lru_cache(maxsize=65_536)(self._resolve)

    def resolve(self, text: str) -> str | None:
        """Return an agent's address, `ME`, `WORKER` or `BROADCAST`; None if `text` means none of them."""
        return self._cached(text) if len(text) <= _LONGEST_CACHED else self._resolve(text)

    def agent(self, text: str) -> str | None:
        """Return the address of the agent that `text` names, if it names one."""
        address = self.resolve(text)
        return None if address in (ME, WORKER, BROADCAST) else address

    def advice(self, text: str) -> str:
        """Say why `text` names no agent and what to write instead, as the end of a sentence."""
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
        if address in (OPERATOR, self.operator):
            return self.operator
        if address in (ME, WORKER) or not self.agents or address in self.agents:
            return address
        return None
