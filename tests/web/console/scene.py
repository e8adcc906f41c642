"""An invented swarm with something on every page."""

from tests.episodes import episode
from tests.talk import assign, block, mail, move, send
from wakeline.rules.records import ApprovalRequest, Spent
from wakeline.store import approvals, episode_logs
from wakeline.store.episode_logs import Piece

DIFF = """\
--- deploy/limits.yaml
+++ deploy/limits.yaml
@@ -3,3 +3,3 @@
 billing:
-  replicas: 2
+  replicas: 6
   memory: 512Mi"""
LOG = [
    Piece("prompt", b"# 1 ping for @builder\n\n> Deploy the billing service.\n"),
    Piece("stdout", b"I will run the tests first.\n[tool] pytest -q\n212 passed\n"),
    Piece("stderr", b"warning: the lock file is a day old\n"),
]


def brief(task_id, to, words):
    return assign(task_id, to) | {"body": words}


def fill(swarm):
    """`swarm` is a TestSwarm. Returns the address of every page."""
    send(
        swarm,
        brief("billing", "@builder", "Deploy the billing service."),
        brief("notes", "@writer", "Write the release notes."),
        brief("e2e", "@qa", "Run the browser tests."),
        brief("docs", "@reviewer", "Check the links in the docs."),
        brief("backup", "@ops", "Restore last night's backup to staging."),
        brief("lint", "@qa", "Mend the lint errors."),
        brief("scale", "@builder", "Make room for Monday's traffic."),
        mail(to="@all", body="Who has room for more work?"),
        mail(to="@all", body="The build is green."),
        b'{"from": "@qa", "to": "@lead", "body": "Two tests are flaky',
    )
    swarm.advance(minutes=3)
    episode(swarm, id="ep1", spent=Spent(48_200, {"USD": 0.41}), tasks_worked=["billing"], output="212 passed")
    episode_logs.append(swarm.store, "ep1", 0, LOG, 86_400_000, 1_000_000)
    episode(swarm, "signed-out", "@ops", error="Invalid API key. Please run /login.")
    region = {
        "summary": "The brief names no region, and both have room.",
        "requestedInput": "Where should billing run?",
        "options": ["eu-west", "us-east", "Both"],
    }
    outage = {"summary": "The staging site answers 502.", "requestedInput": "Say when it is back."}
    send(swarm, block("billing", blocker=region))
    swarm.advance(minutes=4)
    send(
        swarm,
        block("e2e", "@qa", blocker=outage),
        block("docs", "@reviewer", blocker=outage),
        block(
            "notes",
            "@writer",
            blocker={
                "summary": "They need the version.",
                "requestedInput": "Finish billing.",
                "waitingOn": ["billing"],
            },
        ),
        move("@ops", "failed", task={"id": "backup", "blocker": {"summary": "The snapshot's checksum is wrong."}}),
        move("@qa", "completed", task={"id": "lint"}, body="All 14 are mended, in commit `3f9c2ab`."),
        mail("@lead", "@operator", "The release is on track for Thursday. Do you want a summary each evening?"),
        {"from": "@scout", "state": "stuck", "error": "The search API's quota is used up."},
    )
    approvals.ask(swarm.store, "@builder", ApprovalRequest("ap-1", DIFF, "/srv/shop", "print", ["scale"]))
    swarm.advance(minutes=2)
    operator = swarm.operator_client()
    letters = operator.dead_letters.list()
    return [
        "/",
        "/tasks",
        "/tasks?state=all",
        "/task?id=billing",
        "/task?id=backup",
        "/task?id=lint",
        "/entry?id=lint&index=1",
        f"/mail?id={operator.mail.list().mail[0].id}",
        "/agents",
        "/agent?name=builder",
        "/log?episode=ep1",
        "/dead",
        f"/letter?id={letters.letters[-1].id}",
        f"/selection?up_to={letters.newest_id}",
        "/nowhere",
    ]
