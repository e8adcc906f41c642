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
    assert shown[:3] == ["--- /work/a.py", "+++ /work/a.py", "@@ line 498 @@"]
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
