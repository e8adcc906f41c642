import json
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.rules.inputs import Entry
from wakeline.rules.parse import envelope
from wakeline.rules.parse.regular import is_regular
from wakeline.rules.roster import Roster

ODD = st.sampled_from([None, "", " ", 0, 7, 1.5, True, [], [" "], {}, "blocked", {"status": "blocked"}])


def objects(required, optional):
    def usually(value):
        usual = value if isinstance(value, st.SearchStrategy) else st.sampled_from(value)
        return st.integers(0, 15).flatmap(lambda roll: ODD if roll == 15 else usual)

    return st.fixed_dictionaries(
        {key: usually(value) for key, value in required.items()},
        optional={key: usually(value) for key, value in optional.items()},
    )


BLOCKERS = objects(
    {"summary": ["No region."]},
    {
        "requestedInput": ["Name it."],
        "options": [["a", "b"]],
        "retry": ["Soon."],
        "artifactLink": ["log.txt"],
        "waitingOn": [["8"], [8]],
    },
)
TASKS = objects(
    {"state": ["submitted", "working", "input-required", "failed", "completed"]},
    {
        "id": ["7", 7],
        "assignee": ["@qa"],
        "expiresAt": ["2030-01-01T00:00Z"],
        "expectedState": ["working"],
        "expectedBlock": ["m0"],
        "option": [1],
        "blocker": BLOCKERS,
    },
)
ENVELOPES = objects(
    {"from": ["@lead"]},
    {
        "to": ["@qa", ["@qa", "@builder"]],
        "cc": ["@docs", ["@docs"]],
        "subject": ["Billing"],
        "body": ["Look at it.", "Thanks!", "Blocker Summary: No key.", '```json\n{"status": "blocked"}\n```'],
        "messageId": ["m1", 1],
        "inReplyTo": ["m0"],
        "priority": ["low"],
        "wakeSuppressed": [True, False],
        "task": TASKS,
    },
)


def outcome(document):
    parsed = envelope.parse(Entry("1-1", 1, [b"envelope", json.dumps(document).encode()]), Roster())
    refusal = getattr(parsed, "refusal", None)
    return type(parsed), parsed.message, refusal and refusal.detail


@settings(derandomize=True, max_examples=600, deadline=None)
@given(ENVELOPES)
def test_the_steps_that_a_regular_envelope_skips_would_have_changed_nothing(document):
    with_the_shortcut = outcome(document)
    with mock.patch.object(envelope, "is_regular", return_value=False):
        assert outcome(document) == with_the_shortcut


def test_what_the_client_sends_is_regular(swarm):
    lead, builder = swarm.client("@lead"), swarm.client("@builder")
    with mock.patch.object(envelope, "is_regular", wraps=is_regular) as spy:
        lead.assign("7", "@builder", "Deploy it.")
        builder.start("7")
        builder.block("7", "No region.", "Name it.")
        lead.answer("7", "eu-west")
        builder.done("7", "Deployed.")
    assert [is_regular(*call.args) for call in spy.call_args_list] == [True] * 5
