import sys

import pytest

from tests.talk import block, mail, send
from wakeline.digests import chat, push, select
from wakeline.digests.push import Room

THE_REST = "To read it all: wakeline logs --episode e1"
PHONE = Room(3_600)


def digest_of(swarm):
    return select.collect(swarm.store, "@operator", most_chars=sys.maxsize)


def pushed(swarm, room=PHONE):
    return push.compose(digest_of(swarm), "http://console", room, "e1")


def test_a_push_does_not_repeat_its_title(swarm):
    send(swarm, block())
    assert pushed(swarm) == (
        "Blocked: task '7' of @builder is input-required",
        "> The region is not stated.\n> Name the region.\nhttp://console/task?id=7",
    )


def test_a_deadlock_is_named_once(swarm):
    send(swarm, block("a", blocker={"waitingOn": ["b"]}), block("b", "@qa", blocker={"waitingOn": ["a"]}))
    assert pushed(swarm).text.count("Deadlock:") == 1


def test_colour_codes_are_dropped(swarm):
    send(swarm, block(blocker={"summary": "\x1b[1;31mFAILED\x1b[0m test_a"}, body="\x1b[2Kdone"))
    assert pushed(swarm).body.startswith("> FAILED test_a\n> Name the region.\n> done\n")


def test_blocks_that_say_the_same_are_grouped_and_another_stands_out(swarm):
    outage = [block(str(number), f"@a{number}") for number in range(150)]
    send(swarm, *outage, block("odd", blocker={"summary": "The disk is full."}))
    body = pushed(swarm).body
    assert body.count("Name the region.") == 2 and "149 more say the same: @a1 (1)" in body
    assert "> The disk is full." in body and body.endswith(THE_REST)
    assert chat.whole(digest_of(swarm)).count("To answer: wakeline answer") == 151


def test_the_first_few_blocks_are_shown_one_by_one(swarm):
    send(swarm, *(block(str(number)) for number in range(3)))
    body = pushed(swarm).body
    assert body.count("http://console/task?id=") == 3 and THE_REST not in body


@pytest.mark.parametrize("room", [Room(144), Room(900), PHONE, Room(30_000), Room(900, lines=3)], ids=str)
@pytest.mark.parametrize("count", [1, 60])
def test_a_push_fits_any_room_and_says_where_the_rest_is(swarm, room, count):
    send(swarm, *(block(str(number), blocker={"summary": f"{number} " + "障害 " * 600}) for number in range(count)))
    text = pushed(swarm, room).text
    assert room.holds(text) and text.endswith(THE_REST)


def test_mail_that_fits_is_whole(swarm):
    send(swarm, mail(to="@operator", body="word " * 600 + "The end."))
    assert pushed(swarm).body.count("word") == 600 and "The end." in pushed(swarm).body
