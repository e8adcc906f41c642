"""The examples are invented and model-labelled, and the rule was tuned on them: they guard against regression."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rules.parse.test_idle_wording import EXAMPLE_SETS, examples
from wakeline.rules.parse.acknowledgements import only_acknowledges
from wakeline.rules.parse.courtesy import only_courtesy
from wakeline.rules.parse.idle.wording import says_only_thanks

OWN_SET = "acknowledgements.jsonl"
ACKNOWLEDGEMENTS = examples(OWN_SET, "acknowledgement")
SHUTDOWN = {"type": "shutdown_approved", "requestId": "shutdown-17@qa", "from": "qa", "paneId": "%2"}
PIECES = ["Thanks", "thx", "got it", "much obliged", "@qa", "Re:", "I'll check", "and", ".", "?", "🔥", "{", "\ud800"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=5).map(" ".join)


def test_a_receipt_with_a_promise_to_report_is_quiet() -> None:
    assert only_acknowledges("", "Understood. I'll check the routing test and report back.")


def test_eight_in_ten_acknowledgements_are_quiet() -> None:
    assert sum(only_acknowledges(*text) for text in ACKNOWLEDGEMENTS) >= 0.8 * len(ACKNOWLEDGEMENTS)


@pytest.mark.parametrize("name", [OWN_SET, *EXAMPLE_SETS])
def test_no_work_is_quieted(name: str) -> None:
    assert [text for text in examples(name, "work") if only_acknowledges(*text)] == []


@pytest.mark.parametrize("joint", [" ", "\n", ", "])
@pytest.mark.parametrize("news", ["Tests failed.", "Which one?", "Please hurry.", "Go ahead.", "Диск полон", "❌"])
def test_news_added_to_an_acknowledgement_wakes(joint: str, news: str) -> None:
    texts = [(subject, f"{body}.{joint}{news}") for subject, body in ACKNOWLEDGEMENTS]
    assert [text for text in texts if only_acknowledges(*text) and not says_only_thanks(*text)] == []


@pytest.mark.parametrize("subject", ["", "Shutdown approved", "Acknowledged", "Re: Wrap up"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_confirming_protocol_body_is_quiet(subject: str, indent: int | None) -> None:
    assert only_acknowledges(subject, json.dumps(SHUTDOWN, indent=indent))


@pytest.mark.parametrize(
    "change",
    [
        {"type": "shutdown_request"},
        {"type": "shutdown_rejected"},
        {"type": "plan_approval_response"},
        {"type": "permission_response"},
        {"type": "task_completed"},
        {"type": ["ack"]},
        {"reason": "disk-full"},
        {"approve": False},
        {"from": "qa, who lost the branch"},
    ],
)
def test_a_protocol_body_that_says_anything_else_wakes(change: dict[str, object]) -> None:
    assert not only_acknowledges("", json.dumps(SHUTDOWN | change))


def test_words_beside_a_confirming_protocol_body_wake() -> None:
    assert not only_acknowledges("The branch is unpushed", json.dumps(SHUTDOWN))
    assert not only_acknowledges("", f"{json.dumps(SHUTDOWN)} The branch is unpushed.")


def test_agreement_is_courtesy_but_wakes_because_it_may_approve() -> None:
    assert [
        text for text in examples(OWN_SET, "courtesy") if only_acknowledges(*text) or not only_courtesy(*text)
    ] == []


def test_work_is_not_courtesy() -> None:
    assert [text for text in examples(OWN_SET, "work") if only_courtesy(*text)] == []


@given(TEXTS, TEXTS)
def test_thanks_are_acknowledgements_and_acknowledgements_are_courtesy(subject: str, body: str) -> None:
    assert says_only_thanks(subject, body) <= only_acknowledges(subject, body) <= only_courtesy(subject, body)


@pytest.mark.parametrize("size", [390, 1_000_000])
@pytest.mark.parametrize("unit", ["a ", "a", " ", "@", "[", '{"a":', "on it.", "check a b on c now and ", "thanks, "])
def test_no_input_is_slow(unit: str, size: int) -> None:
    only_courtesy("", "Noted. Will do.")  # compiles the patterns
    for opening in ("", "Ack ", "Noted. I'll "):
        text = (opening + unit * size)[:size] + "?"
        started = time.process_time()
        only_courtesy("", text)
        only_courtesy(text, "Noted. Will do.")
        assert time.process_time() - started < 0.05
