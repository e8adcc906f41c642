"""Fixtures for tests that run real triggers."""

import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from wakeline.wakes.host import Host

QUICK = {"settle": 0, "retries": [0.05], "lease": 2}


@pytest.fixture
def script(tmp_path):
    """Turns Python source into a command."""

    def write(source):
        path = tmp_path / f"agent{len(list(tmp_path.glob('agent*.py')))}.py"
        path.write_text("import json, os, subprocess, sys, time\n" + textwrap.dedent(source))
        return [sys.executable, "-S", str(path)]

    return write


@pytest.fixture
def hosted(make_live):
    """Makes a live swarm with its triggers running in this process."""
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:

        def make(timing=None, concurrency=8, **agents):
            everyone = {"lead": {}, "builder": {}} | agents
            live = make_live(
                agents=everyone, timing=QUICK | (timing or {}), concurrency=concurrency, console_url="http://console"
            )
            pool.submit(Host(live, live.settings.triggers()).run, stop)
            return live

        yield make
        stop.set()


@pytest.fixture
def receiver():
    """Answers with the statuses in `replies`, then with 200. A status of None never answers.

    `refuses` may give a status for a body, and `headers` go with every answer.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append((self.path, dict(self.headers), body))
            if status := server.replies.pop(0) if server.replies else server.refuses(body) or 200:
                self.send_response(status)
                for name, value in server.headers.items():
                    self.send_header(name, value)
                self.end_headers()
            else:
                self.rfile.read()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.address = [], [], f"127.0.0.1:{server.server_port}"
        server.refuses, server.headers = lambda body: None, {"Location": "/elsewhere"}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
