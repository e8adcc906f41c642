"""What agents say in generated conversations, well and badly, and how a person would read it."""

import json
import re

from hypothesis import strategies as st

from wakeline_contracts.states import DISTRESS, STATES, WAITING

OPERATOR = "@operator"
AGENTS = ["@a", "@b", "@c", OPERATOR]
TASKS = ["task-1", "task-2", "task-3"]
QUESTIONS = [
    {"summary": "The region is not stated.", "requestedInput": "Name the region."},
    {"summary": "The region is not valid.", "requestedInput": "Name the region."},
    {"summary": "The table is in the way.", "requestedInput": "May I drop it?", "options": ["Yes", "No"]},
    {"summary": "Two plans would do.", "requestedInput": "Which plan?", "options": ["Cheap", "Fast", "Yes"]},
    {"summary": "Other work comes first.", "requestedInput": "Finish that.", "waitingOn": TASKS[:2]},
]
_BLOCKERS = [*QUESTIONS, {"summary": "The disk is full."}]
_BODIES = ["Look at #3.", "The build is red.", "Thanks", "Standing by.", "HEARTBEAT_OK"]
_ABOUT_A_BLOCK = {blocker[key] for blocker in _BLOCKERS for key in ("summary", "requestedInput") if key in blocker}

agents = st.sampled_from(AGENTS)
tasks = st.sampled_from(TASKS)
questions = st.sampled_from(QUESTIONS)
message_ids = st.sampled_from([None, None, "1", "1", "2"])
"""None stands for a fresh id. The others are used again and again."""
recipients = st.sampled_from([*AGENTS, *AGENTS, None, None, ["@a", "@b"], ["@c", OPERATOR], "@b, @c", "@all", "no one"])

_reports = st.fixed_dictionaries(
    {"id": tasks, "state": st.sampled_from([*STATES, "working", "working", "blocked", "submitted", "stuck"])},
    optional={"assignee": agents, "blocker": st.sampled_from(_BLOCKERS)},
)
envelopes = st.fixed_dictionaries(
    {
        "from": agents,
        "to": recipients,
        "body": st.sampled_from(["", *_BODIES]),
        "task": st.one_of(_reports, _reports, _reports, st.none()),
    },
    optional={
        "priority": st.sampled_from(["low", "high"]),
        "inReplyTo": st.sampled_from(["1", "2", "m1", "m2", "m3"]),
        "cc": st.lists(agents, min_size=1, max_size=2),
    },
)


def _labelled(task, state, blocker):
    lines = {
        "Task ID": task,
        "New State": state,
        "Blocker Summary": blocker["summary"],
        "Exact Requested Input": blocker.get("requestedInput"),
    }
    return "\n".join(f"- **{label}:** {value}" for label, value in lines.items() if value)


def _a2a_status(state, blocker):
    return {"state": state, "message": {"role": "agent", "parts": [{"text": blocker["summary"]}]}}


def shapes(task, key, state, blocker):
    """Return the ways to misplace one report, with its state under `key`."""
    report = {"id": task, key: state, "blocker": blocker}
    trouble = {key: state, "error": blocker["summary"]}
    return [
        {"task": report},
        {"Task": report},
        {"task": json.dumps(report)},
        {"task": [report]},
        {"task": {"id": task, key: state} | blocker},
        {"task": {"id": task, key: state}, "blocker": blocker["summary"]},
        {"task": task, key: state, "blocker": blocker},
        {"task_id": task, key: state} | blocker,
        report,
        trouble,
        {"payload": {"task": report}},
        {"updates": [report]},
        {"task": {"id": task, "state": "working"}} | trouble,
        {"task": {"id": task, "state": "working", "progress": trouble}},
        {"task": {"id": task, "state": "completed"}, "metadata": trouble},
        {"task": {"id": task, "state": "idle"}} | trouble,
        {"kind": "task", "id": task, "contextId": "c", "status": _a2a_status(state, blocker)},
        {"statusUpdate": {"taskId": task, "status": _a2a_status(state, blocker)}},
        {"jsonrpc": "2.0", "result": {"id": task, "status": _a2a_status(state, blocker)}},
        {"type": "heartbeat", key: state},
        {"type": "heartbeat"} | trouble,
        {"type": "heartbeat", "task": report},
        {"type": "idle_notification", "idleReason": state},
        {"body": json.dumps(report)},
        {"body": json.dumps({"type": "heartbeat"} | trouble)},
        {"body": report},
        {"body": _labelled(task, state, blocker)},
        {"body": _labelled(task, state, blocker), "task": {"id": task}},
        {"body": _labelled(task, state, blocker), "type": "heartbeat"},
    ]


@st.composite
def misshapen_envelopes(draw):
    state = draw(st.sampled_from([*DISTRESS, *DISTRESS, "working", "completed"]))
    spellings = [state, state.upper(), state.replace("-", " ").title(), "TASK_STATE_" + state.upper().replace("-", "_")]
    key = draw(st.sampled_from(["state", "status", "State", "newState", "task_status", "currentState", "agent-status"]))
    written = shapes(draw(tasks), key, draw(st.sampled_from(spellings)), draw(st.sampled_from(_BLOCKERS)))
    around = st.fixed_dictionaries(
        {"from": st.sampled_from([*AGENTS, *AGENTS, None]), "to": recipients},
        optional={"body": st.sampled_from(_BODIES), "priority": st.just("low"), "wakeSuppressed": st.just(True)},
    )
    return {key: value for key, value in draw(around).items() if value} | draw(st.sampled_from(written))


# Nothing below uses Wakeline's parser: it would only agree with itself.


def _letters(text):
    return re.sub("[^a-z]", "", text.lower()).removeprefix("taskstate")


def _pairs(node):
    """Yield each key that has a text, at any depth, in quoted JSON and in labelled lines."""
    if isinstance(node, list):
        for item in node:
            yield from _pairs(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if isinstance(value, str):
                yield key, value
            yield from _pairs(value)
    elif isinstance(node, str):
        yield from _pairs(json.loads(node)) if node.startswith("{") else re.findall(r"\*\*(.+):\*\* (.+)", node)


def distress_in(envelope):
    """Return the waiting and failed states that it names in state-like keys."""
    named = {
        _letters(value) for key, value in _pairs(envelope) if _letters(key).endswith(("state", "status", "idlereason"))
    }
    return {state for state in (*WAITING, "failed", "stuck") if _letters(state) in named}


def question_in(envelope):
    """Return the texts that say what is wrong and what is asked."""
    return {value for _, value in _pairs(envelope)} & _ABOUT_A_BLOCK


def words_of(envelope):
    """Return who says what about which task, whatever the shape, the id and the recipients."""
    texts = {value for _, value in _pairs(envelope)} & {*TASKS, *_BODIES, *_ABOUT_A_BLOCK}
    return envelope.get("from"), frozenset(texts | distress_in(envelope))
