"""What Wakeline adds to an episode, beside a bare ACP client that has no MCP server and keeps no record."""

import json
import os
import signal
import statistics
import subprocess
import time

from tests.agents.model import Reply
from tests.benchmarks.rig import timed_ms
from tests.processes import until
from wakeline import Client, Operator

ROUNDS = 9
MOST_ADDED_MS = 300


def bare_episode(project, session_id=None):
    """Returns the session's id."""
    known, pipes = project.program.known, {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    place = {"cwd": project.checkout, "env": project.environment, "start_new_session": True}
    with subprocess.Popen(known.acp, stderr=subprocess.DEVNULL, text=True, **pipes, **place) as agent:

        def call(method, **parameters):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": parameters}
            print(json.dumps(request), file=agent.stdin, flush=True)
            return next(reply for reply in map(json.loads, agent.stdout) if reply.get("id") == method)["result"]

        abilities = call("initialize", protocolVersion=1, clientCapabilities={})["agentCapabilities"]
        session = {"cwd": str(project.checkout), "mcpServers": []}
        if session_id:
            resume = "session/resume" if "resume" in abilities.get("sessionCapabilities", {}) else "session/load"
            call(resume, sessionId=session_id, **session)
        else:
            session_id = call("session/new", **session)["sessionId"]
        call("session/set_mode", sessionId=session_id, modeId=known.mode)
        call("session/prompt", sessionId=session_id, prompt=[{"type": "text", "text": "Read this."}])
        os.killpg(agent.pid, signal.SIGTERM)
    return session_id


def go_through(project):
    """Time both in turns, each resuming its conversation. Ours runs from the send to the episode's record."""
    with project.up(timing={"space_after": 1_000}):
        url = f"unix://{project.wakeline('home').strip()}/redis.sock"
        lead, operator = Client("@lead", redis_url=url), Operator(redis_url=url)

        def latest_end():
            episodes = operator.agents.explain("@builder", episodes=1).episodes
            return episodes[0].ended_at if episodes else None

        def episode():
            before = latest_end()
            lead.send(to="@builder", body=f"Read note {time.time()}.", priority="high")
            until(lambda: latest_end() not in (before, None), every=0.02)

        project.model.follow(*[Reply("I have read it.")] * (ROUNDS + 1) * 2)
        episode()
        session_id, ours, bare = bare_episode(project), [], []
        for _ in range(ROUNDS):
            ours.append(timed_ms(episode))
            bare.append(timed_ms(lambda: bare_episode(project, session_id)))
    mine, theirs = statistics.median(ours), statistics.median(bare)
    verdict = "met" if mine - theirs < MOST_ADDED_MS else "missed"
    return f"{mine:.0f} ms, beside {theirs:.0f} ms: adds {mine - theirs:.0f} ms; < {MOST_ADDED_MS} ms {verdict}"
