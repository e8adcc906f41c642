"""Takes an A2A push notification."""

from secrets import token_hex

from wakeline.client import tasks
from wakeline.client.agent import Client
from wakeline.client.remote.events import Artifact, Event, read_event
from wakeline.client.remote.reports import LARGEST_RESULT, Reporter, is_news
from wakeline.client.views import Result, as_receipt, as_result
from wakeline.errors import Refused
from wakeline.rules.delivery.receipts import DUPLICATE
from wakeline.rules.parse import a2a, decoding
from wakeline.rules.records import StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.store import intake, remote_tasks
from wakeline.store.remote_tasks import Change, Errand, KeptArtifact, RemoteTask, Status, hash_of
from wakeline_contracts.limits import MAX_ID_CHARS
from wakeline_contracts.receipt import Outcome, Receipt
from wakeline_contracts.states import ACTIVE, TERMINAL

_MOST_ARTIFACTS = 200
_KEPT = "It is kept, and is reported with the task's next state."


def take_push(client: Client, raw: bytes, to: str | None) -> Result:
    """Report a push as the client's agent. `to` gets the task's questions and its result. Raises Refused."""
    try:
        document = decoding.from_json_object(raw)
        decoding.check_nesting(document)
    except Refusal:
        return client.send(raw)  # the worker keeps the bytes and names the cause
    event = read_event(document)
    if event.message and not event.remote_id:
        body = event.message.text[:LARGEST_RESULT]
        return client.send(to=to or client.swarm.operator, body=body, messageId=f"a2a-{hash_of(event.message)}")
    has_content = event.status or event.artifacts or event.message
    if not (has_content and event.remote_id and len(event.remote_id) <= MAX_ID_CHARS):
        return client.send({"to": to} | document)  # it is no A2A event, but may yet be distress

    swarm, token = client.swarm, token_hex(12)
    reporter = Reporter(swarm, swarm.address(client.agent or ""), reply=token)
    while True:
        change = reporter.change(event.remote_id)
        remote = change.found or _first_heard_of(reporter, change, event.remote_id, event)
        is_repeat = event.status is not None and not is_news(remote, event.status)
        message_id = _take(reporter, change, remote, event, to)
        if change.apply(remote):
            break
    if message_id is None:
        outcome: Outcome = "duplicate" if is_repeat or remote.mode == "ended" else "delivered"
        receipt = StoredReceipt(change.now, reporter.agent, outcome, task_id=remote.errand.task_id)
        receipt.detail = DUPLICATE if outcome == "duplicate" else _KEPT
        return as_receipt(f"a2a-{hash_of(raw)}", receipt)
    swarm.let_worker_run()
    result = as_result(intake.await_reply(swarm.store, token, client.wait), message_id)
    if isinstance(result, Receipt) and result.outcome == "dead-lettered":
        raise Refused(result)
    return result


def release(reporter: Reporter, remote_id: str) -> None:
    """Report a task that was held back, once no send is left whose task it could be."""
    change = reporter.change(remote_id)
    remote = change.found
    if remote and remote.mode == "held-back" and not _may_be_a_sends(reporter, remote, change.now):
        _take(reporter, change, remote, Event(remote_id, remote.context_id), remote.errand.asker)
        change.apply(remote)


def _first_heard_of(reporter: Reporter, change: Change, remote_id: str, event: Event) -> RemoteTask:
    """An agent that also pushes does so before it replies to the send that made the task."""
    sends = remote_tasks.sends(reporter.swarm.store, reporter.agent)
    for message_id in event.history_ids[:1]:
        if send := sends.get(message_id):
            change.confirm(reporter.agent, send)
            return RemoteTask(reporter.agent, remote_id, "followed", send.errand, send.began_at, event.context_id)
    return RemoteTask(reporter.agent, remote_id, "held-back", Errand(), change.now, event.context_id)


