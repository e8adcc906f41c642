import threading
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from tests.processes import until
from tests.talk import add, assign, block, dead, kinds, mail, move, pings, queues, reasons, send, task
from wakeline.client.agent import Client
from wakeline.engine import backlog, loop
from wakeline.engine.worker import Worker
from wakeline.errors import UnsafeStore
from wakeline.rules import fold
from wakeline.rules.tasks import mail as mail_rules
from wakeline.store import meta
from wakeline.store.redis import health


def worker(swarm, **options):
    return Worker(swarm.store, swarm.settings.policy(), **options)


def test_a_worker_that_was_outrun_changes_nothing(swarm, monkeypatch):
    def fold_then_lose_the_race(*arguments):
        monkeypatch.undo()
        decision = fold.fold(*arguments)
        swarm.run()
        return decision

    add(swarm, mail(), b"?")
    monkeypatch.setattr(loop, "fold", fold_then_lose_the_race)
    worker(swarm).drain()
    assert (queues(swarm), reasons(swarm)) == ({"@builder": ["message"]}, ["malformed"])


@pytest.mark.parametrize("batch_size", [1, 3, 512])
def test_timers_and_messages_merge_alike_in_any_split(swarm, batch_size):
    start = meta.now(swarm.store) - 60_000
    deadline = (swarm.now - timedelta(seconds=30)).isoformat()
    for number in range(5):
        add(swarm, assign(str(number), expiresAt=deadline), at=start + number)
    for number in range(5):
        add(swarm, move("@builder", "completed", task={"id": number}), at=start + 5_000 + number * 10_000)
    worker(swarm, batch_size=batch_size).drain()
    assert [task(swarm, number).state for number in range(5)] == ["completed"] * 3 + ["expired"] * 2


def test_more_timers_than_one_batch_holds_all_fire_once(make_swarm):
    swarm = make_swarm(timing={"unhandled_ping": 10**6})
    send(swarm, *(block(str(number)) for number in range(600)))
    swarm.advance(minutes=15)
    assert kinds(swarm, "@operator").count("reminder") == 600


def test_a_bug_dead_letters_one_message_and_logs_no_body(swarm, monkeypatch):
    def deliver(state, effects, message, *rest):
        real(state, effects, message, *rest)
        if "secret" in message.body:
            raise KeyError(message.body)

    real = mail_rules.deliver
    monkeypatch.setattr(mail_rules, "deliver", deliver)
    add(swarm, mail(body="Before it."), mail(body="The secret word."), mail(body="After it."))
    with capture_logs() as logs:
        worker(swarm).drain()
    assert [ping["body"] for ping in pings(swarm, "@builder")] == ["Before it.", "After it."]
    assert reasons(swarm) == ["internal-error"]
    assert "KeyError" in str(logs) and "secret word" not in str(logs) and "Before it" not in str(logs)


def test_a_damaged_task_stops_only_its_own_messages_and_timers(swarm):
    send(swarm, block(), block("8"))
    swarm.store.redis.hset(swarm.store.keys.table("tasks"), "7", "damaged")
    swarm.advance(minutes=15)
    send(swarm, block(), mail())
    assert (kinds(swarm, "@operator"), reasons(swarm)) == (
        ["blocked", "blocked", "reminder", "refused"],
        ["internal-error"],
    )


@pytest.mark.parametrize(
    "name",
    ["wake:@builder", "intake", "dead", "tasks", "timers", "meta", "counts", "tickets", "heard", "open", "wake-by"],
)
def test_a_key_of_the_wrong_type_is_set_aside_and_mail_goes_on(swarm, name):
    redis, key = swarm.store.redis, swarm.store.keys.prefix + name
    redis.set(key, "someone else's")
    swarm.client("@lead").send_many([assign(), mail(to="@qa", priority="high"), b"?"])
    assert (queues(swarm), len(dead(swarm))) == ({"@builder": ["assigned"], "@qa": ["message"]}, 1)
    (renamed,) = health.keys_set_aside(swarm.store)
    assert renamed.startswith(key) and redis.get(renamed) == b"someone else's"


def test_a_foreign_entry_with_a_higher_id_loses_no_ping(swarm):
    swarm.store.redis.xadd(swarm.store.keys.wake("@builder"), {"ping": "junk"}, id="9999999999999-0")
    send(swarm, mail())
    assert [ping.kind for ping in swarm.client("@builder").inbox().pings] == ["message"]


def test_flushed_scripts_and_deleted_streams_heal(live):
    client, redis = Client("@lead", swarm=live), live.store.redis
    client.send(mail())
    redis.script_flush()
    redis.delete(live.store.keys.intake, live.store.keys.wake("@builder"))
    assert client.send(mail()).outcome == "delivered"
    assert kinds(live, "@builder") == ["message"]


