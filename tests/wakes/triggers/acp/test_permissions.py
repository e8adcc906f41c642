from pathlib import Path

import pytest

from wakeline.wakes.triggers.acp.permissions import choose, deed_of
from wakeline.wakes.triggers.acp.questions import question_of


def deed(**call):
    return deed_of(call, Path("/work"))


def edit(old, new, path="/work/a.py"):
    return deed(kind="edit", title="Edit", content=[{"type": "diff", "path": path, "oldText": old, "newText": new}])


def by_title(text):
    return deed(kind="execute", title="make", content=[{"type": "content", "content": {"type": "text", "text": text}}])


def test_an_edit_is_shown_as_a_diff_with_its_place_even_in_a_large_file():
    lines = [f"line {number}\n" for number in range(100_000)]
    shown = edit("".join(lines), "".join([*lines[:500], "new\n", *lines[501:]])).text.splitlines()
    assert shown[:3] == ["--- /work/a.py", "+++ /work/a.py", "@@ -498,7 +498,7 @@"]
    assert shown[3:] == [
        " line 497",
        " line 498",
        " line 499",
        "-line 500",
        "+new",
        " line 501",
        " line 502",
        " line 503",
    ]


def test_two_small_changes_far_apart_make_a_small_diff():
    text = "".join(f"line {number}\n\n" for number in range(2_000))
    assert len(edit(text, f"first\n{text}last\n").text) < 200


def test_a_write_with_no_old_text_is_not_passed_off_as_a_new_file():
    assert edit(None, "x").text == "Writes all of /work/a.py, in place of anything that is there:\n+x"


def test_a_deletion_and_a_move_are_named():
    assert edit("a", "").text == "Empties or deletes /work/a.py:\n-a"
    diff = {"type": "diff", "path": "/work/a.py", "oldText": "a", "newText": "b"}
    moved = deed(kind="edit", content=[diff], locations=[{"path": "/work/m.py"}, {"path": "/work/a.py"}])
    assert "also moves or removes /work/m.py" in moved.text and moved.fingerprint != edit("a", "b").fingerprint


def test_a_carriage_return_is_spelled_out():
    assert deed(rawInput={"command": "echo a \\\r\nreboot"}).text == "echo a \\\\r\nreboot"


def test_another_tool_is_named_and_is_never_taken_for_the_shell_or_for_its_namesake():
    def of_server(name, text="{}"):
        meta = {"gemini-cli": {"mcp": {"server_name": name, "tool_name": "sql"}}}
        return deed(kind="other", title="drop table a", _meta=meta, content=[{"content": {"text": text}}])

    assert of_server("prod").text.startswith("With the tool prod sql:\ndrop table a")
    assert of_server("prod").fingerprint == of_server("prod").fingerprint != of_server("staging").fingerprint
    assert of_server("prod", "[Payload omitted]").fingerprint != of_server("prod", "[Payload omitted]").fingerprint
    remote = deed(kind="other", name="mcp__prod__exec", title="exec", rawInput={"command": "ls", "cwd": "/"})
    assert remote[:2] == ('With the tool mcp__prod__exec:\nexec\ncommand: "ls"\ncwd: "/"', "/work")


def test_only_an_identical_edit_has_the_same_fingerprint():
    edits = [edit("a", "b"), edit("a", "c"), edit("a", "b\n"), edit("x", "b"), edit("a", "b", "/work/b.py")]
    assert len({each.fingerprint for each in [*edits, edit("a", "b")]}) == len(edits)


def test_an_edit_that_shows_no_change_is_like_no_other():
    first, second = (deed(kind="edit", title="Edit files", locations=[{"path": "/work/a.py"}]) for _ in range(2))
    assert first.fingerprint != second.fingerprint and "/work/a.py\nThe agent does not show" in first.text


def test_every_argument_beside_a_command_is_shown_and_counts_but_a_remark_is_only_shown():
    plain, remarked = deed(rawInput={"command": "make"}), deed(rawInput={"command": "make", "description": "Build."})
    unboxed = deed(rawInput={"command": "make", "dangerouslyDisableSandbox": True})
    assert plain.fingerprint == remarked.fingerprint != unboxed.fingerprint
    assert (remarked.text, unboxed.text) == ("make\nThe agent says: Build.", "make\ndangerouslyDisableSandbox: true")


def test_a_request_with_only_a_title_and_a_text_is_told_apart_by_its_folder():
    assert by_title("[in a] (Build.)").fingerprint == by_title("[in a]").fingerprint != by_title("[in b]").fingerprint


def test_allow_always_is_never_chosen_even_if_it_is_the_only_way_to_allow():
    assert choose({"options": [{"optionId": "1", "kind": "allow_always"}]}, "allow_once") == {"outcome": "cancelled"}


@pytest.mark.parametrize(
    ("properties", "text", "options"),
    [
        ({"go": {"type": "boolean"}}, "Well?", ["Yes", "No"]),
        ({"name": {"type": "string", "title": "A name"}}, "Well?\nA name", []),
        (
            {"q": {"oneOf": [{"const": "eu", "description": "Europe"}, {"const": "us"}]}},
            "Well?\n- eu: Europe",
            ["eu", "us"],
        ),
        ({"a": {"enum": ["x", "y"]}, "b": {"enum": ["x", "z"]}}, "Well?\na\n- x\n- y\nb\n- x\n- z", []),
    ],
)
def test_a_form_with_one_choice_has_options_and_any_other_is_written_out(properties, text, options):
    assert question_of({"message": "Well?", "requestedSchema": {"properties": properties}}) == (text, options)
