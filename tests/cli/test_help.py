"""What holds for every command, including those that are added later."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from wakeline.cli import build


def walk(command, path=()):
    yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from walk(below, (*path, name))


ROOT = get_command(build())
COMMANDS = dict(walk(ROOT))
every_command = pytest.mark.parametrize("path", COMMANDS, ids=" ".join)


def parse(words):
    """Parse a command line as the real command does, and run nothing. Returns the last command's context."""
    context = ROOT.make_context("wakeline", list(words))
    context.invoke(ROOT.callback, **context.params)
    while hasattr(context.command, "commands"):
        name, command, rest = context.command.resolve_command(context, [*context._protected_args, *context.args])
        context = command.make_context(name, rest, parent=context)
    return context


def examples(path):
    lines = [line for line in COMMANDS[path].help.splitlines() if line.startswith("Example:")]
    for shell in re.findall("`(.*?)`", " ".join(lines)):
        yield shlex.split(shell.rpartition("wakeline ")[2].removesuffix(")"))


@every_command
def test_its_help_has_an_example_of_it_that_parses(path):
    reached = [tuple(parse(words).command_path.split()[1:]) for words in examples(path)]
    assert reached and all(each[: len(path)] == path for each in reached)


@every_command
def test_the_swarm_can_be_named_after_it(path):
    flags = ["--swarm", "blue", "--config=a.toml", "--redis-url", "redis://127.0.0.1:1"]
    words = next(examples(path))
    place = words.index("--") if "--" in words else len(words)
    words[place:place] = flags
    assert parse(words).obj == {"swarm": "blue", "config": Path("a.toml"), "redis_url": "redis://127.0.0.1:1"}


def test_each_place_counts_and_the_last_wins():
    context = parse(["--swarm", "a", "--config", "a.toml", "dead", "--swarm", "b", "list"])
    assert context.obj == {"swarm": "b", "config": Path("a.toml"), "redis_url": None}


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("trigger @builder -- claude --config y", "words", ["@builder", "claude", "--config", "y"]),
        ("send --body --swarm --to @qa", "body", "--swarm"),
        ("done 7 -- --redis-url", "result", "--redis-url"),
    ],
)
def test_words_that_only_look_like_those_options_are_left_alone(line, name, value):
    context = parse(shlex.split(line))
    assert context.params[name] == value and not any(context.obj.values())
