import json
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.processes import WAKELINE, environment, running, until
from tests.talk import wakeline
from tests.wakes.watching import HELD, is_gone, started
from wakeline import Client
from wakeline.client.swarm import private_url

BLOCK = '["wakeline", "block", "7", "--summary", "No region.", "--need", "Name the region."]'
SAVES_SLOWLY = """
    import signal
    def save(*_):
        time.sleep(3)
        open("saved", "w").close()
        sys.exit()
    signal.signal(signal.SIGTERM, save)
"""


@pytest.fixture
def up(home, tmp_path):
    @contextmanager
    def start(command):
        config = tmp_path / "wakeline.toml"
        agents = "".join(f"[agents.{name}]\ncommand = {json.dumps(command)}\n" for name in ("builder", "qa"))
        config.write_text(f'{agents}[agents.operator]\ncommand = ["sh", "-c", "cat >> phone"]\n[timing]\nsettle = 0\n')
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with running(WAKELINE, "up", env=environment(home=home, config=config, http_port=0), **pipes) as process:
            assert "is up" in process.stdout.readline()
            wakeline(None, "assign", "7", "@builder", "Deploy.", home=home)
            ((process.agent, _, _),) = started(tmp_path, 1)
            yield process

    return start


def log_line(process, words):
    return next(line for line in process.stderr if words in line)


def test_one_ctrl_c_starts_nothing_new_and_waits_until_the_last_block_is_heard(up, home, script, tmp_path):
    with up(script(f"{HELD}    subprocess.run({BLOCK}, check=True)")) as process:
        process.send_signal(signal.SIGINT)
        assert "@builder" in log_line(process, "waiting for")
        assert wakeline(None, "assign", "8", "@qa", "Test.", home=home).returncode == 0
        (tmp_path / "go").touch()
        assert process.wait(30) == 0
    assert len(started(tmp_path, 1)) == 1 and "Name the region." in (tmp_path / "phone").read_text()


def test_a_second_ctrl_c_stops_the_agents(up, script, tmp_path):
    with up(script(SAVES_SLOWLY.replace("sleep(3)", "sleep(60)") + HELD)) as process:
        process.send_signal(signal.SIGINT)
        log_line(process, "waiting for")
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0 and is_gone(process.agent)


def test_sigterm_lets_an_agent_save_even_behind_a_wrapper_that_dies_at_once(up, script, tmp_path):
    with up(["sh", "-c", '"$@"; true', "sh", *script(SAVES_SLOWLY + HELD)]) as process:
        process.terminate()
        assert process.wait(20) == 0 and (tmp_path / "saved").exists()


def test_work_goes_on_when_the_pipe_that_takes_the_log_closes(up, home, script, tmp_path):
    with up(script(f"{HELD}    subprocess.run({BLOCK}, check=True)")) as process:
        process.stdout.close()
        process.stderr.close()
        assert wakeline(None, "send", "--to", "@builder", "--body", "Mind the CDN.", "--quiet", home=home).out
        (tmp_path / "go").touch()
        until((tmp_path / "phone").exists)
        process.terminate()
        assert process.wait(20) == 0


def test_work_goes_on_when_nobody_reads_the_log(up, home, script):
    with up(script(HELD)) as process, Client("@qa", redis_url=private_url(home)) as client:
        outcomes = {
            client.send(to="@builder", body="Note.", messageId=f"{number:x>200}").outcome for number in range(600)
        }
        assert outcomes == {"delivered"}
        process.terminate()
        assert process.wait(20) == 0
