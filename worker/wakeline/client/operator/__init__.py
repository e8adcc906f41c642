"""The client for whoever runs the swarm. Each group of its methods has a file here, with the views that it returns."""

from wakeline import defaults
from wakeline.client.agent import Client
from wakeline.client.operator.agents import Agents
from wakeline.client.operator.approvals import Approvals
from wakeline.client.operator.channels import Channels
from wakeline.client.operator.dead_letters import DeadLetters
from wakeline.client.operator.logs import Logs
from wakeline.client.operator.mail import Mail
from wakeline.client.operator.messages import Messages
from wakeline.client.operator.processes import Processes
from wakeline.client.operator.questions import Questions
from wakeline.client.operator.setbacks import Setbacks
from wakeline.client.operator.stats import Stats
from wakeline.client.operator.tasks import Tasks
from wakeline.client.operator.tokens import Tokens
from wakeline.client.swarm import Swarm
from wakeline_contracts.addresses import OPERATOR


class Operator(Client):
    """A `Client` that speaks as the swarm's operator, whatever its name, and can look at and steer everything.

    Any method raises `Unreachable` if Redis does not answer.

    Args:
        redis_url: The server. Default: the configured one, or else the private Redis of `wakeline up`.
        swarm: The swarm's name, or an open `Swarm` whose connections to share. Default: the configured one.
        wait: Seconds that a send waits for its receipt; 0 does not wait.
        patience: Seconds that a send keeps trying while Redis cannot be reached.

    Attributes:
        tasks: What is blocked, and what waits on what.
        questions: The open questions, with those that say the same grouped.
        setbacks: The tasks that have stalled or ended badly, until they are dealt with.
        mail: What agents have written to the operator.
        agents: Why each is or is not being woken; pausing and resuming.
        approvals: What agents ask leave to do; allowing and denying it.
        channels: Which phones are connected; disconnecting them.
        logs: What each episode was given and printed.
        processes: What is running; reloading its settings.
        messages: What became of a message.
        dead_letters: Listing, replaying and discarding what was refused.
        tokens: Bearer tokens for the HTTP API and the console.
        stats: Totals, hourly counts and the figures for metrics.

    Raises:
        UsageError: A setting is wrong. Redis is not contacted until the first call.
    """

    def __init__(
        self,
        *,
        redis_url: str | None = None,
        swarm: str | Swarm | None = None,
        wait: float = defaults.RECEIPT_WAIT,
        patience: float = defaults.PATIENCE,
    ) -> None:
        super().__init__(OPERATOR, redis_url=redis_url, swarm=swarm, wait=wait, patience=patience)
        self.tasks = Tasks(self.swarm)
        self.questions = Questions(self.swarm)
        self.setbacks = Setbacks(self.swarm)
        self.mail = Mail(self)
        self.agents = Agents(self.swarm)
        self.approvals = Approvals(self.swarm, wait)
        self.channels = Channels(self.swarm)
        self.logs = Logs(self.swarm)
        self.processes = Processes(self.swarm)
        self.messages = Messages(self.swarm)
        self.dead_letters = DeadLetters(self.swarm)
        self.tokens = Tokens(self.swarm)
        self.stats = Stats(self.swarm)
