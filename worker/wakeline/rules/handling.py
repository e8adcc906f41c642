"""Gives one intake entry exactly one outcome: delivered, duplicate, dropped or dead-lettered."""

from wakeline.rules.delivery import dead_letters, pings, receipts, replies
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import EVERYONE, RemoteNews, Settlement
from wakeline.rules.pacing import holds, limits
from wakeline.rules.parse.envelope import parse
from wakeline.rules.parse.message import Instruction, Invalid, Noise, Parsed, ParsedMessage, Valid
from wakeline.rules.records import ApprovalRequest, StoredReceipt
from wakeline.rules.refusal import Refusal, internal_error
from wakeline.rules.state import State
from wakeline.rules.tasks import approvals, mail, move, naming, remote


def handle(state: State, effects: Effects, parsed: Parsed) -> None:
    effects.consume(parsed.entry)
    if type(parsed) is Instruction:
        _follow(state, effects, parsed)
        return

    receipt = _issue_receipt(state, effects, parsed)
    replay = parsed.submission.control.replay
    if replay and not dead_letters.is_replayable(state, effects, replay):
        receipt.outcome, receipt.detail = "duplicate", "The dead letter had already been replayed or discarded."
        return

    if type(parsed) is Invalid and parsed.refusal.reason == "idle" and replies.is_owed(state, parsed.message):
        reply = parse(parsed.entry, state.policy.roster, is_reply=True)
        assert isinstance(reply, ParsedMessage)
        parsed = reply

    if type(parsed) is Valid:
        _deliver(state, effects, parsed, receipt)
    elif type(parsed) is Noise:
        receipt.outcome, receipt.detail = "dropped", parsed.why
    elif type(parsed) is Invalid:
        message = parsed.message
        if message.has_state or message.distress:
            receipt.task_id = naming.task_mentioned(state, message)
        if message.has_state and not receipt.task_id:
            receipt.task_id = message.default_task_id
        dead_letters.refuse(state, effects, parsed, parsed.refusal, receipt)
    if state.maybe_held:
        holds.note_on(receipt, state, effects)

    if replay and receipt.outcome != "dead-lettered":
        dead_letters.retire(state, effects, replay)
    receipts.keep(state, parsed.message.id, receipt)


def give_up_on(state: State, effects: Effects, parsed: Parsed) -> None:
    """Dead-letter a message that met a bug. Its task and its receipts are not read: either may be what is broken."""
    effects.consume(parsed.entry)
    if type(parsed) is not Instruction:
        receipt = _issue_receipt(state, effects, parsed)
        dead_letters.refuse(state, effects, parsed, internal_error(), receipt)
        state.receipts.put(receipts.latest_key(parsed.message.id), receipt)


def _follow(state: State, effects: Effects, instruction: Instruction) -> None:
    agent = state.policy.roster.agent(instruction.agent) or instruction.agent  # it may have been renamed
    detail = instruction.detail
    match instruction.action:
        case "look":
            effects.look_again(instruction.agent, state.now)
        case "resume" if instruction.agent != EVERYONE:  # that one has only to make an idle worker look
            limits.lift(state, effects, instruction.agent)
        case "probe":
            probe = pings.notice(state.at, "message", "Test wake from `wakeline doctor`; do nothing.", priority="high")
            effects.ping(instruction.agent, probe, wake=True)
        case "ask" if isinstance(detail, ApprovalRequest):
            approvals.ask(state, effects, agent, detail)
        case "settle" if isinstance(detail, Settlement):
            approvals.settle(state, effects, agent, detail)
        case "follow" if isinstance(detail, RemoteNews):
            remote.hear(state, effects, agent, detail)


def _issue_receipt(state: State, effects: Effects, parsed: ParsedMessage) -> StoredReceipt:
    """Return the receipt, for the steps that follow to fill in."""
    receipt = StoredReceipt(state.now, parsed.message.sender, "delivered")
    effects.issue_receipt(parsed.message.id, receipt, parsed.submission.control)
    return receipt


def _deliver(state: State, effects: Effects, valid: Valid, receipt: StoredReceipt) -> None:
    message = valid.message
    receipt.fingerprint = valid.fingerprint
    if original := receipts.original(state, message.id, valid.fingerprint):
        receipt.outcome, receipt.task_id, receipt.detail = "duplicate", original.task_id, receipts.DUPLICATE
        return

    try:
        if message.report:
            receipt.task_id = message.task_id  # for a refusal to name, if the next line raises one
            receipt.task_id = task_id = naming.task_of_report(state, message, receipt)
            move.handle_report(state, effects, message, message.report, task_id, receipt)
        else:
            mentioned = naming.task_mentioned(state, message)
            if message.distress:
                receipt.task_id = mentioned
            else:
                receipt.mentioned_task = mentioned
            mail.deliver(state, effects, message, mentioned, receipt)
    except Refusal as refusal:
        dead_letters.refuse(state, effects, valid, refusal, receipt)
        return
    if message.warnings:
        receipt.warnings += message.warnings
    if not state.policy.roster.agents:  # then any name passes, even a misspelt one
        for agent in message.to:
            if not (agent == state.operator or agent in effects.senders or state.heard.get(agent)):
                receipt.stranger = agent
