"""The latest release fills a swarm and is stopped in mid-episode. Today's code goes on with all of it."""

import json
import os
import signal
import tempfile
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.processes import until
from tests.talk import assign, block, mail, move
from tests.upgrade.installation import Installation, unpack
from wakeline.client.swarm import private_url
from wakeline.store import Store, meta

pytestmark = pytest.mark.timeout(400)  # the first test also waits for both versions to start

RELEASE = "707abf5"
PATIENCE = 90

SETTINGS = """
[timing]
settle = 0.05
retries = [0.1]

[agents.builder]
command = ["sh", "agent.sh"]

[agents.writer]
command = ["sh", "agent.sh"]

[agents.lead]
[agents.qa]
"""

# Before the upgrade, an episode leaves a line in its outbox and never ends. After it, each one keeps its digest.
AGENT = """
if [ -e upgraded ]; then
  cp "$WAKELINE_DIGEST" "$$.part" && mv "$$.part" "$WAKELINE_AGENT-$$.json"
else
  echo '{"to": "@lead", "body": "The first half is deployed."}' >> "$WAKELINE_OUTBOX"
  touch running
  exec sleep 600
fi
"""

OLD_MAIL = mail("@qa", "@lead", "Please read the test plan.", messageId="old-mail")
OLD_BLOCK = block("region", "@qa", "@lead", messageId="old-block")
OLD_NOTE = move(
    "@qa",
    "working",
    task={"id": "suite", "blocker": {"summary": "Flaky.", "retry": None, "waitingOn": []}},
    messageId="old-note",
)


class Swarm:
    """What the user holds across the upgrade: tokens, and what the old version last showed."""

    def __init__(self, installation):
        self.installation = installation
        self.tokens = {}
        self.old_pings = {}
        self.old_letters = []
        self.old_secret = None
        self.revoked_token = None

    def send(self, envelope):
        return self.installation.http(self.tokens[envelope["from"]], "/v1/messages?wait=30", envelope).json()

    def pings(self, agent):
        return self.installation.http(self.tokens[agent], "/v1/inbox").json()["pings"]

    def task(self, task_id):
        return self.installation.http(self.tokens["@operator"], f"/v1/tasks/{task_id}").json()

    def kinds(self, agent, task_id):
        return [ping["kind"] for ping in self.pings(agent) if ping["task"] and ping["task"]["id"] == task_id]

    def letters(self):
        return self.installation.json("dead", "list")["letters"]

    def wait_until_woken(self, agent):
        """Wait until today's episodes have emptied the agent's queue, and return the ids that they were given."""
        until(lambda: not self.pings(agent), PATIENCE, every=0.1)
        digests = [json.loads(path.read_text()) for path in self.installation.project.glob(f"{agent}-*.json")]
        return sorted(ping["id"] for digest in digests for ping in digest["pings"])


def fill(swarm):
    old = swarm.installation
    for agent in ("@operator", "@lead", "@builder", "@writer", "@qa"):
        swarm.tokens[agent] = old.wakeline("token", "create", agent).strip()
    revoked = old.json("token", "create", "@qa")
    old.wakeline("token", "revoke", revoked["id"])
    swarm.revoked_token = revoked["token"]
    swarm.old_secret = old.wakeline("token", "webhook-secret")
    old.wakeline("pause", "@writer")

    accepted = [
        OLD_MAIL,
        assign("region", "@qa"),
        OLD_BLOCK,
        OLD_NOTE,
        block("budget", "@qa", messageId="old-question"),
        block("forgotten", "@qa"),
        assign("schema", "@qa"),
        block("report", "@lead", blocker={"waitingOn": ["schema"]}),
        assign("urgent", "@qa", expiresAt=(datetime.now(UTC) + timedelta(hours=1)).isoformat()),
        mail(to="@writer", body="Please draft the announcement."),
        assign("deploy", "@builder"),
    ]
    assert [swarm.send(envelope)["outcome"] for envelope in accepted] == ["delivered"] * len(accepted)
    swarm.send(mail(to="@reviewer", body="Please review the migration."))
    swarm.send(move("@qa", "input-required", task={"id": "vague", "blocker": {"summary": "The key has expired."}}))

    until((old.project / "running").exists, PATIENCE)
    swarm.send(mail(body="Please also restart the cache."))
    swarm.old_letters = swarm.letters()
    swarm.old_pings = {agent: swarm.pings(agent) for agent in swarm.tokens}


