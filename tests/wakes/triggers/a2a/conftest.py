import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts import QUICK
from tests.processes import until
from tests.talk import dead, pings
from wakeline import Client, Operator
from wakeline.wakes.host import Host


class Team:
    """@lead, the operator, and @researcher, which is an A2A agent."""

    def __init__(self, site, agent, pool):
        self.site, self.live, self.agent, self._pool = site, site.live, agent, pool
        self.lead, self.operator = Client("@lead", swarm=site.live), Operator(swarm=site.live)
        self._hosts = []

    def start_host(self):
        stop = threading.Event()
        self._hosts.append((stop, self._pool.submit(Host(self.live, self.live.settings.triggers()).run, stop)))

    def stop_hosts(self):
        for stop, _ in self._hosts:
            stop.set()
        while self._hosts:
            self._hosts.pop()[1].result()

    def assign(self, brief, task_id="7"):
        self.lead.assign(task_id, "@researcher", brief)

    def reaches(self, state, task_id="7"):
        until(lambda: self.lead.task(task_id).state == state)
        return self.lead.task(task_id)

    def ping(self, agent, kind):
        """Wait for an agent's first ping of a kind."""
        return until(lambda: next((ping for ping in pings(self.live, agent) if ping["kind"] == kind), None))

    def alerts(self):
        return [
            f"{ping['subject']}\n{ping['body']}" for ping in pings(self.live, "@operator") if ping["kind"] == "stalled"
        ]


@pytest.fixture
def make_team(make_site, make_agent):
    teams = []
    with ThreadPoolExecutor() as pool:

        def make(timing=None, more_agents=None, settings=None, **keys):
            agent = make_agent(**keys)
            agents = {"lead": {}, "builder": {}, "researcher": {"a2a": agent.url} | (settings or {})}
            timing = QUICK | {"retries": [600]} | (timing or {})
            teams.append(Team(make_site(agents=agents | (more_agents or {}), timing=timing), agent, pool))
            teams[-1].start_host()
            return teams[-1]

        yield make
        for team in teams:
            team.stop_hosts()
    for team in teams:
        assert dead(team.live) == []


@pytest.fixture
def team(make_team):
    return make_team()
