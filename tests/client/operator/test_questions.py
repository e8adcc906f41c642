import json

import pytest

from tests.talk import BLOCKER, block, send


def groups(swarm):
    return [
        "".join(asker.task_id for asker in each.askers) for each in swarm.operator_client().questions.list().questions
    ]


@pytest.mark.parametrize(
    "other",
    [
        [block("3", body="This is production.")],
        [block("3", database="production")],
        [block("3", blocker={"options": ["eu", "us"]})],
        [block("3", blocker={"database": "production"})],
        [block("3"), block("3", body="This is production.")],
        [block("3", blocker={"summary": "An earlier matter."}), block("3")],
    ],
)
def test_only_blocks_that_say_exactly_the_same_are_grouped(swarm, other):
    send(swarm, block("1"), block("2", "@qa"), block("2", "@qa"), *other)
    assert groups(swarm) == ["12", "3"]


@pytest.mark.parametrize(
    ("said_properly", "left"),
    [(block("db"), 0), (block("docs"), 1), (block("db", blocker={"requestedInput": "Give me the key."}), 1)],
    ids=["the same", "another task", "another question"],
)
def test_unreadable_distress_leaves_the_list_only_when_the_same_is_said_properly(swarm, said_properly, left):
    send(swarm, json.dumps(block("db")).encode()[:-2])
    assert BLOCKER["summary"] in swarm.operator_client().dead_letters.distress().distress[0].text
    send(swarm, said_properly)
    assert swarm.operator_client().dead_letters.distress().total == left
