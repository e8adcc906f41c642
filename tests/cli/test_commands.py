import json
import subprocess
import sys
from secrets import token_hex

import pytest

from tests.processes import WAKELINE, environment, free_port, running, until
from tests.talk import add, assign, block, dead, env_for, kinds, mail, move, pings, reasons, wakeline
from wakeline import Client, Operator

ESCAPES = "\x1b]0;owned\x07\x9b2J\r\u202e"


def test_a_task_lives_through_the_shell(live):
    steps = [
        ("@lead", "assign", "7", "@builder", "Deploy it.", "--expires", "4h"),
        ("@builder", "block", "7", "--summary", "No region.", "--need", "Name it.", "--message-id", "b-17"),
        (None, "blocked"),
        (None, "answer", "7", "Use eu-west."),
        ("@builder", "inbox", "--wait", "--ack"),
        ("@builder", "done", "7", "Deployed."),
        (None, "task", "#7"),
        (None, "explain", "b-17"),
        (None, "explain", "@lead"),
        (None, "status"),
    ]
    results = [wakeline(live, *arguments, agent=agent) for agent, *arguments in steps]
    assert [result.returncode for result in results] == [0] * len(steps)
    for index, text in {
        2: "wakeline answer --block=b-17 7",
        4: "> Use eu-west.",
        6: "is completed",
        7: "woke @operator",
        8: "@lead is due",
        9: "4 delivered",
    }.items():
        assert text in results[index].out
    assert kinds(live, "@builder") == []


def test_a_blocker_shows_under_its_labels_with_further_lines_indented(live):
    Client(swarm=live).send(block(blocker={"summary": "No region.\nNone at all.", "retry": "Tomorrow."}))
    assert wakeline(live, "blocked").out.splitlines()[1:5] == [
        "    What is wrong: No region.",
        "                   None at all.",
        "    The question:  Name the region.",
        "    When to retry: Tomorrow.",
    ]


def test_the_commands_are_defined_without_importing_redis_or_pydantic():
    script = "import sys, wakeline.cli; wakeline.cli.build(); print(*{'redis', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split() == []


def test_exit_codes_tell_the_outcomes_apart(live, server):
    note = ("send", "--to", "@qa", "--body", "Retry the tests.")
    unreachable = wakeline(None, *note, redis_url=f"redis://127.0.0.1:{free_port()}")
    results = [
        wakeline(live, *note),
        wakeline(live, "cancel", "nothing"),
        wakeline(live, "block", "7"),
        unreachable,
        wakeline(None, *note, "--wait", "0.05", redis_url=server.url, swarm=token_hex(6)),
    ]
    assert [result.returncode for result in results] == [0, 1, 2, 3, 4]
    assert unreachable.err.count("\n") == 1


def test_a_bad_line_is_reported_by_number_and_the_others_are_sent(live):
    done = wakeline(live, "send", "-", stdin=f"{json.dumps(mail())}\n\n{{oops\n{json.dumps(block())}\n".encode())
    assert [line.split()[:3] for line in done.out.splitlines()] == [
        ["line", "1:", "delivered"],
        ["line", "3:", "dead-lettered"],
        ["line", "4:", "delivered"],
    ]
    assert done.returncode == 1


def test_a_line_on_an_open_pipe_is_sent_at_once(live):
    with running(WAKELINE, "send", "-", env=env_for(live), stdin=subprocess.PIPE) as process:
        process.stdin.write(json.dumps(block()).encode() + b"\n")
        process.stdin.flush()
        assert until(lambda: kinds(live, "@operator")) == ["blocked"]


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_agents_text_cannot_drive_the_terminal_and_json_is_json(live, flags):
    hostile = block(ESCAPES + "7", blocker={"summary": ESCAPES}, subject=ESCAPES, messageId=ESCAPES + "m", note=ESCAPES)
    Client(swarm=live).send_many([hostile, move("@b", ESCAPES, body=ESCAPES), ESCAPES.encode()])
    letter = dead(live)[-1]["id"].decode()
    for command in (
        ["inbox"],
        ["blocked"],
        ["task", ESCAPES + "7"],
        ["explain", ESCAPES + "m"],
        ["dead", "list"],
        ["dead", "show", letter],
    ):
        out = wakeline(live, *command, *flags).out
        assert "owned" in out and not set(out) & set("\x1b\x07\x9b\r\u202e")
        assert not flags or json.loads(out)


