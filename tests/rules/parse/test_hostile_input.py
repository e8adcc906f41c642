"""Whatever arrives gets a clear outcome, and the next message goes through."""

import gc
import json
import resource
import subprocess
import weakref
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.processes import WAKELINE, environment
from tests.talk import BLOCKER, block, kinds, mail, send
from wakeline.rules.inputs import Entry
from wakeline.rules.parse import recipients
from wakeline.rules.parse.envelope import parse
from wakeline.rules.parse.labels import labelled_values
from wakeline.rules.parse.message import Invalid
from wakeline.rules.roster import Roster
from wakeline_contracts.addresses import canonical
from wakeline_contracts.states import STATES

KEYS = [
    "from",
    "to",
    "subject",
    "body",
    "messageId",
    "priority",
    "wakeSuppressed",
    "task",
    "inReplyTo",
    "type",
    "summary",
    "failureReason",
]
TASK_KEYS = [
    "id",
    "taskId",
    "state",
    "status",
    "message",
    "parts",
    "text",
    "timestamp",
    "assignee",
    "expiresAt",
    "expectedState",
    "blocker",
    "waitingOn",
]
WORDS = st.sampled_from([*STATES, "@a", "@me", "*", "idle", "heartbeat", "", " ", "#", "0001-01-01T00:00+23:59", "{}"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(TASK_KEYS + list(BLOCKER)), inner, max_size=4)
    ),
    max_leaves=10,
)


def outcome_of(*fields):
    parsed = parse(Entry("1-1", 1, list(fields)), Roster())
    if isinstance(parsed, Invalid):
        assert parsed.bug is None
        assert len(parsed.refusal.detail) < 1_000 and parsed.refusal.detail.isprintable()
    return parsed


@settings(max_examples=400)
@given(
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3),
    st.dictionaries(st.sampled_from(TASK_KEYS), VALUES, max_size=3),
)
def test_any_json_has_an_outcome_and_no_refused_block_is_silent(keys, task_keys):
    outcome_of(b"envelope", json.dumps(mail() | keys).encode())
    envelope = block() | keys | {"task": block()["task"] | task_keys | {"state": "blocked"}}
    assert outcome_of(b"envelope", json.dumps(envelope).encode()).message.distress


@settings(max_examples=300)
@given(st.integers(0, 200), st.integers(0, 5), st.binary(max_size=6))
def test_any_damage_to_the_bytes_has_an_outcome(at, cut, patch):
    raw = json.dumps(block(to="@lead")).encode()
    damaged = raw[:at] + patch + raw[at + cut :]
    assert outcome_of(b"envelope", damaged).submission.raw == damaged
    outcome_of(b"from", b"@a", b"task", damaged, patch, patch, b"wakeline:control", b'{"sender":' + patch)


@given(st.text(max_size=70))
def test_an_address_once_settled_stays_settled(text):
    address = canonical(text)
    assert address is None or (canonical(address) == address and address.isprintable() and " " not in address)


@given(
    st.lists(
        st.sampled_from(["- ", "**", ":", "\n", "\r\n", " ", "Task ID", "blocker summary", "x", "\u017f", "\u212a"])
    )
)
def test_labelled_values_come_from_the_body_and_are_never_blank(pieces):
    body = "".join(pieces)
    assert all(value.strip() and value in body.replace("\r\n", "\n") for value in labelled_values(body).values())


def with_value(literal):
    return json.dumps(mail(value="@@")).replace('"@@"', literal).encode()


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (with_value('"\\ud83d"'), "malformed"),
        (with_value("NaN"), "malformed"),
        (with_value("1e999"), "malformed"),
        (with_value("9" * 5_000), "malformed"),
        (with_value("9" * 40), None),
        (with_value('1, "to": "@all"'), "broadcast"),
        (with_value("[" * 400_000 + "]" * 400_000), "too-large"),
        (b"[" * 900_000, "too-large"),
        (b'{"from": "@a\xff"}', "malformed"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_json_at_the_edge_of_the_format_has_a_clear_outcome(raw, reason):
    parsed = outcome_of(b"envelope", raw)
    assert (parsed.refusal.reason if isinstance(parsed, Invalid) else None) == reason


def test_a_capped_worker_gets_through_slow_patterns_a_huge_entry_and_a_long_chain(own_server):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * 2**20, 200 * 2**20))
        resource.setrlimit(resource.RLIMIT_CPU, (40, 40))

    slow = [
        piece * (900_000 // len(json.dumps(piece)))
        for piece in (" ", "\n", "- ", "*", "[", "[idle", "state ", "Task ID", "a")
    ]
    envelopes = [
        *(
            json.dumps({"from": "@a", "to": "@b", key: text + ":"} | more)
            for text, key, more in product(slow, ("subject", "body", "to"), ({}, {"task": {"state": "blocked"}}))
        ),
        *slow,
        json.dumps(block(body="x" * 100 * 2**20)),
        *(json.dumps(block(f"c{n}", blocker={"waitingOn": [f"c{(n - 1) % 10_000}"]})) for n in range(10_000)),
        json.dumps(mail(to="@last")),
    ]
    redis, prefix = own_server.redis, "wakeline:{default}:"
    redis.config_set("appendfsync", "no")
    for envelope in envelopes:
        redis.xadd(prefix + "intake", {"envelope": envelope})
    done = subprocess.run(
        [WAKELINE, "worker", "--burst"], env=environment(own_server.url), preexec_fn=capped, capture_output=True
    )

    assert done.returncode == 0, done.stderr[-500:]
    assert redis.xlen(prefix + "wake:@last") == 1
    assert len(json.loads(redis.hvals(prefix + "deadlocks")[0])) == 10_000
    assert not redis.hget(prefix + "counts", "reason:internal-error")
    assert len(redis.xrevrange(prefix + "dead", count=1)[0][1][b"envelope"]) > 100 * 2**20


class Batch:
    """Stands for all that the worker's frames hold."""


def parse_beside_a_batch(raw):
    batch = Batch()
    parsed = parse(Entry("1-1", 1, [b"envelope", raw]), Roster())
    assert type(parsed) is Invalid
    return weakref.ref(batch)


@pytest.mark.parametrize(
    "envelope",
    [b"{oops", b"\xff", b"[]", b"[" * 5_000, {"from": 7}, block(expiresAt="soon"), mail(task='{"id": '), mail(to="*")],
    ids=lambda envelope: str(envelope)[:20],
)
def test_a_refused_entrys_batch_is_freed_at_once(envelope):
    gc.disable()  # the collector counts objects, and would let hundreds of large batches pile up
    try:
        batch = parse_beside_a_batch(envelope if type(envelope) is bytes else json.dumps(envelope).encode())
        assert batch() is None
    finally:
        gc.enable()


def test_the_batch_of_an_entry_that_met_a_bug_can_be_collected(monkeypatch):
    monkeypatch.setattr(recipients, "read", None)
    batch = parse_beside_a_batch(json.dumps(mail()).encode())
    gc.collect()
    assert batch() is None


def test_long_refused_distress_is_a_repeat_under_another_id_but_not_with_other_words(swarm):
    def vague(message_id, middle):
        return block(messageId=message_id, body=f"{'log ' * 50_000}{middle}{' log' * 50_000}", blocker={"summary": ""})

    send(swarm, vague("m9", "timeout"), vague("m10", "timeout"), vague("m11", "denied"))
    assert kinds(swarm, "@operator") == ["refused"] * 2