def test_a_newer_format_is_refused_and_left_untouched(swarm):
    redis = swarm.store.redis
    add(swarm, mail())
    redis.hset(swarm.store.keys.meta, "format", 2)
    before = redis.hgetall(swarm.store.keys.meta)
    with pytest.raises(UnsafeStore, match="format 2"):
        worker(swarm).run(threading.Event())
    assert (redis.hgetall(swarm.store.keys.meta), redis.xlen(swarm.store.keys.intake)) == (before, 1)


def test_a_running_worker_fires_a_timer_by_itself(make_live):
    live = make_live(timing={"reminders": [0.2, 10**6]})
    add(live, block())
    until(lambda: kinds(live, "@operator") == ["blocked", "reminder"], 4)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_a_queues_depth_carries_from_batch_to_batch_in_a_backlog(swarm, batch_size):
    pipeline = swarm.store.redis.pipeline(transaction=False)
    for number in range(1, 9_996):
        pipeline.xadd(swarm.store.keys.wake("@builder"), {"ping": "{}"}, id=f"1-{number}")
    pipeline.execute()
    add(swarm, *[mail(priority="low")] * 8)
    worker(swarm, batch_size=batch_size).drain()
    assert reasons(swarm) == ["queue-full"] * 3


def test_a_damaged_distress_record_or_spam_index_stops_no_other_message(swarm):
    redis, keys, letters = swarm.store.redis, swarm.store.keys, swarm.operator_client().dead_letters
    send(swarm, move("@qa", "blocked", task={"id": "vague"}), mail(to="@all"))
    (key,) = letters.select(reason="incomplete-blocker")
    redis.delete(keys.distress)
    redis.xadd(keys.distress, {"distress": "damaged"}, id=key.id)
    redis.zadd(keys.spam, {"damaged": 0})
    (replayed,) = letters.replay([key], {"task.state": "working"})
    swarm.advance(days=8)
    assert (replayed.result.outcome, swarm.client("@builder").send(block()).outcome) == ("delivered", "delivered")


def test_joining_two_long_chains_of_waits_takes_only_a_few_folds(swarm, monkeypatch):
    def counting(*arguments):
        folds.append(arguments)
        return fold.fold(*arguments)

    folds = []
    for chain in "ab":
        send(swarm, *(block(f"{chain}{n}", blocker={"waitingOn": [f"{chain}{n + 1}"]}) for n in range(100)))
    monkeypatch.setattr(loop, "fold", counting)
    notes = [mail(task={"id": f"{chain}{n}"}) for chain in "ab" for n in range(0, 100, 2)]
    send(swarm, *notes, block("a100", blocker={"waitingOn": ["b0"]}))
    assert len(folds) < 10


def test_an_agent_may_start_while_a_backlog_is_still_being_handled(swarm, monkeypatch):
    def is_woken():
        return swarm.store.redis.hexists(swarm.store.keys.tickets, "@operator")

    add(swarm, mail(priority="low"), block(), *[mail(priority="low")] * 30)
    monkeypatch.setattr(backlog, "_BETWEEN_WAKES", 0)
    with swarm.store.link() as link:
        backlog.catch_up(loop.Loop(link, swarm.settings.policy(), 1, quiet=True), stopped=is_woken)
    assert is_woken() and swarm.store.redis.xlen(swarm.store.keys.intake) > 20


@pytest.mark.parametrize("between_wakes", [0, 10**6])
def test_a_backlog_has_the_same_outcome_whether_its_loads_go_before_a_commit_or_after(
    swarm, monkeypatch, between_wakes
):
    monkeypatch.setattr(backlog, "_BETWEEN_WAKES", between_wakes)
    asking, answer = block(messageId="m1"), move("@lead", "working", body="eu-west")
    add(swarm, assign(), asking, answer, asking, move("@builder", "completed"))
    worker(swarm, batch_size=1).drain()
    assert (task(swarm, 7).state, reasons(swarm), kinds(swarm, "@lead")) == ("completed", [], ["closed"])


@pytest.mark.parametrize(("between_wakes", "lines"), [(10**6, 2), (0, 10)])
def test_a_backlog_logs_its_counts_as_often_as_it_considers_wakes(swarm, monkeypatch, between_wakes, lines):
    monkeypatch.setattr(backlog, "_BETWEEN_WAKES", between_wakes)
    add(swarm, *[mail(body="HEARTBEAT_OK", subject="")] * 200)
    with capture_logs() as logs:
        Worker(swarm.store, swarm.settings.policy(), batch_size=20).drain()
    counts = [line["dropped"] for line in logs if line["event"] == "batch handled"]
    assert (sum(counts), len(counts)) == (200, lines)