def _take(reporter: Reporter, change: Change, remote: RemoteTask, event: Event, to: str | None) -> str | None:
    """Add the event to the change. Returns the id of a message that it sends, if it sends any."""
    status = event.status or remote.held_back
    if remote.mode in ("held-back", "pushed"):
        remote.errand.asker = to
    if remote.mode == "held-back" and not _may_be_a_sends(reporter, remote, change.now):
        _begin(reporter, remote)
    if event.message:
        return _take_message(reporter, change, remote, event.message)

    if remote.mode == "followed" and status and status.state not in ACTIVE:
        remote.rings += 1  # its host asks the agent, since a push may be late and has no artifacts
    if remote.mode not in ("held-back", "pushed"):
        return None
    reporter.note_life(change, remote)
    if status is None and remote.state in TERMINAL:
        note_id = f"a2a-{hash_of(remote.agent, remote.id, event.artifacts)}"
        reporter.note(change, remote, note_id, _result(remote, {}, event.artifacts))
        return note_id

    has_stopped = status is not None and status.state not in ACTIVE
    kept = change.kept_artifacts(remote) if has_stopped else {}
    for artifact in event.artifacts:
        _keep(change, remote, artifact)
    remote.held_back = status if remote.mode == "held-back" else None
    if status is None or remote.mode == "held-back":
        return None
    message_id = reporter.report(change, remote, status, _result(remote, kept, event.artifacts) if has_stopped else "")
    if remote.state in TERMINAL:
        change.forget_artifacts(remote)
    return message_id


def _take_message(reporter: Reporter, change: Change, remote: RemoteTask, message: Status) -> str | None:
    """It may be the agent's last word, so it wakes its reader. If the task goes on, it is part of the result too."""
    message_hash = hash_of(remote.agent, remote.id, message)
    if remote.state in ACTIVE and remote.errand.task_id:
        reporter.note(change, remote, f"a2a-{message_hash}-note", message.text)
    if remote.mode == "pushed" and remote.state not in TERMINAL:
        _keep(change, remote, Artifact(message_hash, "", message.text))
    reporter.reply(change, remote, f"a2a-{message_hash}", message.text)
    return f"a2a-{message_hash}"


def _may_be_a_sends(reporter: Reporter, remote: RemoteTask, now: int) -> bool:
    sends = remote_tasks.sends(reporter.swarm.store, reporter.agent).values()
    return any(send.began_at <= remote.began_at and now < send.until for send in sends)


def _begin(reporter: Reporter, remote: RemoteTask) -> None:
    remote.mode, remote.errand.task_id = "pushed", reporter.own_task_id(remote.id)
    if task := tasks.find(reporter.swarm.store, remote.errand.task_id):
        remote.state = task.state


def _keep(change: Change, remote: RemoteTask, artifact: Artifact) -> None:
    """Keep a little more than a result can hold, so that its report says that it is cut."""
    before = remote.artifacts.get(artifact.hash)
    if before is None and len(remote.artifacts) >= _MOST_ARTIFACTS:  # the rest go under the last one's name
        last = next(reversed(remote.artifacts))
        artifact, before = Artifact(last, "", f"\n\n{artifact.text}", appends=True), remote.artifacts[last]
    size = before.size if before and artifact.appends else 0
    others = sum(kept.size for kept in remote.artifacts.values() if kept is not before)
    text = artifact.text.encode()[: max(2 * LARGEST_RESULT - others - size, 0)]
    remote.artifacts[artifact.hash] = KeptArtifact(artifact.name or (before.name if before else ""), size + len(text))
    change.keep_artifact(remote, artifact.hash, text, appends=artifact.appends)


def _result(remote: RemoteTask, kept: dict[str, bytes], latest: list[Artifact]) -> str:
    """Join the artifacts that were kept and those that came with the status, which replace their namesakes."""
    texts = {key: (remote.artifacts[key].name, text.decode(errors="ignore")) for key, text in kept.items()}
    texts |= {artifact.hash: (artifact.name, artifact.text) for artifact in latest}
    return a2a.result_text(list(texts.values()))
