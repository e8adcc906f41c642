"""Turns the scripts in `store/lua` into commands."""

from hashlib import sha1
from pathlib import Path
from typing import Any, NamedTuple

from wakeline.store.keys import FORMAT, Keys

Command = tuple[Any, ...]

_FOLDER = Path(__file__).parents[1] / "lua"
# What a script needs besides the prelude.
_SHARED = {"commit": ["failures"], "due": ["failures", "parked"], "renew": ["holder"], "finish": ["holder"]}


class _Script(NamedTuple):
    name: str
    runs_when_full: bool


class Scripts:
    def __init__(self, keys: Keys, *, flags: bool) -> None:
        self._keys = keys
        self._flags = flags
        self._digests: dict[_Script, str] = {}

    def command(self, name: str, *arguments: Any, runs_when_full: bool = True) -> Command:
        """Only senders are turned away by a full Redis. Everything else is needed to drain it."""
        script = _Script(name, runs_when_full)
        if script in self._digests:
            return ("EVALSHA", self._digests[script], 1, self._keys.meta, *arguments)
        source = self.source(script)  # the first use also loads it
        self._digests[script] = sha1(source.encode(), usedforsecurity=False).hexdigest()
        return ("EVAL", source, 1, self._keys.meta, *arguments)

    def reloads(self) -> list[Command]:
        """Return the commands that load every script used so far, for a server that has forgotten them."""
        return [("SCRIPT", "LOAD", self.source(script)) for script in list(self._digests)]

    def source(self, script: _Script) -> str:
        lines = []
        if self._flags:
            lines.append("#!lua flags=allow-oom" if script.runs_when_full else "#!lua")
        lines.append(f"local FORMAT = {FORMAT}")
        shared = _SHARED.get(script.name, [])
        lines += [(_FOLDER / f"{name}.lua").read_text() for name in ("prelude", *shared, script.name)]
        return "\n".join(lines)
