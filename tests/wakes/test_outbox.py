import json
import os

import pytest

from wakeline.wakes.outbox import Outbox

A, B, C = (json.dumps({"body": letter}).encode() for letter in "abc")


@pytest.fixture
def outbox(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Outbox(tmp_path / "workspace", tmp_path / "rescued")


def sent(outbox):
    return [raw for group in outbox.envelopes() for raw in group]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ([[A], [B]], [A, B]),
        ([[A], [A, B]], [A, B]),
        ([[A], [], [A, B]], [A, B]),
        ([[A], [B], [B, C]], [A, B, C]),
        ([[A, A]], [A, A]),
        ([[b'{"body": oops'], [A]], [A]),
        ([[A], [b'{"body": oops']], [A, b'{"body": oops']),
    ],
)
def test_each_report_arrives_once_however_the_file_was_rewritten(outbox, versions, expected):
    for number, lines in enumerate(versions):
        outbox.path.write_bytes(b"\n".join(lines))
        os.utime(outbox.path, (number, number))
        outbox.watch()
    assert sent(outbox) == sent(outbox) == expected


def test_further_files_are_sent_in_the_order_of_their_writing(outbox):
    for number, (name, raw) in enumerate({"outbox.jsonl": A, "outbox-9.jsonl": B, "outbox-10.json": C}.items()):
        outbox.path.with_name(name).write_bytes(raw)
        os.utime(outbox.path.with_name(name), (number, number))
    assert sent(outbox) == [A, B, C]


@pytest.mark.parametrize(
    "make",
    [os.symlink, os.link, lambda _, path: os.mkfifo(path), lambda _, path: path.mkdir()],
    ids=["symlink", "hard link", "pipe", "folder"],
)
def test_only_a_regular_file_is_read(outbox, tmp_path, make):
    (tmp_path / "private").write_bytes(A)
    make(tmp_path / "private", outbox.path)
    outbox.watch()
    outbox.path.with_name("outbox-2.jsonl").write_bytes(B)
    assert sent(outbox) == [B]
