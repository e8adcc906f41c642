"""The settings: wakeline.toml, overridden by the environment, overridden by flags.

docs/configuration.md says what each key means, and `defaults` holds the values of those that are left out.
"""

import base64
import binascii
import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from wakeline import defaults, projects
from wakeline.errors import UsageError
from wakeline.masking import Mask
from wakeline.rules.policy import Budget, Policy, Seconds, Timing
from wakeline.rules.roster import Roster
from wakeline.text import cite, one_line
from wakeline_contracts.addresses import ME, OPERATOR, WORKER, bare, canonical, is_broadcast

TRIGGER_KINDS = ("acp", "a2a", "command", "webhook", "notify")
"""The keys that give an agent a trigger. `wakes.triggers.TRIGGERS` has a row for each."""

_NOT_IN_ENVIRONMENT = ("agents", "timing", "config")


# --- Single values


def _address(text: str) -> str:
    address = canonical(text)
    if address is None or address in (ME, WORKER):
        raise ValueError(f"{cite(text)} cannot name an agent; use 1 to 64 letters, digits, '.', '_' or '-'")
    return address


def _web_address(text: str) -> str:
    if not text.lower().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return text


def _webhook_secret(text: str) -> str:
    advice = "it must be whsec_ and at least 16 characters of base64, as from `openssl rand -base64 24`"
    if not re.fullmatch(r"whsec_[A-Za-z0-9+/]{16,}={0,2}", text):
        raise ValueError(advice)
    try:
        base64.b64decode(text.removeprefix("whsec_") + "==")  # the padding may be left out
    except binascii.Error:
        raise ValueError(advice) from None
    return text


def _swarm_name(text: str) -> str:
    if not text or not text.isascii() or not all(char.isalnum() or char == "_" for char in text):
        raise ValueError("a swarm's name is letters, digits and _")
    return text


