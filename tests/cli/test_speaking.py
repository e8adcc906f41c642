import codecs
import json
import re

import pytest

from tests.talk import assign, mail, send, wakeline
from wakeline import Client
from wakeline.cli.assignment import read_assignment
from wakeline.cli.long_text import text_or_file
from wakeline.errors import UsageError


@pytest.fixture
def lead(swarm):
    send(swarm, assign("@odd"), mail(to="@qa"))
    return swarm.client("@lead")


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        (["7", "@builder", "Fix it."], ("7", "@builder", "Fix it.")),
        (["7", "newcomer"], ("7", "newcomer", "")),
        (["builder", "qa"], ("builder", "qa", "")),
        (["@builder", "Fix it."], (None, "@builder", "Fix it.")),
        (["@builder", "Deploy"], (None, "@builder", "Deploy")),
        (["@builder", "@qa found a bug."], (None, "@builder", "@qa found a bug.")),
        (["@newcomer", "-"], (None, "@newcomer", "-")),
        (["builder", "Fix it."], (None, "builder", "Fix it.")),
        (["@odd", "newcomer"], ("@odd", "newcomer", "")),
        (["@lead/m1", "newcomer"], ("@lead/m1", "newcomer", "")),
        (["@new-id", "@qa"], ("@new-id", "@qa", "")),
        (["@builder", "qa", "Fix it."], ("@builder", "qa", "Fix it.")),
    ],
)
def test_the_words_of_assign_mean_what_they_plainly_say(lead, words, meaning):
    assert read_assignment(lead, words, has_file=False) == meaning


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["7"], "name the assignee"),
        (["7", "Fix it."], "name the assignee"),
        (["@builder", "qa"], "both agents"),
        (["@builder", "Fix", "it"], "in quotes"),
        (["7", "@builder", "Fix", "it"], "in quotes"),
    ],
)
def test_words_that_are_not_plain_are_refused(lead, words, advice):
    with pytest.raises(UsageError, match=advice):
        read_assignment(lead, words, has_file=False)


def test_a_made_up_id_is_printed_and_so_again_for_a_duplicate(live):
    outs = [wakeline(live, "assign", "@builder", "Fix it.", "--message-id", "a1").out for _ in range(2)]
    assert [out.split()[0] for out in outs] == ["delivered", "duplicate"]
    (task_id,) = {re.search(r"task (\w+);", out)[1] for out in outs}
    assert Client(swarm=live).task(task_id).history[0].body == "Fix it."
    assert wakeline(live, "assign", "@builder").returncode == 2


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_gives_the_same_text_however_it_was_saved(tmp_path, start, line_end):
    (tmp_path / "text").write_bytes(start + f"  Größe{line_end}{line_end}two{line_end}".encode())
    assert text_or_file("", tmp_path / "text") == "  Größe\n\ntwo"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("é".encode() * 2_000_000, "too large"),
        ("Größe".encode("latin-1"), "not UTF-8"),
        ("Done.".encode("utf-16-le"), "not UTF-8"),
        (codecs.BOM_UTF8 + b"\r\n", "is empty"),
        (None, "Cannot read"),
    ],
    ids=["large", "latin-1", "utf-16", "empty", "missing"],
)
def test_a_file_that_no_message_could_carry_is_refused_with_the_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "text").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        text_or_file("", tmp_path / "text")


def test_each_move_takes_its_text_from_a_file_or_standard_input(live, tmp_path):
    path = tmp_path / "text.md"
    path.write_text("From a file.\n")

    def run(agent, *words):
        done = wakeline(live, *words, "--json", agent=agent, stdin=b"From a pipe.\r\n")
        return json.loads(done.out)["taskId"]

    first = run("@lead", "assign", "@builder", "--file", path)
    run("@builder", "block", first, "--file", "-", "--need", "Which?")
    run("@lead", "answer", first, "-")
    run("@builder", "block", first, "--summary", "Stuck.", "--need", "Where?", "--file", path)
    run("@builder", "fail", first, "--file", path)
    second = run("@lead", "retry", first, "Try again.")
    assert wakeline(live, "done", second, "Both.", "--file", path).returncode == 2
    run("@builder", "done", second, "--file", "-")

    history = [item for task_id in (first, second) for item in Client(swarm=live).task(task_id).history]
    assert [(item.body, item.blocker and item.blocker.summary) for item in history] == [
        ("From a file.", None),
        ("", "From a pipe."),
        ("From a pipe.", None),
        ("From a file.", "Stuck."),
        ("", "From a file."),
        (f"Why task '{first}' is tried again: Try again.\n\nFrom a file.", None),
        ("From a pipe.", None),
    ]
