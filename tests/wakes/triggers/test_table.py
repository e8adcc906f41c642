import subprocess
import sys

import pytest

from wakeline.settings import TRIGGER_KINDS, AgentSettings
from wakeline.wakes.triggers import TRIGGERS, trigger_for


def test_every_kind_that_the_settings_accept_has_a_trigger():
    assert set(TRIGGERS) == set(TRIGGER_KINDS)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({}, None),
        ({"command": ["true"]}, None),
        ({"command": ["no-such-thing"]}, "Its command no-such-thing is not found or cannot be run."),
        ({"command": ["true"], "cwd": "/no-such-thing"}, "Its folder /no-such-thing does not exist."),
        ({"webhook": "http://127.0.0.1/hook"}, None),
        ({"notify": ["json://127.0.0.1/", "s3cret://"]}, "Entry 2 of `notify` is not a URL that Apprise knows."),
    ],
)
def test_a_trigger_says_what_would_keep_it_from_starting(keys, problem):
    assert trigger_for(AgentSettings(**keys)).problem() == problem


def test_a_host_does_not_import_the_libraries_of_triggers_that_it_has_not_used():
    source = "import sys, wakeline.wakes.host; print(*{'apprise', 'httpx', 'standardwebhooks'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", source], text=True).split() == []
