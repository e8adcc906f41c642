"""The whole loop, from a block to the answer, against a stand-in for Telegram."""

import json
import logging

import pytest

from tests.channels.conftest import ANA, BO, pair, shown
from tests.channels.telegram_stand_in import Person
from tests.processes import until
from tests.talk import add, assign, block, kinds, mail, move, pings, wakeline
from wakeline.channels import connecting
from wakeline.channels.sender import Sender
from wakeline.channels.telegram import Telegram as Bot
from wakeline.rules.inputs import Control
from wakeline.rules.records import ApprovalRequest
from wakeline.runtime import doctor
from wakeline.store import approvals, cards, channels

REGION = {"requestedInput": "Which region?", "options": ["Europe", "Asia"]}
STRANGER = Person(99, "Ana")


def ask(hosts, telegram, task_id="7", person=ANA):
    add(hosts.live, assign(task_id), block(task_id, blocker=REGION))
    return shown(telegram, f"task '{task_id}'", person)


def answers(hosts):
    return [ping for ping in pings(hosts.live, "@builder") if ping["kind"] == "resumed"]


def test_connect_pairs_a_person_with_no_restart_and_disconnect_ends_it(make_hosts, telegram):
    hosts = make_hosts()
    hosts.start()
    done = wakeline(
        hosts.live, "connect", "Telegram", "--server", telegram.url, stdin=f" {telegram.token}\r\n".encode()
    )
    link = next(line for line in done.out.splitlines() if line.startswith("https://t.me/wakeline_test_bot?start="))
    assert "▀" in done.out and telegram.token not in done.out + done.err
    for person in (ANA, STRANGER):
        telegram.say(person, f"/start {link.partition('=')[2]}")
    assert shown(telegram, "You are paired") and ask(hosts, telegram)
    assert "Ana (11)  ok" in wakeline(hosts.live, "connect").out and telegram.messages(STRANGER) == []
    assert not any("no trigger" in finding.text for finding in doctor.examine(hosts.live, None, 0))

    until(lambda: kinds(hosts.live, "@operator") == [])
    assert wakeline(hosts.live, "disconnect", "telegram").returncode == 0
    assert "Nothing is connected" in wakeline(hosts.live, "connect").out


@pytest.mark.parametrize(("token", "cause"), [("hello", "not a bot's token"), ("1:wrong", "401 Unauthorized")])
def test_a_wrong_token_is_named_and_nothing_is_connected(live, telegram, token, cause):
    done = wakeline(live, "connect", "telegram", "--server", telegram.url, stdin=token.encode())
    assert done.returncode and cause in done.err and not connecting.is_connected(live, "telegram")


