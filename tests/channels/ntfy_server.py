"""A real ntfy server on loopback, and the phone that is subscribed to it."""

import json
import os
import secrets
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.processes import free_port, until


class Ntfy:
    def __init__(self, folder, private=False):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        self.token = f"tk_{secrets.token_hex(15)[:29]}" if private else None
        options = {
            "listen-http": address,
            "base-url": self.url,
            "cache-file": str(self.folder / "cache.db"),
            "visitor-request-limit-burst": 1_000_000,
            "visitor-subscription-limit": 1000,
        }
        if private:
            options |= {
                "auth-file": str(self.folder / "auth.db"),
                "auth-default-access": "deny-all",
                # Only the token is used, so the password's hash need only have bcrypt's form.
                "auth-users": [f"phone:$2a$10${'a' * 53}:user"],
                "auth-access": ["phone:*:read-write"],
                "auth-tokens": [f"phone:{self.token}"],
            }
        # A file of our own, and no NTFY_ variables, keep out the machine's settings and their upstream.
        self._config = self.folder / "server.yml"
        self._config.write_text(json.dumps(options))
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("NTFY_")}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = ["ntfy", "serve", "--config", self._config]
        with (self.folder / "ntfy.log").open("a") as log:
            self.process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log)
        try:
            until(self._answers)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()

    def history(self, topic):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        response = _request("GET", f"{self.url}/{topic}/json?poll=1&since=all", headers=headers)
        return [json.loads(line) for line in response.raise_for_status().content.splitlines()]

    def messages(self, topic):
        shown = {}
        for event in self.history(topic):
            sequence = event.get("sequence_id", event["id"])
            if event["event"] == "message":
                shown[sequence] = event | {"cleared": False}
            elif event["event"] == "message_clear" and sequence in shown:
                shown[sequence]["cleared"] = True
            elif event["event"] == "message_delete":
                shown.pop(sequence, None)
        return list(shown.values())

    def tap(self, message, label):
        actions = [each for each in message.get("actions", []) if each["action"] == "http" and label in each["label"]]
        assert actions, f"no http action has {label!r} in its label: {message.get('actions')}"
        action = actions[0]
        assert action["url"].startswith(f"{self.url}/"), f"the action leaves this server: {action['url']}"
        # The app does not add the subscription's token: an action has only the headers it was given.
        method = action.get("method", "POST")
        return _request(method, action["url"], headers=action.get("headers"), content=action.get("body"))

    def _answers(self):
        assert self.process.poll() is None, f"ntfy exited: {(self.folder / 'ntfy.log').read_text()}"
        with suppress(httpx.TransportError):
            return _request("GET", f"{self.url}/v1/health").is_success
        return False


def _request(method, url, **options):
    # Plain HTTP on loopback needs no proxy, and loading certificates would slow every call.
    return httpx.request(method, url, trust_env=False, verify=False, **options)
