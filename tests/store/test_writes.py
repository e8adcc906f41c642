from wakeline.store.redis.writes import Writes

ODD_NAMES = ["", " ", "null", "007", "1e3", 'a"b\\c', "line\nbreak\x00\x7f", "Größe 😀 \u2028", "/\\u0041"]


def test_names_reach_redis_byte_for_byte_however_odd_and_however_many(swarm):
    names = [*ODD_NAMES, *(f"name {number}" for number in range(9_000))]
    prefix, redis, writes = swarm.store.keys.prefix, swarm.store.redis, Writes(swarm.store)
    round_time = 1_800_000_000_000  # as a Lua number, some servers would write it 1.8e+12
    writes.spread("SADD", prefix + "set", names)
    writes.notes(prefix + "notes", dict.fromkeys(names, round_time))
    writes.spread("note_all", prefix + "alike", names, str(round_time))
    writes.scores(prefix + "scores", dict.fromkeys(names, round_time))
    writes.spread("score_all", prefix + "level", names, str(round_time))
    writes.apply()

    expected = {name.encode() for name in names}
    assert redis.smembers(prefix + "set") == expected
    for key in ("notes", "alike"):
        assert redis.hgetall(prefix + key) == dict.fromkeys(expected, b"1800000000000")
    for key in ("scores", "level"):
        assert dict(redis.zrange(prefix + key, 0, -1, withscores=True)) == dict.fromkeys(expected, round_time)
