"""The story that `wakeline demo` tells."""

from wakeline.cli.output import describe, indented, say
from wakeline.client.agent import Client
from wakeline.client.operator import Operator
from wakeline.digests import prompt
from wakeline.errors import WakelineError
from wakeline.runtime.demo import throwaway_swarm
from wakeline.runtime.private_redis import find_program

_PATIENCE = 30


def tell() -> None:
    real_redis = find_program() is not None
    if real_redis:
        say("A story in five steps, on a throwaway Redis.")
    else:
        say("A story in five steps, on fakeredis: no Redis server is installed.")
    with throwaway_swarm(real_redis=real_redis) as swarm:
        lead = Client("@lead", swarm=swarm)
        qa = Client("@qa", swarm=swarm)
        operator = Operator(swarm=swarm)

        _step("1. @lead assigns a task. Only @builder is woken: its trigger starts a process.")
        say(indented(describe(lead.assign("123", "@builder", "Deploy the billing service."))))

        _step("2. @builder is stuck, says so, and exits. The operator is woken with the question.")
        _read_inbox(operator)

        _step("3. Meanwhile @qa tells everyone that it is idle, and broadcasts. Neither wakes anyone.")
        spam = [{"to": "AGENT:*", "body": "I'm idle and ready for work."}, {"to": "@all", "body": "Who owns the CDN?"}]
        for result in qa.send_many(spam):
            say(indented(describe(result)))

        _step("4. The operator chooses. @builder is woken with its brief, its question and the answer.")
        say(indented(describe(operator.answer("123", option=1))))

        _step("5. @builder finishes, and @lead is woken with the result.")
        _read_inbox(lead)

        outcomes = operator.stats.status().outcomes
        _step(f"{outcomes['delivered']} messages delivered, {outcomes['dead-lettered']} dead-lettered, none lost.")
        say("Next: `wakeline up` runs it for real.")


def _step(text: str) -> None:
    say(f"\n{text}", bold=True)


def _read_inbox(client: Client) -> None:
    digest = client.inbox(wait=_PATIENCE)
    if not digest.pings:
        raise WakelineError("The demo's agent did not report in time.")
    _heading, _, pings = prompt.render(digest, instructions=False).partition("\n\n")
    say(indented(pings))
    client.ack(digest)
