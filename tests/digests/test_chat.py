from tests.talk import block, send
from wakeline.digests import chat, prompt, select
from wakeline.digests.blocker import blocker_lines
from wakeline_contracts.blocker import Blocker

WHOLE = {
    "retry": "After the release.",
    "artifactLink": "https://ci.example.com/1",
    "waitingOn": ["8"],
    "options": ["Go"],
}


def test_a_block_is_a_headline_the_question_and_a_link(swarm):
    send(swarm, block())
    assert chat.render(select.collect(swarm.store, "@operator"), "http://console/").splitlines() == [
        "Blocked: task '7' of @builder is input-required",
        "> The region is not stated.",
        "> Name the region.",
        "http://console/task?id=7",
    ]


def test_without_a_console_a_block_ends_with_the_command_that_answers_it(swarm):
    send(swarm, block(messageId="b1"))
    text = chat.render(select.collect(swarm.store, "@operator"), None)
    assert text.endswith('To answer: wakeline answer --block=b1 7 "your answer"\n')


def test_the_phone_and_the_prompt_both_show_every_field_of_a_blocker(swarm):
    send(swarm, block(blocker=WHOLE))
    digest = select.collect(swarm.store, "@operator")
    lines = blocker_lines(digest.pings[0].blocker)
    assert {line.field for line in lines} == set(Blocker.model_fields)
    for text in (chat.render(digest, None), prompt.render(digest)):
        assert [line.field for line in lines if line.text not in text] == []
    assert "> Waiting on tasks: 8\n" in chat.render(digest, None)
