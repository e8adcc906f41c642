from dataclasses import replace

import pytest

from tests.episodes import claim, urgent
from tests.talk import add, assign, move, send
from tests.wakes.watching import HELD, episodes, is_gone, started
from wakeline import Client
from wakeline.digests import select
from wakeline.store import meta
from wakeline.wakes.calling_off import CallingOff


def watch(swarm, *envelopes):
    send(swarm, *envelopes)
    swarm.advance(seconds=3)
    held = claim(swarm)
    swarm.advance(seconds=1)
    return CallingOff(swarm, held, select.collect(swarm.store, "@builder"))


def test_cancelling_the_only_task_stops_its_command(hosted, script, tmp_path):
    live = hosted(builder={"command": script(HELD), "cwd": tmp_path})
    add(live, assign())
    ((pid, _, _),) = started(tmp_path, 1)
    Client("@lead", swarm=live).cancel("7")
    (episode,) = episodes(live)
    assert (episode.ending, episode.error, is_gone(pid)) == ("stopped", "Its task '7' is canceled.", True)


@pytest.mark.parametrize(
    ("taking", "reason"),
    [
        (move("@lead", "canceled"), "Its task '7' is canceled."),
        (assign(to="@qa", assignee="@qa"), "Its task '7' was handed over to @qa."),
        (move("@lead", "submitted", task={"expiresAt": "2020-01-01T00:00Z"}), "Its task '7' is expired."),
        (assign(to="@qa", sender="@builder", assignee="@qa"), None),
        (move("@builder", "completed"), None),
    ],
)
def test_an_episode_is_called_off_only_when_someone_else_takes_its_task(swarm, taking, reason):
    watching = watch(swarm, assign())
    assert watching.check() is None
    send(swarm, taking)
    assert watching.check() == reason


def test_it_goes_on_while_it_has_another_task_or_mail_to_handle(swarm):
    watching = watch(swarm, assign(), assign("8"))
    send(swarm, move("@lead", "canceled"))
    assert watching.check() is None
    send(swarm, move("@lead", "canceled", task={"id": "8"}))
    assert watching.check()


def test_it_goes_on_if_it_was_woken_for_mail_too(swarm):
    watching = watch(swarm, assign(), urgent())
    send(swarm, move("@lead", "canceled"))
    assert watching.check() is None


def test_it_goes_on_if_it_has_taken_a_later_task_from_its_inbox(swarm):
    watching = watch(swarm, assign())
    send(swarm, assign("8"), move("@lead", "canceled"))
    assert watching.check()
    builder = swarm.client("@builder")
    builder.ack(builder.inbox())
    assert watching.check() is None


def test_a_cancel_that_was_still_in_intake_at_the_claim_stops_it_too(swarm):
    send(swarm, assign() | {"priority": "high"})
    add(swarm, move("@lead", "canceled"))
    held = replace(claim(swarm), started_at=meta.now(swarm.store) + 1_000)
    watching = CallingOff(swarm, held, select.collect(swarm.store, "@builder"))
    swarm.run()
    assert watching.check() == "Its task '7' is canceled."