def test_a_tap_answers_once_and_the_message_and_the_history_say_who(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    assert (
        "@builder" in message.text and "Which region?" in message.text and message.buttons == ["1. Europe", "2. Asia"]
    )
    data = [row[0]["callback_data"] for row in message.fields["reply_markup"]["inline_keyboard"]]
    telegram.press(ANA, message, "Asia")
    until(lambda: message.text.startswith("Answered by Ana, Telegram 11 as @operator: Asia") and not message.buttons)
    assert "reply to this" not in message.text
    telegram.press(ANA, message, data=data[0])
    until(lambda: len(telegram.toasts) == 2)
    assert telegram.toasts[1].startswith("Nothing was changed. Answered by Ana")
    assert [ping["choice"] for ping in answers(hosts)] == ["Asia"]
    assert "@operator (Ana, Telegram 11)" in wakeline(hosts.live, "task", "7").out


def test_a_reply_is_an_answer_in_words_and_any_other_text_is_not(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    telegram.say(ANA, "Mars.")
    assert shown(telegram, "Nothing was sent")
    telegram.say(ANA, "Both of them.", reply_to=message)
    assert [ping["body"] for ping in until(lambda: answers(hosts))] == ["Both of them."]
    until(lambda: not message.buttons)
    telegram.say(ANA, "No, neither.", reply_to=message)
    assert shown(telegram, "Nothing was changed. Answered by Ana") and len(answers(hosts)) == 1


def test_of_two_people_who_tap_at_once_one_counts_and_both_see_who(paired, telegram):
    hosts = paired()
    anas = ask(hosts, telegram)
    pair(hosts.live, telegram, BO)  # and is shown what is still open
    bos = shown(telegram, "task '7'", BO)
    telegram.press(BO, bos, "Asia")
    telegram.press(ANA, anas, "Europe")
    until(lambda: all(message.text.startswith("Answered by Bo") for message in (anas, bos)))
    assert [ping["choice"] for ping in answers(hosts)] == ["Asia"] and hosts.operator.stats.status().dead_faults == 0


def test_an_old_button_does_not_answer_a_newer_question(paired, telegram):
    hosts = paired()
    old = ask(hosts, telegram)
    data = old.fields["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
    hosts.operator.answer("7", "Asia")
    until(lambda: old.text.startswith("Answered by @operator: Asia"))
    add(hosts.live, block(blocker=REGION | {"requestedInput": "Which backup region?"}))
    shown(telegram, "backup")
    telegram.press(ANA, old, data=data)
    until(lambda: telegram.toasts)
    assert hosts.operator.task("7").state == "input-required"


def test_a_stranger_and_a_forged_button_do_nothing(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    telegram.say(STRANGER, "/start guess")
    telegram.press(STRANGER, message, "Asia")
    telegram.say(STRANGER, "Asia")
    telegram.press(ANA, message, data="7:0")
    assert "Nothing was changed" in until(lambda: telegram.toasts)[0]
    assert (answers(hosts), telegram.messages(STRANGER), len(telegram.toasts)) == ([], [], 1)


def test_an_unpaired_person_can_no_longer_answer(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    hosts.operator.channels.disconnect("telegram", str(ANA.id))
    telegram.press(ANA, message, "Asia")
    until(lambda: telegram.unconfirmed() == 0)
    assert answers(hosts) == [] and "Nobody has paired" in hosts.problem()


def test_a_failure_comes_with_retry_which_works_once(paired, telegram):
    hosts = paired()
    add(hosts.live, assign(), move("@builder", "failed", task={"blocker": {"summary": "The disk is full."}}))
    message = shown(telegram, "The disk is full.")
    for _ in range(2):
        telegram.press(ANA, message, "Retry")
    until(lambda: len(telegram.toasts) == 2 and message.text.startswith("Tried again as task '7-retry' by Ana"))
    assert hosts.operator.tasks.open_ids("@builder") == ["7-retry"]


def test_last_words_come_with_mark_done(paired, telegram):
    hosts = paired(builder={"command": ["echo", "It is deployed."]})
    add(hosts.live, assign())
    message = shown(telegram, "It is deployed.")
    telegram.press(ANA, message, "Mark done")
    until(lambda: hosts.operator.task("7").state == "completed" and message.text.startswith("Marked done by Ana"))
    assert pings(hosts.live, "@lead")[-1]["body"] == "It is deployed."


def test_a_reminder_can_be_answered_and_settles_the_first_message_too(paired, telegram):
    hosts = paired(timing={"reminders": [1, 86_400]})
    first = ask(hosts, telegram)
    telegram.press(ANA, shown(telegram, "Reminder"), "Asia")
    until(lambda: first.text.startswith("Answered by Ana"))


def test_a_reply_to_an_agents_mail_goes_to_that_agent_and_long_mail_says_where_it_is(paired, telegram):
    hosts = paired()
    add(hosts.live, mail("@builder", "@operator", "Three tests fail. " + "𝄞" * 9_000 + " The end."))
    message = shown(telegram, "Three tests fail.")
    telegram.say(ANA, "Fix the login test first.", reply_to=message)
    assert shown(telegram, "Sent to @builder") and pings(hosts.live, "@builder")[0]["body"].startswith("Fix the login")
    command = message.text.partition("To read it all: wakeline ")[2].splitlines()[0].split()
    until(lambda: "The end." in wakeline(hosts.live, *command).out)


@pytest.mark.parametrize(("text", "buttons"), [("git push", ["Allow", "Deny"]), ("true; " * 900 + "reboot", ["Deny"])])
def test_an_approval_can_be_allowed_only_if_it_is_shown_whole(paired, telegram, text, buttons):
    hosts = paired()
    approvals.ask(hosts.live.store, "@builder", ApprovalRequest("ap-1", text, "/work", "print", []))
    message = shown(telegram, "asks for your approval")
    assert (message.buttons, text in message.text) == (buttons, "Allow" in buttons)
    telegram.press(ANA, message, buttons[0])
    until(lambda: message.text.startswith(("Allowed by Ana" if "Allow" in buttons else "Denied by Ana",)))
    assert hosts.operator.approvals.list() == []


def test_in_a_flood_the_first_come_at_once_and_each_of_the_rest_stays_answerable(paired, telegram):
    hosts = paired()
    add(hosts.live, *(block(f"t{number}", blocker=REGION) for number in range(200)))
    group = shown(telegram, "195 more are waiting")
    assert len(telegram.messages(ANA)) == 1 + 5 + 1
    telegram.press(ANA, group, "next")
    assert shown(telegram, "190 more are waiting")
    telegram.press(ANA, telegram.messages(ANA)[-2], "Asia")
    until(lambda: answers(hosts))


def test_a_tap_made_while_wakeline_is_down_is_applied_once_when_it_returns(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    until(lambda: kinds(hosts.live, "@operator") == [])
    hosts.stop_first()
    assert "No host serves it" in hosts.problem()
    telegram.press(ANA, message, "Asia")
    telegram.advance(100)
    hosts.start()
    until(lambda: message.text.startswith("Answered by Ana") and telegram.unconfirmed() == 0)
    assert len(answers(hosts)) == 1 and len(telegram.messages(ANA)) == 2


def test_a_press_that_telegram_has_dropped_leaves_the_buttons_live(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    hosts.stop_first()
    telegram.press(ANA, message, "Asia")
    telegram.advance(151)
    hosts.start()
    telegram.press(ANA, message, "Europe")
    assert [ping["choice"] for ping in until(lambda: answers(hosts))] == ["Europe"]


def test_one_host_listens_and_another_takes_over(paired, telegram):
    hosts = paired()
    hosts.start()
    message = ask(hosts, telegram)
    assert hosts.problem() is None
    hosts.stop_first()
    telegram.press(ANA, message, "Asia")
    until(lambda: answers(hosts) and not message.buttons)
    assert len(telegram.messages(ANA)) == 2


def test_taps_count_after_telegram_has_begun_its_ids_anew(paired, telegram):
    hosts = paired()
    message = ask(hosts, telegram)
    until(lambda: telegram.unconfirmed() == 0)
    telegram.restart_ids(1)
    telegram.press(ANA, message, "Asia")
    assert until(lambda: answers(hosts))


@pytest.mark.parametrize(("trouble", "cause"), [(401, "401"), (429, "429"), (502, "502"), ("hang", "in time")])
def test_a_service_that_is_down_is_shown_and_retried_and_loses_nothing(
    paired, telegram, monkeypatch, caplog, capsys, trouble, cause
):
    monkeypatch.setattr("wakeline.channels.base.TIMEOUT", 0.5)
    caplog.set_level(logging.INFO)
    hosts = paired()
    telegram.trouble = trouble
    add(hosts.live, block(blocker=REGION))
    until(lambda: cause in (hosts.problem() or ""))
    findings = [finding.text for finding in doctor.examine(hosts.live, None, 0) if finding.level == "error"]
    assert cause in findings[0] and hosts.operator.stats.metrics().channels_up == {"telegram": False}
    telegram.trouble = None
    telegram.press(ANA, shown(telegram, "Which region?"), "Asia")
    until(lambda: answers(hosts) and hosts.problem() is None)
    assert telegram.token not in json.dumps([findings, caplog.text, *capsys.readouterr()])


def test_someone_elses_webhook_is_named_and_left_alone(make_hosts, telegram):
    hosts, telegram.webhook = make_hosts(), "https://example.com/hook"
    connecting.connect_telegram(hosts.live, telegram.token, telegram.url)
    hosts.start()
    until(lambda: "409" in hosts.problem())
    assert "deleteWebhook" not in telegram.calls


def test_a_person_who_has_blocked_the_bot_keeps_nothing_from_the_others(paired, telegram):
    hosts = paired()
    pair(hosts.live, telegram, BO)
    telegram.blocked.add(ANA)
    assert ask(hosts, telegram, person=BO) and until(lambda: "403" in (hosts.problem() or ""))


@pytest.mark.parametrize("status", [200, 500])
def test_it_works_beside_notify_even_when_that_fails(paired, telegram, receiver, status):
    receiver.replies = [status] * 50
    hosts = paired(operator={"notify": [f"json://{receiver.address}/"]})
    ask(hosts, telegram)
    until(lambda: receiver.requests)
    approvals.ask(hosts.live.store, "@builder", ApprovalRequest("ap-1", "git push", "/work", "print", []))
    assert shown(telegram, "git push") and len(telegram.messages(ANA)) == 3


def test_the_console_and_the_metrics_show_a_channel_that_is_down(site, telegram):
    connecting.connect_telegram(site.live, telegram.token, telegram.url)
    with site.caller("@operator") as http:
        assert 'wakeline_channel_up{channel="telegram"} 0.0' in http.get("/metrics").text
        assert "The telegram channel does not work" in http.get("/").text


def test_what_was_open_before_the_connection_comes_once_even_if_its_ping_was_handled(make_hosts, telegram):
    hosts = make_hosts()
    add(
        hosts.live,
        block("7", blocker=REGION),
        move("@qa", "input-required", "*", {"id": "9"}, body="I am stuck on it."),
    )
    approvals.ask(hosts.live.store, "@builder", ApprovalRequest("ap-1", "git push", "/work", "print", []))
    until(lambda: len(hosts.operator.inbox().pings) == 3)
    hosts.operator.ack(hosts.operator.inbox())
    hosts.live.post([(json.dumps(block("8", blocker=REGION)).encode(), Control())], wait=5)
    connecting.connect_telegram(hosts.live, telegram.token, telegram.url)
    hosts.start()
    pair(hosts.live, telegram, ANA)
    assert shown(telegram, "git push").buttons == ["Allow", "Deny"] and shown(telegram, "stuck on it")
    message = shown(telegram, "task '7'")
    telegram.press(ANA, message, "Asia")
    until(lambda: answers(hosts) and not message.buttons)
    assert len(telegram.messages(ANA)) == 1 + 4


def test_a_new_token_keeps_the_people_and_the_messages_that_wait(paired, telegram):
    hosts = paired()
    telegram.token = f"{telegram.token}x"
    add(hosts.live, mail("@builder", "@operator", "The keys are rotated."))
    until(lambda: "401" in (hosts.problem() or ""))
    assert wakeline(hosts.live, "connect", "telegram", "--token", "-", stdin=telegram.token.encode()).returncode == 0
    assert shown(telegram, "The keys are rotated.")


def test_disconnect_prints_what_was_not_delivered_and_leaves_no_key(paired, telegram):
    hosts = paired()
    telegram.trouble = 502
    add(hosts.live, mail("@builder", "@operator", "The keys are rotated."))
    until(lambda: hosts.operator.agents.explain("@operator").episodes)
    assert "The keys are rotated." in wakeline(hosts.live, "disconnect", "telegram").out
    store = hosts.live.store
    until(lambda: not store.redis.keys(f"{store.keys.prefix}channel-*:*"))


def test_a_sender_that_has_lost_its_turn_keeps_no_card_from_the_next(live, telegram):
    connecting.connect_telegram(live, telegram.token, telegram.url)
    (connection,) = channels.connections(live.store)
    telegram.say(ANA, "/start")
    channels.pair(live.store, connection, str(ANA.id), ANA.name)
    old, new = (Sender(live.store, Bot(connection), lambda duty=duty: duty) for duty in (False, True))
    cards.add(live.store, connection, [cards.Card("c", 0, "news", "The disk is full.", "")])
    for sender in (old, new, new):
        sender.step(0)
    assert [message.text for message in telegram.messages(ANA)] == ["The disk is full."]


def test_a_failure_that_was_retried_before_its_card_was_made_is_not_offered_again(make_hosts, telegram):
    hosts = make_hosts()
    add(hosts.live, assign(), move("@builder", "failed", task={"blocker": {"summary": "The disk is full."}}))
    until(lambda: hosts.operator.inbox().pings)
    hosts.operator.retry("7")
    connecting.connect_telegram(hosts.live, telegram.token, telegram.url)
    hosts.start()
    pair(hosts.live, telegram, ANA)
    ask(hosts, telegram, "8")
    assert not any("Retry" in message.buttons for message in telegram.messages(ANA))


def test_a_question_that_another_has_joined_says_so_and_later_who_answered(paired, telegram):
    hosts = paired()
    first = ask(hosts, telegram)
    add(hosts.live, block(blocker={"summary": "No key.", "requestedInput": "Which key?"}))
    until(lambda: first.text.startswith("A newer question has joined"))
    telegram.say(ANA, "Asia, and the old key.", reply_to=shown(telegram, "One answer settles all 2"))
    until(lambda: first.text.startswith("Answered by Ana"))


@pytest.mark.parametrize("address", ["http://127.0.0.1:186x9", "127.0.0.1:1", "http://me:secret@127.0.0.1:1"])
def test_a_mistyped_server_is_named(live, address):
    done = wakeline(live, "connect", "ntfy", "--server", address)
    assert done.returncode == 2 and "`--server` takes an address" in done.err