def test_dead_letters_are_mended_and_bulk_discards_ask_first(live):
    Client(swarm=live).send_many([move("@builder", "blocked"), mail(to="@all"), mail(to="*")])
    letter = dead(live)[0]["id"].decode()
    assert json.loads(wakeline(live, "dead", "show", letter, "--raw").stdout)["task"]["state"] == "blocked"
    mend = (
        "dead",
        "replay",
        letter,
        "--to",
        "@lead",
        "--set",
        'task.blocker={"summary": "a"}',
        "--set",
        "task.blocker.requestedInput=5",
    )
    assert [wakeline(live, *mend).returncode for _ in range(2)] == [0, 1]
    assert kinds(live, "@lead") == ["(refused)", "blocked"]
    wakeline(live, "dead", "discard", "--reason", "broadcast", stdin=b"n\n")
    assert reasons(live) == ["broadcast", "broadcast"]
    wakeline(live, "dead", "discard", "--reason", "broadcast", "--since", "1h", stdin=b"y\n")
    assert reasons(live) == []


def test_tail_follows_new_dead_letters(live):
    command = (WAKELINE, "dead", "tail", "--json", "--from", "qa")
    with running(*command, env=env_for(live), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        add(live, mail(to="@all"), mail("@qa", "@all"))
        assert json.loads(process.stdout.readline())["from"] == "@qa"


def test_tokens_are_made_listed_and_revoked_and_never_stored(live):
    token = wakeline(live, "token", "create", "Builder").out.strip()
    (listed,) = json.loads(wakeline(live, "token", "list", "--json").out)
    assert listed["agent"] == "@builder" and token not in str(live.store.redis.hgetall(live.store.keys.tokens))
    assert [wakeline(live, "token", "revoke", listed["id"]).returncode for _ in range(2)] == [0, 1]


def test_doctor_names_each_fault_with_its_fix(live, tmp_path):
    Client(swarm=live).send(assign(to="@gone"))
    config = tmp_path / "wakeline.toml"
    config.write_text('[agents.builder]\ncommand = ["no-such-thing"]\n')
    done = wakeline(live, "doctor", "--json", config=config)
    findings = [finding for finding in json.loads(done.out) if finding["level"] != "ok"]
    for text in ("append-only", "no-such-thing", "operator has no trigger", "but has pings: 1", "open tasks: 7"):
        assert any(text in finding["text"] and finding["fix"] for finding in findings), text
    assert done.returncode == 1


def test_doctor_wakes_an_agent_for_real(live):
    with running(WAKELINE, "trigger", "@operator", "--", "true", env=env_for(live)):
        assert "@operator was woken, and finished" in wakeline(live, "doctor", "--wake", "@operator").out


def test_init_writes_a_private_file_and_does_not_overwrite(tmp_path):
    path = tmp_path / "wakeline.toml"
    assert [wakeline(None, "init", config=path).returncode for _ in range(2)] == [0, 2]
    assert path.stat().st_mode & 0o077 == 0


def test_the_shell_completes_commands():
    env = environment() | {"_WAKELINE_COMPLETE": "complete_bash", "COMP_WORDS": "wakeline blo", "COMP_CWORD": "1"}
    assert subprocess.run([WAKELINE], env=env, capture_output=True, text=True).stdout.split() == ["block", "blocked"]


def test_options_are_offered_shown_and_chosen_by_number(live):
    ask = ("block", "7", "--summary", "Stuck.", "--need")
    wakeline(live, *ask, "Which account?", "--option", "ours", agent="@builder")
    wakeline(live, *ask, "Which region?", "--option", "eu-west", "--option", "us-east", agent="@builder")
    for command in (["blocked"], ["task", "7"]):
        out = wakeline(live, *command).out
        assert all(part in out for part in ("2. us-east", "from @builder, still open", "- ours", "--option NUMBER 7"))
    assert [wakeline(live, "answer", "7", *flags).returncode for flags in ([], ["--option", "3"])] == [2, 2]
    assert wakeline(live, "answer", "7", "--option", "2").returncode == 0
    assert pings(live, "@builder")[-1]["choice"] == "us-east"
    assert "The option chosen: us-east" in wakeline(live, "task", "7").out
    late = wakeline(live, "answer", "7", "--option", "1")
    assert late.returncode == 1 and "answered by @operator" in late.err


def test_to_and_cc_can_be_repeated(live):
    wakeline(live, "block", "7", "--summary", "a", "--need", "b", "--to", "@lead", "--to", "@qa", agent="@builder")
    wakeline(
        live, "send", "--to", "@lead", "--to", "@qa", "--cc", "@docs", "--cc", "@web", "--body", "Hold the release."
    )
    assert [kinds(live, agent) for agent in ("@lead", "@qa")] == [["blocked", "message"]] * 2
    assert [kinds(live, agent) for agent in ("@docs", "@web")] == [["(message)"]] * 2


@pytest.mark.parametrize("expires", ["4h", "2099-01-02T15:00Z"])
def test_an_assignment_with_a_deadline_is_a_duplicate_when_it_is_run_again(live, expires):
    command = ("assign", "7", "@builder", "Deploy it.", "--expires", expires, "--message-id", "a1")
    assert [wakeline(live, *command).out.split()[0] for _ in range(2)] == ["delivered", "duplicate"]
    assert Client(swarm=live).task(7).expires_at


def test_no_receipt_says_that_it_woke_a_paused_agent(live):
    Operator(swarm=live).agents.pause("@builder")
    Client(swarm=live).send_many([mail(to="@all")])
    replay = ("dead", "replay", dead(live)[0]["id"].decode(), "--to", "@builder")
    note = ("send", "--from", "@lead", "--to", "@builder", "--body", "Hold the release.", "--message-id", "m1")
    for command in (note, ("explain", "m1"), replay):
        out = wakeline(live, *command).out
        assert "woke nobody; held @builder" in out and "wakeline resume @builder" in out, command


def test_a_dry_run_does_not_say_that_it_would_wake_a_paused_agent(live):
    Operator(swarm=live).agents.pause("@builder")
    Client(swarm=live).send_many([mail(to="@all")])
    out = wakeline(live, "dead", "replay", dead(live)[0]["id"].decode(), "--to", "@builder", "--dry-run").out
    assert "woke nobody; held @builder" in out


def test_repeated_refused_distress_is_counted_and_leaves_the_list_once_answered(live):
    Client(swarm=live).send_many([move("@builder", "blocked", body="No region.")] * 3)
    assert "sent 3 times" in wakeline(live, "blocked").out
    wakeline(live, "answer", "7", "Use eu-west.")
    assert wakeline(live, "blocked").out == "Nothing is blocked.\n"


def test_a_task_shows_a_result_that_came_under_another_key(live):
    Client(swarm=live).send_many([assign(), move("@builder", "completed", result="It is deployed.")])
    assert "> result: It is deployed." in wakeline(live, "task", "7").out


def test_a_long_queue_is_shown_and_cleared_whole(live):
    Client(swarm=live).send_many([mail(body=f"Look at part {number}.") for number in range(450)])
    assert wakeline(live, "inbox", "@builder", "--all").returncode == 2
    assert wakeline(live, "inbox", "@builder", "--ack", "--all").out.count("Look at part") == 450
    assert kinds(live, "@builder") == []
