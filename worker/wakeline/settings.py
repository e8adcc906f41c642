"""wakeline.toml, overridden by the environment, overridden by flags."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from platformdirs import user_state_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from wakeline.errors import UsageError
from wakeline.rules.policy import EPISODES_PER_DAY, Policy, Seconds, Timing
from wakeline.rules.roster import Roster
from wakeline.text import cite, one_line
from wakeline_contracts.addresses import ME, OPERATOR, WORKER, bare, canonical, is_broadcast

CONFIG_FILE = "wakeline.toml"
_NOT_IN_ENVIRONMENT = ("agents", "timing", "config")


def _address(text: str) -> str:
    address = canonical(text)
    if address is None or address in (ME, WORKER):
        raise ValueError(f"{cite(text)} cannot name an agent; use 1 to 64 letters, digits, '.', '_' or '-'")
    return address


def _web_address(text: str) -> str:
    if not text.lower().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return text


def _swarm_name(text: str) -> str:
    if not (text.isascii() and text.replace("_", "a").isalnum()):
        raise ValueError("a swarm's name is letters, digits and _")
    return text


WebAddress = Annotated[str, AfterValidator(_web_address)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)


class AgentSettings(_Section):
    aliases: list[str] = []
    command: list[str] | None = Field(None, min_length=1)
    webhook: WebAddress | None = Field(None, repr=False)
    webhook_secret: str | None = Field(None, repr=False, pattern=r"^whsec_[A-Za-z0-9+/]{16,}={0,2}$")
    notify: list[str] | None = Field(None, repr=False, min_length=1)
    cwd: Path | None = None
    env: dict[str, str] = Field({}, repr=False)
    timeout: Seconds | None = None
    max_episodes_per_day: int = Field(EPISODES_PER_DAY, ge=1)

    @property
    def has_trigger(self) -> bool:
        return bool(self.command or self.webhook or self.notify)

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if sum(map(bool, (self.command, self.webhook, self.notify))) > 1:
            raise ValueError("give only one of `command`, `webhook` and `notify`")
        return self


class Settings(_Section):
    config: Path | None = None  # the file that was read
    redis_url: str | None = Field(None, repr=False)
    swarm: Annotated[str, AfterValidator(_swarm_name)] = "default"
    agent: str | None = None
    home: Path = Field(default_factory=lambda: user_state_path("wakeline"))
    operator: Annotated[str, AfterValidator(_address)] = OPERATOR
    concurrency: int = Field(8, ge=1)
    heartbeat_url: WebAddress | None = Field(None, repr=False)
    console_url: WebAddress | None = None
    http_host: str = "127.0.0.1"
    http_port: int = Field(8425, ge=0, le=65_535)
    http_rate: float = Field(100, gt=0)
    agents: dict[str, AgentSettings] = {}
    timing: Timing = Field(default_factory=Timing)

    @model_validator(mode="after")
    def _settle_names_and_paths(self) -> Self:
        folder = self.config.parent if self.config else Path.cwd()
        agents: dict[str, AgentSettings] = {}
        for name, agent in self.agents.items():
            try:
                address = self.operator if _address(name) == OPERATOR else _address(name)
            except ValueError as error:
                raise ValueError(f"`agents.{one_line(name)}`: {error}") from None
            if address in agents:
                raise ValueError(f"`agents.{name}` lists {address} a second time")
            agent.cwd = folder / (agent.cwd or Path()).expanduser()
            agents[address] = agent
        self.agents, self.home = agents, folder / self.home.expanduser()
        taken = {bare(name) for name in (*agents, self.operator, OPERATOR, ME, WORKER, "")}
        for address, agent in agents.items():
            for alias in agent.aliases:
                if (bare(alias) in taken and bare(alias) != bare(address)) or is_broadcast(alias):
                    raise ValueError(f"`agents.{address[1:]}.aliases`: {cite(alias)} is reserved or already in use")
                taken.add(bare(alias))
        return self

    def policy(self) -> Policy:
        aliases = {alias: address for address, agent in self.agents.items() for alias in agent.aliases}
        limits = {address: agent.max_episodes_per_day for address, agent in self.agents.items()}
        return Policy(Roster(self.operator, self.agents, aliases), self.timing, limits)

    def triggers(self) -> dict[str, AgentSettings]:
        return {address: agent for address, agent in self.agents.items() if agent.has_trigger}


def load(config: Path | str | None = None, **flags: Any) -> Settings:
    """Read the settings. Flags that are None are not given."""
    named = config or os.environ.get("WAKELINE_CONFIG")
    path = Path(named or CONFIG_FILE).expanduser().absolute()
    values = _read(path) | {"config": path} if named or path.exists() else {}
    origins: dict[str, str] = {}
    for name in Settings.model_fields:
        variable = f"WAKELINE_{name.upper()}"
        if flags.get(name) is not None:
            values[name], origins[name] = flags[name], "The command line"
        elif name not in _NOT_IN_ENVIRONMENT and (text := os.environ.get(variable, "").strip()):
            values[name], origins[name] = text, variable
    if "home" in origins:
        values["home"] = Path(values["home"]).expanduser().absolute()
    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        origin = origins.get(str(error["loc"][0]), path) if error["loc"] else path
        raise UsageError(f"{origin}: {_explained(error['loc'], error['type'], error['msg'])}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def _explained(location: tuple[int | str, ...], kind: str, message: str) -> str:
    key = one_line(".".join(map(str, location)))
    if kind == "extra_forbidden":
        known = [*Settings.model_fields, *AgentSettings.model_fields, *Timing.model_fields]
        close = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
        if close and close[0] == location[-1]:
            return f"`{key}` is in the wrong section; top-level keys stand above the first [section]."
        return f"`{key}` is not a setting" + (f"; did you mean `{close[0]}`?" if close else ".")
    if kind == "list_type":
        return f'`{key}` must be a list, as in {location[-1]} = ["first", "second"].'
    message = message.removeprefix("Value error, ")
    return f"`{key}`: {message}." if key else f"{message}."
