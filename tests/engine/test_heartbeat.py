import httpx
import pytest

from tests.episodes import episode
from tests.talk import block, send
from wakeline.engine.heartbeat import call_if_well

PHONE = {"operator": {"notify": ["json://127.0.0.1:9"]}}


@pytest.fixture
def beats(monkeypatch):
    def beat(swarm):
        called = []

        def get(url, **_):
            called.append(url)
            return httpx.Response(200, request=httpx.Request("GET", url))

        monkeypatch.setattr(httpx, "get", get)
        call_if_well(swarm.store, swarm.settings.policy(), "http://127.0.0.1:9/ping")
        return bool(called)

    return beat


@pytest.mark.parametrize("ending", ["failed", "later"])
def test_it_stops_when_the_operators_trigger_keeps_failing_and_returns_with_it(make_swarm, beats, ending):
    swarm = make_swarm(agents=PHONE)
    send(swarm, block())
    heard = []
    for each in (ending, ending, ending, "succeeded"):
        assert episode(swarm, each, "@operator")
        heard.append(beats(swarm))
        swarm.advance(minutes=2)
    assert heard == [True, True, False, True]


@pytest.mark.parametrize(("agents", "is_well"), [(PHONE, False), ({}, True)])
def test_it_stops_when_nothing_runs_the_trigger_that_the_operator_has(make_swarm, beats, agents, is_well):
    swarm = make_swarm(agents=agents)
    send(swarm, block())
    assert beats(swarm)
    swarm.advance(minutes=16)
    assert beats(swarm) == is_well
