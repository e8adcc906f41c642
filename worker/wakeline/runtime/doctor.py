"""Finds what is misconfigured, and says how to fix it."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from wakeline import defaults, episode_mark
from wakeline.client.operator.agents import Agents
from wakeline.client.operator.channels import Channels
from wakeline.client.operator.processes import Processes
from wakeline.client.operator.stats import worker_is_alive
from wakeline.client.swarm import Swarm
from wakeline.disks import full_disk, temporary_folder
from wakeline.errors import Unreachable, UnsafeStore
from wakeline.rules.records import Episode
from wakeline.rules.roster import Roster
from wakeline.settings import a2a_token_variable
from wakeline.store import agents, intake, leases, meta, queues, stats
from wakeline.store import tasks as task_store
from wakeline.store.redis import acl, health
from wakeline.text import one_line
from wakeline.timestamps import span
from wakeline.wakes.triggers import trigger_for
from wakeline_contracts.base import Written

_MOST_NAMED = 20
_REHEARSED_AT_ONCE = 4
_OLD_BACKLOG_MS = 60_000


class Finding(Written):
    level: Literal["ok", "warning", "error"]
    text: str
    fix: str = ""


def examine(swarm: Swarm, wake: str | None, timeout: float) -> Iterator[Finding]:
    """Yield findings as they are made. With `wake`, also wake that agent, and wait `timeout` seconds for its episode.

    It stops at an error that would make the later checks fail too.
    """
    yield from _disks(swarm)
    try:
        acl.check_user(swarm.store, swarm.settings.policy().roster)
        health.check_server(swarm.store)
    except Unreachable as error:
        fix = "Start Redis, or correct WAKELINE_REDIS_URL." if swarm.settings.redis_url else ""  # the error says it
        yield Finding(level="error", text=str(error), fix=fix)
        return
    except UnsafeStore as error:
        cause, _, fix = str(error).rpartition("; ")
        yield Finding(level="error", text=f"{cause}.", fix=fix[0].upper() + fix[1:])
        return
    yield from _server(swarm)
    if wrong := health.wrong_types(swarm.store):
        for key in wrong:
            yield Finding(level="error", text=f"{key} has the wrong type.", fix="Rename or delete that key.")
        return
    yield from _keys(swarm)
    yield from _worker(swarm)
    yield from _settings(swarm)
    yield from _triggers(swarm)
    yield from _channels(swarm)
    yield from _shared_folders(swarm)
    yield from _budgets(swarm)
    yield from _orphans(swarm)
    if wake:
        yield _round_trip(swarm, swarm.address(wake), timeout)


def _disks(swarm: Swarm) -> Iterator[Finding]:
    settings = swarm.settings
    folders = [settings.home, temporary_folder(), *(agent.cwd for agent in settings.agents.values())]
    for sentence in filter(None, map(full_disk, dict.fromkeys(folders))):
        yield Finding(level="error", text=sentence, fix="Free some space there.")


def _server(swarm: Swarm) -> Iterator[Finding]:
    facts = health.server_facts(swarm.store)
    if "maxmemory_policy" not in facts:
        fix = "Grant its user `+info`, or make sure that it persists to disk and that it never evicts keys."
        yield Finding(level="warning", text="Redis hides its configuration.", fix=fix)
        return
    name = f"Valkey {facts['valkey_version']}" if "valkey_version" in facts else f"Redis {facts['redis_version']}"
    yield Finding(level="ok", text=f"{name} answers, and never evicts.")
    if facts.get("aof_enabled") != "1":
        text = "Redis has no append-only file, so a restart loses all since its last snapshot."
        yield Finding(level="warning", text=text, fix="Set `appendonly yes` and `appendfsync always`.")
    elif (sync := health.server_setting(swarm.store, "appendfsync")) not in ("always", None):
        text = f"`appendfsync` is {sync}, so a power cut can lose acknowledged messages."
        yield Finding(level="warning", text=text, fix="Set `appendfsync always`.")
    else:
        yield Finding(level="ok", text="Redis keeps an append-only file.")
    limit, used = int(facts.get("maxmemory", 0)), int(facts.get("used_memory", 0))
    if limit and used > 0.9 * limit:
        fix = "Raise `maxmemory`, acknowledge pings or discard dead letters."
        yield Finding(level="error", text=f"Redis uses {used / limit:.0%} of its memory limit.", fix=fix)


def _keys(swarm: Swarm) -> Iterator[Finding]:
    for key in health.keys_set_aside(swarm.store):
        text = f"A key of the wrong type was renamed to {key}."
        yield Finding(level="warning", text=text, fix="Find out what wrote it, then delete it.")


def _worker(swarm: Swarm) -> Iterator[Finding]:
    totals = stats.totals(swarm.store)
    if not worker_is_alive(totals):
        text = f"No worker is running, and intake holds {totals.backlog:,}."
        yield Finding(level="error", text=text, fix="Start `wakeline up` or `wakeline worker`.")
    elif totals.oldest_in_backlog and totals.now - totals.oldest_in_backlog > _OLD_BACKLOG_MS:
        text = f"The worker is {span(totals.now - totals.oldest_in_backlog)} behind."
        yield Finding(level="warning", text=text, fix="Find the flooding sender, or split the swarm.")
    else:
        yield Finding(level="ok", text="A worker is running.")


def _settings(swarm: Swarm) -> Iterator[Finding]:
    waiting = [process for process in Processes(swarm).list() if process.reload_is_waiting]
    for config, host in dict.fromkeys((process.config or defaults.CONFIG_FILE, process.host) for process in waiting):
        text = f"{config} on {host} has changed, and a reload is waiting."
        yield Finding(
            level="warning", text=text, fix="Read the file, since agents may edit it, then `wakeline reload`."
        )
    own = swarm.settings
    if own.project and not waiting and not _same_agents(own.policy().roster, swarm.policy.roster):
        text = f"The worker lists other agents than {own.config} does."
        yield Finding(level="warning", text=text, fix="Start it with this file, or `wakeline reload` if it has been.")


def _same_agents(one: Roster, other: Roster) -> bool:
    return one.operator == other.operator and one.agents == other.agents and one.aliases == other.aliases


def _triggers(swarm: Swarm) -> Iterator[Finding]:
    triggers = swarm.settings.triggers()
    host = None if episode_mark.own_agent() else swarm.settings  # an agent must not have programs started for it
    with ThreadPoolExecutor(_REHEARSED_AT_ONCE) as pool:
        found = pool.map(lambda trigger: trigger.problem(host), map(trigger_for, triggers.values()))
    mask = swarm.settings.mask()
    problems = {agent: mask.text(problem) for agent, problem in zip(triggers, found, strict=True) if problem}
    for agent, problem in problems.items():
        yield _trigger_problem(agent, problem)
    if sound := [agent for agent in triggers if agent not in problems]:
        yield Finding(level="ok", text=f"Triggers are set for {one_line(', '.join(sound))}.")
    if swarm.operator not in triggers and not Channels(swarm).list():
        fix = "Run `wakeline connect ntfy`, or add `notify` under [agents.operator] in wakeline.toml."
        yield Finding(level="warning", text="The operator has no trigger here, so a block notifies nobody.", fix=fix)
    for view in Agents(swarm).troubled(_MOST_NAMED):
        level: Literal["warning", "error"] = "error" if view.error and view.standing != "quiet" else "warning"
        text = f"{view.agent}: {view.why} {one_line(view.error)}".strip()
        fix = f"See `wakeline explain {view.agent}`, then `wakeline resume {view.agent}`."
        if view.standing == "due":
            fix = f"Run a trigger for it, or read its pings with `wakeline inbox {view.agent} --ack --all`."
        yield Finding(level=level, text=text, fix=fix)
    if (more := len(agents.troubled(swarm.store)) - _MOST_NAMED) > 0:
        yield Finding(level="warning", text=f"Further agents in trouble: {more:,}", fix="See `wakeline agents`.")


def _trigger_problem(agent: str, problem: str) -> Finding:
    text, variable = f"{agent}: {problem}", a2a_token_variable(agent)
    if variable not in problem:
        return Finding(level="error", text=text, fix=f"Correct [agents.{agent[1:]}] in wakeline.toml.")
    if os.environ.get(variable):
        return Finding(level="error", text=text, fix=f"Correct {variable}.")
    # The trigger host has an environment of its own.
    text = f"{agent} asks for a token, and this shell has no {variable} to try."
    return Finding(level="warning", text=text, fix="Set it for the trigger host, and here to have it tried.")


def _channels(swarm: Swarm) -> Iterator[Finding]:
    for channel in Channels(swarm).list():
        if channel.problem:
            fix = f"Its messages wait. If its token is refused, run `wakeline connect {channel.kind} --token -`."
            yield Finding(level="error", text=f"The {channel.kind} channel: {channel.problem}", fix=fix)
        elif Agents(swarm).explain(swarm.operator, episodes=1).standing == "paused":
            text = f"The operator is paused, so nothing new goes to {channel.kind}."
            yield Finding(level="warning", text=text, fix=f"Run `wakeline resume {swarm.operator}`.")
        else:
            yield Finding(level="ok", text=f"The operator is reached through {channel.kind}.")


def _shared_folders(swarm: Swarm) -> Iterator[Finding]:
    users = defaultdict(list)
    for name, agent in swarm.settings.agents.items():
        if (agent.command or agent.acp) and agent.cwd and name != swarm.settings.operator:
            users[agent.cwd.resolve()].append(name)
    for folder, names in users.items():
        if len(names) > 1:
            text = f"{one_line(', '.join(names))} share {folder}, and may run at once and undo each other's edits."
            yield Finding(level="warning", text=text, fix="Give each its own `cwd`, such as a `git worktree`.")


def _budgets(swarm: Swarm) -> Iterator[Finding]:
    priced = [name for name, agent in swarm.settings.agents.items() if agent.max_cost_per_day]
    for facts, pacing, _ in agents.states(swarm.store, priced):
        if pacing.spent and not pacing.spent.money:
            text = f"{facts.agent} names no price, so `max_cost_per_day` never holds it."
            yield Finding(level="warning", text=text, fix="Set `max_tokens_per_day`.")


def _orphans(swarm: Swarm) -> Iterator[Finding]:
    store = swarm.store
    roster = swarm.settings.policy().roster if swarm.settings.project else swarm.policy.roster
    depths = queues.depths(store)
    for agent, depth in depths.items():
        if depth < 0:
            text = f"{store.keys.wake(agent)} has the wrong type."
            yield Finding(level="error", text=text, fix="Delete it; otherwise the next ping renames it.")
    for agent in _unlisted(roster, (agent for agent, depth in depths.items() if depth > 0)):
        fix = f"List it in wakeline.toml again, or read and clear them with `wakeline inbox {agent} --ack --all`."
        yield Finding(level="warning", text=f"{agent} no longer exists, but has pings: {depths[agent]:,}", fix=fix)
    for agent in _unlisted(roster, task_store.assignees(store)):
        task_ids = one_line(", ".join(task_store.open_ids(store, agent, 10)))
        text = f"{agent} no longer exists, but holds open tasks: {task_ids}"
        yield Finding(level="warning", text=text, fix="Hand each over with `wakeline assign`, or `wakeline cancel` it.")


def _unlisted(roster: Roster, names: Iterable[str]) -> list[str]:
    return [agent for agent in names if roster.agent(agent) is None][:_MOST_NAMED]


def _round_trip(swarm: Swarm, agent: str, timeout: float) -> Finding:
    began = meta.now(swarm.store)
    deadline = time.monotonic() + timeout
    intake.instruct(swarm.store, "probe", agent)
    while time.monotonic() < deadline:
        (latest,) = leases.episodes(swarm.store, [agent], 1)
        if latest and latest[0].started_at >= began:
            return _judge_episode(agent, latest[0], began)
        time.sleep(0.1)
    view = Agents(swarm).explain(agent)
    fix = "Run `wakeline up` or `wakeline trigger` where its trigger is configured."
    return Finding(level="error", text=f"{agent} finished no episode in {timeout:g} s. {view.why}", fix=fix)


def _judge_episode(agent: str, episode: Episode, began: int) -> Finding:
    if episode.ending == "succeeded":
        return Finding(level="ok", text=f"{agent} was woken, and finished in {span(episode.ended_at - began)}.")
    cause = one_line(f"{episode.error} {episode.output[-200:]}", 400)
    fix = f"Mend its trigger; see `wakeline explain {agent}`."
    return Finding(level="error", text=f"{agent} was woken, but: {cause}", fix=fix)
