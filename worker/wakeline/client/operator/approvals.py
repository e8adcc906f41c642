"""`Operator.approvals`: what agents ask leave to do, and settling it."""

import time
from collections.abc import Sequence
from datetime import datetime
from secrets import token_hex

from pydantic import Field

from wakeline.client.arguments import checked
from wakeline.client.swarm import Swarm
from wakeline.errors import NotFound, Settled, UsageError
from wakeline.rules.inputs import Settlement
from wakeline.rules.records import Approval, ApprovalVerdict
from wakeline.store import approvals
from wakeline.text import cite, one_line
from wakeline.timestamps import moment
from wakeline_contracts.base import Written

_LONGEST_REASON = 8_000


class ApprovalView(Written):
    id: str
    agent: str
    at: datetime
    text: str = Field(description="The exact command or diff. Once it is settled, only its start.")
    folder: str
    task_ids: list[str]
    verdict: ApprovalVerdict | None = Field(description="None while it is open, and so if no worker has answered yet.")


class Approvals:
    """`allow` and `deny` raise `NotFound` for an unknown id, and `Settled` if the approval is no longer open.

    Their `by` names the person, where several share the operator's role.
    """

    def __init__(self, swarm: Swarm, wait: float) -> None:
        self._swarm = swarm
        self._wait = wait

    def list(self) -> Sequence[ApprovalView]:
        """Return the open approvals, oldest first."""
        return open_approvals(self._swarm)

    @checked
    def allow(self, approval_id: str, *, again: bool = False, by: str = "") -> ApprovalView:
        """Let the agent do it once, or with `again`, for the rest of its conversation."""
        return self._settle(approval_id, "allowed-again" if again else "allowed", "", by)

    @checked
    def deny(self, approval_id: str, reason: str = "", *, by: str = "") -> ApprovalView:
        """Refuse it. The agent is given the `reason`."""
        if len(reason) > _LONGEST_REASON:
            raise UsageError(f"A reason is at most {_LONGEST_REASON:,} characters; send the rest as mail.")
        return self._settle(approval_id, "denied", reason.strip(), by)

    def _settle(self, approval_id: str, verdict: ApprovalVerdict, reason: str, by: str) -> ApprovalView:
        agent, approval = self._find(approval_id)
        settlement = Settlement(approval.request.id, verdict, reason, token_hex(8), one_line(by))
        if approval.verdict is None:
            approvals.settle(self._swarm.store, agent, settlement)
            self._swarm.let_worker_run()
            deadline = time.monotonic() + self._wait
            agent, approval = self._find(approval_id)
            while approval.verdict is None and time.monotonic() < deadline:
                time.sleep(0.01)
                agent, approval = self._find(approval_id)
        if approval.verdict and approval.settlement != settlement.token:
            ending = _ENDINGS[approval.verdict] + (f" by {approval.settled_by}" if approval.settled_by else "")
            raise Settled(f"Approval {approval.request.id} {ending}, so nothing was changed.")
        return _view(agent, approval)

    def _find(self, approval_id: str) -> tuple[str, Approval]:
        for agent, known in approvals.by_agent(self._swarm.store).items():
            for approval in known:
                if approval.request.id == approval_id.strip().lower():
                    return agent, approval
        raise NotFound(f"There is no approval {cite(approval_id)}; `wakeline blocked` lists the open ones.")


_ENDINGS: dict[ApprovalVerdict, str] = {
    "allowed": "was already allowed",
    "allowed-again": "was already allowed",
    "denied": "was already denied",
    "withdrawn": "was withdrawn when its work ended or was handed over",
}


def open_approvals(swarm: Swarm) -> list[ApprovalView]:
    found = approvals.by_agent(swarm.store)
    views = [_view(agent, each) for agent, known in found.items() for each in known if each.verdict is None]
    return sorted(views, key=lambda view: view.at)


def _view(agent: str, approval: Approval) -> ApprovalView:
    request = approval.request
    return ApprovalView(
        id=request.id,
        agent=agent,
        at=moment(approval.at),
        text=request.text,
        folder=request.folder,
        task_ids=approval.task_ids,
        verdict=approval.verdict,
    )
