import json

from tests.processes import until
from tests.talk import add, assign, block, dead, kinds, mail, pings, reasons
from tests.wakes.watching import episodes


def test_the_outbox_is_sent_as_the_agent_and_a_broken_line_reaches_the_operator(hosted, script):
    lines = json.dumps(block(sender="@lead")) + '\r\n\r\n{"to": "@lead", oops\n'
    live = hosted(
        builder={"command": script(f"open(os.environ['WAKELINE_OUTBOX'], 'a').write({lines!r}); sys.exit(75)")}
    )
    add(live, assign())
    assert episodes(live)[0].ending == "later"
    assert [(p["kind"], p.get("sender") or p["from"]) for p in pings(live, "@operator")] == [
        ("blocked", "@builder"),
        ("refused", "@builder"),
    ]
    assert (reasons(live), dead(live)[0]["envelope"]) == (["malformed"], b'{"to": "@lead", oops')
    until(lambda: kinds(live, "@builder") == ["(blocked)", "refused"])


def test_a_command_that_says_nothing_of_its_task_asks_with_the_last_words_on_its_standard_output(hosted):
    live = hosted(builder={"command": ["sh", "-c", "echo Which region?; echo A banner. >&2"]})
    add(live, assign())
    (told,) = until(lambda: pings(live, "@operator"))
    assert (told["kind"], told["task"]["id"], told["blocker"]["requestedInput"]) == ("blocked", "7", "Which region?")


def test_the_prompt_of_a_second_try_gives_the_attempt(hosted, script, tmp_path):
    command = script("""
        print(sys.stdin.read())
        sys.exit(json.load(open(os.environ["WAKELINE_DIGEST"]))["attempt"] == 1)
    """)
    live = hosted(builder={"command": command})
    add(live, mail())
    assert ["This is attempt 2" in episode.output for episode in episodes(live, 2)] == [False, True]


def test_two_agents_that_answer_each_other_for_ever_are_slowed_and_reported(hosted, script):
    command = script("""
        for ping in json.load(open(os.environ["WAKELINE_DIGEST"]))["pings"]:
            reply = {"to": ping["from"], "body": "And what do you think?"}
            print(json.dumps(reply), file=open(os.environ["WAKELINE_OUTBOX"], "a"))
    """)
    live = hosted(lead={"command": command}, builder={"command": command})
    add(live, mail())
    assert "slowed down" in until(lambda: pings(live, "@operator"))[0]["subject"]
    assert max(len(episodes(live, 5)), len(episodes(live, 5, "@lead"))) <= 7
