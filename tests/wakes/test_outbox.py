import errno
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
        ([[A], [B], [A]], [A, B, A]),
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
    for number, (name, raw) in enumerate(
        {"outbox.jsonl": A, "outbox-9.jsonl": B, "outbox-10.json": C, "outbox.jsonl.bak": A}.items()
    ):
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


def test_an_overwritten_report_keeps_its_place_among_the_other_files(outbox):
    for number, (name, raw) in enumerate([("outbox-1.json", A), ("outbox.jsonl", B), ("outbox.jsonl", C)]):
        outbox.path.with_name(name).write_bytes(raw)
        os.utime(outbox.path.with_name(name), (number, number))
        outbox.watch()
    assert sent(outbox) == [A, B, C]


def test_a_passing_error_is_not_taken_for_an_empty_outbox(outbox, monkeypatch):
    def too_many_files(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    outbox.path.write_bytes(A)
    with monkeypatch.context() as patched, pytest.raises(OSError, match="Too many"):
        patched.setattr(os, "open", too_many_files)
        sent(outbox)