@pytest.fixture(scope="module", params=[signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def ending(request):
    """After SIGKILL, the old Redis still runs and the episode still has its lease."""
    return request.param


@pytest.fixture(scope="module")
def upgraded(ending):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are too long for a socket
        folder = Path(name)
        old, new = Installation(folder, unpack(RELEASE, folder / "release")), Installation(folder)
        assert str(folder) in old.python("-c", "import wakeline; print(wakeline.__file__)")
        (old.project / "wakeline.toml").write_text(SETTINGS)
        (old.project / "agent.sh").write_text(AGENT)
        swarm = Swarm(old)
        try:
            with old.up() as process:
                fill(swarm)
                process.send_signal(ending)
                process.wait(PATIENCE)
            (old.project / "upgraded").touch()
            swarm.installation = new
            with new.up():
                yield swarm
        finally:
            with suppress(FileNotFoundError, ProcessLookupError):  # a Redis that nobody adopted
                os.kill(int((old.home / "redis.pid").read_text()), signal.SIGKILL)


def ids(pings):
    return sorted(ping["id"] for ping in pings)


def test_the_project_keeps_its_home_and_doctor_finds_no_error(upgraded):
    new = upgraded.installation
    upgraded.wait_until_woken("@builder")
    assert Path(new.wakeline("home").strip()) == new.home
    assert "error" not in [finding["level"] for finding in new.json("doctor")]
    assert "Traceback" not in new.log.read_text()


def test_tokens_and_the_webhook_secret_hold_and_a_revoked_token_stays_revoked(upgraded):
    new = upgraded.installation
    assert [new.http(token, "/v1/inbox").json()["agent"] for token in upgraded.tokens.values()] == list(upgraded.tokens)
    assert new.http(upgraded.revoked_token, "/v1/inbox").status_code == 401
    assert new.wakeline("token", "webhook-secret") == upgraded.old_secret


def test_a_pending_ping_reads_as_it_did_and_can_be_acknowledged(upgraded):
    (old,) = [ping for ping in upgraded.old_pings["@lead"] if ping["messageId"] == "old-mail"]
    (now,) = [ping for ping in upgraded.pings("@lead") if ping["id"] == old["id"]]
    assert {key: now[key] for key in old} == old

    upgraded.installation.http(upgraded.tokens["@lead"], "/v1/inbox/ack", {"ids": [old["id"]]})
    assert old["id"] not in ids(upgraded.pings("@lead"))


def test_the_interrupted_episodes_ping_and_the_one_behind_it_are_delivered_once(upgraded):
    assert len(upgraded.old_pings["@builder"]) == 2
    assert upgraded.wait_until_woken("@builder") == ids(upgraded.old_pings["@builder"])


@pytest.mark.parametrize("ending", [signal.SIGTERM], ids=["stopped"], indirect=True)
def test_the_outbox_of_the_stopped_episode_arrives(upgraded):
    assert until(lambda: [ping for ping in upgraded.pings("@lead") if ping["from"] == "@builder"], PATIENCE, every=0.1)


def test_a_paused_agent_stays_paused_and_gets_its_pings_when_it_is_resumed(upgraded):
    assert upgraded.installation.json("explain", "@writer")["standing"] == "paused"
    upgraded.installation.wakeline("resume", "@writer")
    assert upgraded.wait_until_woken("@writer") == ids(upgraded.old_pings["@writer"]) != []


def test_the_operators_answer_resumes_an_old_block_and_withdraws_its_pings(upgraded):
    assert "blocked" in upgraded.kinds("@operator", "region")
    upgraded.installation.wakeline("answer", "region", "Use eu-west-1.", "--block", "old-block", "--wait", "30")
    assert upgraded.task("region")["state"] == "working"
    assert "resumed" in upgraded.kinds("@qa", "region")
    assert "blocked" not in upgraded.kinds("@operator", "region") + upgraded.kinds("@lead", "region")


def test_an_answer_finds_an_old_block_by_its_id_alone(upgraded):
    upgraded.send(
        {"from": "@operator", "inReplyTo": "old-question", "task": {"state": "working"}, "body": "Spend 200."}
    )
    assert upgraded.task("budget")["state"] == "working"


def test_a_task_that_waited_on_another_is_unblocked_when_that_ends(upgraded):
    upgraded.send(move("@qa", "completed", task={"id": "schema"}, body="The schema is migrated."))
    assert "unblocked" in upgraded.kinds("@lead", "report")


def test_the_dead_letters_are_all_there_and_can_be_mended_and_replayed(upgraded):
    assert ids(upgraded.letters()) == ids(upgraded.old_letters)
    letters = {letter["from"]: letter["id"] for letter in upgraded.old_letters}
    replay = ("dead", "replay", "--wait", "30")
    upgraded.installation.wakeline(*replay, letters["@lead"], "--to", "@qa")
    upgraded.installation.wakeline(*replay, letters["@qa"], "--set", "task.blocker.requestedInput=Renew it.")

    assert "Please review the migration." in [ping.get("body") for ping in upgraded.pings("@qa")]
    assert upgraded.task("vague")["state"] == "input-required"
    assert upgraded.letters() == upgraded.installation.json("blocked")["distress"] == []


def test_an_old_message_that_is_sent_again_is_a_duplicate(upgraded):
    assert [upgraded.send(envelope)["outcome"] for envelope in (OLD_MAIL, OLD_BLOCK, OLD_NOTE)] == ["duplicate"] * 3


def test_the_old_deadline_and_the_old_reminder_fire(upgraded):
    upgraded.wait_until_woken("@builder")  # or the jump would end its lease
    assert (upgraded.task("urgent")["state"], upgraded.kinds("@operator", "forgotten")) == ("submitted", ["blocked"])
    with closing(Store.open(private_url(upgraded.installation.home), "default")) as store:
        meta.move_clock(store, 2 * 3_600_000)

    until(lambda: "reminder" in upgraded.kinds("@operator", "forgotten"), PATIENCE, every=0.1)
    until(lambda: "closed" in upgraded.kinds("@lead", "urgent"), PATIENCE, every=0.1)
    assert upgraded.task("urgent")["state"] == "expired"
