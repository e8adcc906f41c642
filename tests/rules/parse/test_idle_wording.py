"""Both example sets are model-labelled, and the grammar was tuned on most of them: they guard against regression."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.rules.parse.idle.wording import says_only_idle, says_only_thanks

DATA = Path(__file__).parents[2] / "data"
EXAMPLE_SETS = ["idle-or-work.jsonl", "idle-or-work-more.jsonl"]


def rows_of(name: str) -> list[dict[str, str]]:
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def examples(name: str, label: str) -> list[tuple[str, str]]:
    return [(row["subject"], row["body"]) for row in rows_of(name) if row["label"] == label]


@pytest.mark.parametrize("name", EXAMPLE_SETS)
def test_no_work_is_stopped(name: str) -> None:
    work = examples(name, "work")
    assert [text for text in work if says_only_idle(*text, "@builder") or says_only_thanks(*text)] == []


@pytest.mark.parametrize("name", EXAMPLE_SETS)
def test_nine_in_ten_idle_messages_are_stopped(name: str) -> None:
    idle = examples(name, "idle")
    assert sum(says_only_idle(*text, "@builder") for text in idle) >= 0.9 * len(idle)


@pytest.mark.parametrize("news", ["Tests failed.", "Are you free?", "I'm waiting for you.", "Диск полон", "#12", "❌"])
def test_any_news_added_to_idle_talk_gets_it_delivered(news: str) -> None:
    idle = [(subject, body) for subject, body in examples(EXAMPLE_SETS[1], "idle") if "[" not in subject]
    assert [(subject, body) for subject, body in idle if says_only_idle(subject, f"{body}\n{news}", "@builder")] == []


@pytest.mark.parametrize("subject", ["[idle]", "[Capacity] 2", "[builder][idle]", "💤 [IDLE] x", "[qa] [available]"])
def test_an_opening_idle_tag_is_idle_whatever_follows(subject: str) -> None:
    assert says_only_idle(subject, "The build is broken. " * 100, "@builder")


@pytest.mark.parametrize(
    "subject", ["[review] idle", "[idle-timeout-bug]", "Fix the [idle] tag", "Re: [idle]", "[idle"]
)
def test_other_tags_and_later_tags_are_not_idle(subject: str) -> None:
    assert not says_only_idle(subject, "Please look at this.", "@builder")


def test_an_agent_may_name_itself_but_another_agents_idleness_is_news() -> None:
    assert says_only_idle("", "night-owl_2 is idle", "@night-owl_2")
    assert says_only_idle("", "@qa is idle", "@qa")
    assert not says_only_idle("", "qa is idle", "@builder")


def test_with_no_sender_a_role_is_taken_for_the_sender_but_a_service_is_not() -> None:
    assert says_only_idle("", "The tester agent is idle", "")
    assert not says_only_idle("", "Staging is available", "")


@pytest.mark.parametrize(
    "text",
    ["thanks", "Thank you!", "THX", "ack", "noted.", "Got it, thanks 🙏", "Thanks, @lead", "Thanks for the update"],
)
def test_bare_thanks_is_recognised_in_subject_or_body(text: str) -> None:
    assert says_only_thanks(text, "")
    assert says_only_thanks("", text)


@pytest.mark.parametrize(
    "text",
    ["OK", "yes", "sure", "sounds good", "LGTM", "👍", "no thanks", "ok thanks", "Got it?", "ack ❓", "Thanks ❌"],
)
def test_a_possible_approval_or_question_is_not_thanks(text: str) -> None:
    assert not says_only_thanks("", text)


@pytest.mark.parametrize("text", ["Thanks, merge it", "ack #12", "thanks, 不行", "you", "@lead"])
def test_anything_besides_thanks_is_not_thanks(text: str) -> None:
    assert not says_only_thanks("", text)


def test_a_reply_subject_only_names_the_thread() -> None:
    assert says_only_thanks("RE: can you deploy #12?", "Thanks!")
    assert not says_only_thanks("Deploy #12", "Thanks!")
    assert not says_only_thanks("Re: thanks", "")


@pytest.mark.parametrize("text", ["", " \n", "...", "\ud800"])
def test_text_without_words_is_neither(text: str) -> None:
    assert not says_only_idle(text, text, "")
    assert not says_only_thanks(text, text)


@settings(deadline=None)
@given(st.text(), st.text(), st.text())
def test_no_text_raises(subject: str, body: str, sender: str) -> None:
    says_only_idle(subject, f"idle {body}", sender)
    says_only_thanks(subject, f"thanks {body}")


@pytest.mark.parametrize("unit", ["[", "[a]", " ", "idle ", "if you need me ", "thanks ", "@", "1:"])
@pytest.mark.parametrize("size", [110, 270, 2**20])
def test_repetitive_text_is_answered_quickly(unit: str, size: int) -> None:
    text = unit * (size // len(unit)) + " not"
    started = time.process_time()
    for subject, body in ((text, ""), ("", text)):
        assert not says_only_idle(subject, body, "@builder")
        assert not says_only_thanks(subject, body)
    assert time.process_time() - started < 2
