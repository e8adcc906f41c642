import os
import re
import subprocess

import pytest

from tests.processes import WAKELINE, environment, until
from wakeline import Operator
from wakeline.runtime.demo import throwaway_swarm


@pytest.mark.parametrize("backend", ["throwaway Redis", "fakeredis"])
def test_the_demo_shows_a_question_a_remembered_plan_and_an_approval(backend):
    env = environment() | {"PATH": os.environ["PATH"] if backend != "fakeredis" else os.devnull}
    out = subprocess.run([WAKELINE, "demo"], env=env, capture_output=True, text=True, check=True).stdout
    script = re.search(r"I will call the script (\S+\.sh)", out)[1]
    story = ["scripted", backend, "2. French", f"written {script}", "Approval ap-", f"/bin/sh {script}", "[allowed]"]
    story += ["It printed: Bonjour le monde", "Refused (idle)", f"ran {script}", "@builder 3, @reviewer 1"]
    assert re.search(".*".join(map(re.escape, story)), out, re.DOTALL), out


@pytest.fixture
def operator():
    with throwaway_swarm(real_redis=True) as swarm:
        yield Operator(swarm=swarm)


def reaches(operator, state):
    until(lambda: operator.task("7").state == state)
    return operator.task("7")


def approval_asked(operator):
    operator.assign("7", "@builder", "Write a greeting.")
    reaches(operator, "input-required")
    operator.answer("7", "welsh.")
    return until(operator.approvals.list)[0]


@pytest.mark.parametrize("reason", ["", "Not today."])
def test_the_scripted_agent_fails_its_task_when_it_is_denied(operator, reason):
    operator.approvals.deny(approval_asked(operator).id, reason)
    assert "not allowed" in reaches(operator, "failed").history[-1].blocker.summary


def test_the_scripted_agent_goes_on_after_an_approval_that_outlasted_its_episode(operator):
    approval = approval_asked(operator)
    operator.agents.pause("@builder", kill=True)
    until(lambda: operator.logs.read("@builder").episode.ended_at)
    operator.approvals.allow(approval.id)
    operator.agents.resume("@builder")
    assert "only prints a greeting" in reaches(operator, "completed").history[-1].body


def test_the_scripted_agent_rejects_a_task_that_it_does_not_know(operator):
    operator.assign("7", "@builder", "Fix the login test.")
    assert "I am a script" in reaches(operator, "rejected").history[-1].body