def _expanded(key: str, path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError(f"`{key}`: {cite(path.parts[0])} names no user; your own folder is `~/`") from None


Address = Annotated[str, AfterValidator(_address)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
WebhookSecret = Annotated[str, AfterValidator(_webhook_secret)]
SwarmName = Annotated[str, AfterValidator(_swarm_name)]


def a2a_token_variable(agent: str) -> str:
    """Return the name of the variable that holds an A2A agent's bearer token."""
    name = re.sub(r"\W", "_", agent.removeprefix("@")).upper()
    return f"WAKELINE_{name}_A2A_TOKEN"


# --- The file's sections


class _Section(BaseModel):
    # URLs and variables hold secrets, so no error shows a value, and those fields stay out of `repr`.
    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)


class AgentSettings(_Section):
    """One `[agents.NAME]` section, as written. Each kind of trigger takes its own keys from it."""

    aliases: list[str] = []
    acp: list[str] | None = Field(None, repr=False, min_length=1)
    mode: str | None = None
    a2a: WebAddress | None = Field(None, repr=False)
    command: list[str] | None = Field(None, repr=False, min_length=1)
    webhook: WebAddress | None = Field(None, repr=False)
    webhook_secret: WebhookSecret | None = Field(None, repr=False)
    notify: list[str] | None = Field(None, repr=False, min_length=1)
    cwd: Path | None = None
    env: dict[str, str] = Field({}, repr=False)
    timeout: Seconds | None = None  # its default depends on the kind of trigger
    max_episodes_per_day: int = Field(defaults.EPISODES_PER_DAY, ge=1)
    max_tokens_per_day: int | None = Field(None, ge=1)
    max_cost_per_day: float | None = Field(None, gt=0, allow_inf_nan=False)

    @property
    def trigger_kind(self) -> str | None:
        """Which of `TRIGGER_KINDS` is set. None for an agent that reads its own inbox."""
        return next(iter(self._kinds_given()), None)

    def _kinds_given(self) -> list[str]:
        return [kind for kind in TRIGGER_KINDS if getattr(self, kind)]

    @model_validator(mode="after")
    def _check_one_trigger(self) -> Self:
        if len(self._kinds_given()) > 1:
            *others, last = (f"`{kind}`" for kind in TRIGGER_KINDS)
            raise ValueError(f"give only one of {', '.join(others)} and {last}")
        for key in ("mode", "max_tokens_per_day", "max_cost_per_day"):
            if getattr(self, key) is not None and self.trigger_kind not in ("acp", None):
                raise ValueError(f"`{key}` works only with `acp`")
        return self


class Settings(_Section):
    """Every setting. Once it is built, `agents` is keyed by address and paths no longer depend on the file's place."""

    config: Path | None = None  # the file that was read
    redis_url: str | None = Field(None, repr=False)
    swarm: SwarmName = defaults.SWARM
    agent: str | None = None
    home: Path = Field(default_factory=projects.default_home)
    operator: Address = OPERATOR
    concurrency: int = Field(defaults.CONCURRENCY, ge=1)
    heartbeat_url: WebAddress | None = Field(None, repr=False)
    console_url: WebAddress | None = None
    http_host: str = defaults.HTTP_HOST
    http_port: int = Field(defaults.HTTP_PORT, ge=0, le=65_535)
    http_rate: float = Field(defaults.HTTP_RATE, gt=0)
    agents: dict[str, AgentSettings] = {}
    timing: Timing = Field(default_factory=Timing)

    @property
    def project(self) -> projects.Project | None:
        return projects.project_of(self.config)

    def policy(self) -> Policy:
        """Return the part of the settings that the rules depend on."""
        aliases = {alias: address for address, agent in self.agents.items() for alias in agent.aliases}
        daily_limits = {address: agent.max_episodes_per_day for address, agent in self.agents.items()}
        operators_trigger = self.agents.get(self.operator, AgentSettings()).trigger_kind
        budgets = {
            address: Budget(agent.max_tokens_per_day, agent.max_cost_per_day)
            for address, agent in self.agents.items()
            if agent.max_tokens_per_day or agent.max_cost_per_day
        }
        return Policy(
            Roster(self.operator, self.agents, aliases), self.timing, daily_limits, operators_trigger, budgets
        )

    def triggers(self) -> dict[str, AgentSettings]:
        """Return the agents that have a trigger, by address."""
        return {address: agent for address, agent in self.agents.items() if agent.trigger_kind}

    def secrets(self) -> list[str]:
        """Return Wakeline's own secrets, apart from the Redis URL."""
        found = [self.heartbeat_url]
        for agent in self.agents.values():
            found += [agent.webhook, agent.webhook_secret, *(agent.notify or ())]
        return list(filter(None, found))

    def mask(self) -> Mask:
        """Return what hides every secret that an agent on this host could have come by through Wakeline."""
        variables = [*os.environ.items(), ("redis_url", self.redis_url or "")]
        for agent in self.agents.values():
            variables += agent.env.items()
        return Mask(variables, self.secrets())

    # Pydantic runs these in the order in which they stand.

    @model_validator(mode="after")
    def _key_agents_by_address(self) -> Self:
        by_address: dict[str, AgentSettings] = {}
        for name, agent in self.agents.items():
            try:
                address = _address(name)
            except ValueError as error:
                raise ValueError(f"`agents.{one_line(name)}`: {error}") from None
            if address == OPERATOR:  # [agents.operator] is for whoever has that role
                address = self.operator
            if address == self.operator and agent.acp:
                raise ValueError(f"`agents.{name}`: the operator cannot have `acp`, since it settles the approvals")
            if address == self.operator and agent.a2a:
                raise ValueError(
                    f"`agents.{name}`: the operator cannot have `a2a`, since it hears of that one's faults"
                )
            if address in by_address:
                raise ValueError(f"`agents.{name}` lists {address} a second time")
            by_address[address] = agent
        self.agents = by_address
        return self

    @model_validator(mode="after")
    def _resolve_paths(self) -> Self:
        folder = self.config.parent if self.config else Path.cwd()
        self.home = folder / _expanded("home", self.home)
        for address, agent in self.agents.items():
            agent.cwd = folder / _expanded(f"agents.{address.removeprefix('@')}.cwd", agent.cwd or Path())
        return self

    @model_validator(mode="after")
    def _check_aliases(self) -> Self:
        taken = {bare(name) for name in (*self.agents, self.operator, OPERATOR, ME, WORKER, "")}
        for address, agent in self.agents.items():
            for alias in agent.aliases:
                is_own_name = bare(alias) == bare(address)
                is_taken = bare(alias) in taken and not is_own_name
                if is_taken or is_broadcast(alias):
                    key = f"agents.{address.removeprefix('@')}.aliases"
                    raise ValueError(f"`{key}`: {cite(alias)} is reserved or already in use")
                taken.add(bare(alias))
        return self

    @model_validator(mode="after")
    def _keep_tokens_apart(self) -> Self:
        owners: dict[str, str] = {}
        for address in (address for address, agent in self.agents.items() if agent.a2a):
            variable = a2a_token_variable(address)
            if owners.setdefault(variable, address) != address:
                raise ValueError(f"{owners[variable]} and {address} would share the token in {variable}; rename one")
        return self


# --- Loading


class _Override(NamedTuple):
    value: Any
    origin: str  # where the user gave it, for an error to point at


def load(config: Path | str | None = None, **flags: Any) -> Settings:
    """Read the settings.

    `config` is the file. Without it, WAKELINE_CONFIG names the file, or else it is the nearest wakeline.toml in
    this folder or above.
    `flags` are top-level settings; one that is None counts as not given.

    Raises `UsageError`, which names the first mistake and where it was made.
    """
    named_file = config or os.environ.get("WAKELINE_CONFIG")
    path = _absolute(named_file) if named_file else projects.nearest_file(Path.cwd())
    values: dict[str, Any] = {}
    if path:
        values = _read_file(path)
        values["config"] = path

    overrides = _overrides(flags)
    for name, override in overrides.items():
        values[name] = override.value
    if "home" in overrides:  # given outside the file, so it is relative to the current folder
        values["home"] = _absolute(values["home"])
    if (project := projects.project_of(path)) and not values.keys() & {"home", "redis_url"}:
        values["home"] = projects.home_for(project)

    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        location = error["loc"]
        origin = str(path)
        if location and location[0] in overrides:
            origin = overrides[str(location[0])].origin
        raise UsageError(f"{origin}: {_explain(location, error['type'], error['msg'])}") from None


def _absolute(path: Path | str) -> Path:
    try:
        return _expanded(str(path), Path(path)).absolute()
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def _overrides(flags: dict[str, Any]) -> dict[str, _Override]:
    overrides = {}
    for name in Settings.model_fields:
        variable = f"WAKELINE_{name.upper()}"
        text = os.environ.get(variable, "").strip()
        if flags.get(name) is not None:
            overrides[name] = _Override(flags[name], "The command line")
        elif text and name not in _NOT_IN_ENVIRONMENT:
            overrides[name] = _Override(text, variable)
    return overrides


def _explain(location: tuple[int | str, ...], error_type: str, message: str) -> str:
    """Put one of pydantic's errors in the words of someone who is editing the file."""
    key = one_line(".".join(str(part) for part in location))
    if error_type == "extra_forbidden":
        return _explain_unknown_key(key, str(location[-1]))
    if error_type == "list_type":
        return f'`{key}` must be a list, as in {location[-1]} = ["first", "second"].'
    message = message.removeprefix("Value error, ")
    if key:
        return f"`{key}`: {message}."
    return f"{message}."  # a check of the whole file, whose message names the key


def _explain_unknown_key(key: str, name: str) -> str:
    known = [*Settings.model_fields, *AgentSettings.model_fields, *Timing.model_fields]
    if name in known:
        return f"`{key}` is in the wrong section; top-level keys stand above the first [section]."
    if similar := difflib.get_close_matches(name.lower(), known, n=1):
        return f"`{key}` is not a setting; did you mean `{similar[0]}`?"
    return f"`{key}` is not a setting."
