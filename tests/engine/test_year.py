"""`make bench ONLY=year` runs the whole year."""

from tests.engine.year import BusySwarm


def test_once_retention_has_passed_nothing_grows_and_an_idle_swarm_commits_nothing(own_server, home):
    own_server.redis.config_set("appendfsync", "no")
    busy, censuses = BusySwarm(own_server, home, agents_a_day=1), []
    for days in (55, 20):
        for _ in range(days):
            busy.live_a_day()
        censuses.append(busy.census())
    assert censuses[0]["tasks"] > 80 and censuses[0]["log"] and censuses[0]["channel-cards"]
    assert censuses[1] - censuses[0] == {}
    assert [path for path in home.rglob("*") if path.is_file()] == []

    for _ in range(65):
        busy.rest_a_day()
    assert not {"tasks", "history", "told", "unmended", "last-used"} & set(busy.census())
    version = own_server.redis.hget(busy.swarm.store.keys.meta, "version")
    for _ in range(40):
        busy.rest_a_day()
    assert own_server.redis.hget(busy.swarm.store.keys.meta, "version") == version
