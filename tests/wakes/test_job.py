import sys
from pathlib import Path

from tests.processes import running
from tests.talk import add, assign, env_for, kinds
from tests.wakes.watching import episodes


def test_a_stock_rq_worker_runs_the_episode(live, tmp_path):
    config = tmp_path / "wakeline.toml"
    config.write_text('[agents.builder]\ncommand = ["sh", "-c", "wakeline done 7 Deployed."]\n')
    add(live, assign() | {"priority": "high"})
    env = env_for(live, config=config) | {"WAKELINE_REDIS_URL": ""}
    rq = [Path(sys.executable).with_name("rq"), "worker", "-S", "json", "-u", live.settings.redis_url]
    with running(*rq, f"wakeline-{live.settings.swarm}-builder", env=env) as process:
        assert episodes(live)[0].ending == "succeeded"
        process.kill()
    assert kinds(live, "@lead") == ["closed"]
