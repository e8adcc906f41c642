"""@builder becomes @maker, and keeps its old name as an alias."""

from tests.episodes import claim, episode, standing, urgent
from tests.talk import assign, block, kinds, mail, move, pings, send, task
from wakeline.digests import prompt
from wakeline.store import leases, tokens
from wakeline.testing import TestSwarm


def renamed(swarm, new="maker", old="builder"):
    after = TestSwarm(swarm.store, agents={new: {"aliases": [old]}, "lead": {}})
    after.run()
    return after


def test_it_keeps_its_tasks_its_pings_and_its_token(swarm):
    send(swarm, assign(), mail(), assign("8", to="@lead", sender="@builder"))
    token, _ = tokens.create(swarm.store, "@builder")
    after = renamed(swarm)
    assert (kinds(after, "@builder"), kinds(after, "@maker")) == ([], ["assigned", "message"])
    assert "gave task '7' to you" in prompt.render(after.client("@maker").inbox())
    assert (task(after).assignee, task(after, "8").originator) == ("@maker", "@maker")
    assert after.address(tokens.find(after.store, token).agent) == "@maker"
    assert [view.agent for view in after.operator_client().agents.list().agents] == ["@lead", "@maker", "@operator"]
    send(after, move("@lead", "canceled"))
    assert kinds(after, "@maker") == ["message", "(closed)"]


def test_a_question_that_it_asked_or_was_asked_can_still_be_answered(swarm):
    send(swarm, block("7", to="@lead"), block("8", sender="@lead", to="@builder"))
    after = renamed(swarm)
    assert after.client("@lead").answer("7", "Use eu.").woken == ["@maker"]
    assert after.client("@maker").answer("8", "Use us.").woken == ["@lead"]
    assert "blocked" not in kinds(after, "@maker") + kinds(after, "@operator")


def test_it_keeps_its_pause_its_failures_and_its_episodes(swarm):
    send(swarm, urgent())
    episode(swarm, "failed")
    swarm.operator_client().agents.pause("@builder", 2)
    after = renamed(swarm)
    assert standing(after, "@maker") == "paused"
    after.advance(seconds=3)
    assert standing(after, "@maker") == "retrying"
    assert len(after.operator_client().agents.explain("@maker").episodes) == 1


def test_a_running_episode_keeps_its_lease_through_two_renames(swarm):
    send(swarm, urgent())
    held = claim(swarm)
    (ping,) = swarm.client("@builder").inbox().pings
    after = renamed(renamed(swarm), "smith", "maker")
    assert (claim(after, "@smith"), leases.renew(after.store, held)) == (None, "held")
    leases.finish(after.store, held, leases.Episode(held.started_at, 1, "host", "succeeded"), [ping.id])
    after.advance(seconds=1)
    assert (pings(after, "@smith"), standing(after, "@smith")) == ([], "quiet")


def test_starting_again_changes_nothing(swarm):
    send(swarm, assign())
    before = pings(renamed(swarm), "@maker")
    assert pings(renamed(swarm), "@maker") == before != []


def test_a_worker_that_has_not_reloaded_cannot_start_a_second_episode_under_the_old_name(swarm):
    send(swarm, urgent())
    claim(swarm)
    renamed(swarm)
    send(swarm, urgent())
    assert claim(swarm) is None
    assert kinds(renamed(swarm), "@maker") == ["message", "message"]
