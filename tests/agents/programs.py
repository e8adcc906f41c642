"""The three real programs: how each is pointed at a scripted model, and what it calls its tools."""

import json
from pathlib import Path

from tests.agents import apis
from wakeline.coding_agents import KNOWN

COMMAND_LINE_PACKAGES = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4")
PACKAGES = (*(agent.package for agent in KNOWN), *COMMAND_LINE_PACKAGES)
_BY_PROGRAM = {agent.program: agent for agent in KNOWN}


def write(path: Path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Claude:
    known, api = _BY_PROGRAM["claude"], apis.Anthropic()

    def set_up(self, home, checkout, url):
        """Return its environment."""
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "2",  # or it tries a bad key for three minutes
        }

    def allow_commits(self, home):
        write(home / ".claude/settings.json", json.dumps({"permissions": {"allow": ["Bash(git commit *)"]}}))

    def wakeline_tool(self, name, arguments):
        return {"name": f"mcp__wakeline__{name}", "arguments": arguments}

    def shell(self, command):
        return {"name": "Bash", "arguments": {"command": command}}


class Codex:
    known, api = _BY_PROGRAM["codex"], apis.OpenAI()

    def set_up(self, home, checkout, url):
        settings = f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            [analytics]
            enabled = false
            [features]
            apps = false
            plugins = false
            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
        """
        write(home / ".codex/config.toml", settings)
        return {"SCRIPTED_KEY": "scripted"}

    def allow_commits(self, home):
        write(home / ".codex/rules/default.rules", 'prefix_rule(pattern=["git", "commit"], decision="allow")\n')

    def wakeline_tool(self, name, arguments):
        return {"namespace": "mcp__wakeline", "name": name, "arguments": arguments}

    def shell(self, command):
        leave_sandbox = {"sandbox_permissions": "require_escalated", "justification": "It writes to .git."}
        return {"name": "exec_command", "arguments": {"cmd": command} | leave_sandbox}


class Gemini:
    known, api = _BY_PROGRAM["gemini"], apis.Google()

    def set_up(self, home, checkout, url):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        write(home / ".gemini/settings.json", json.dumps(settings))
        write(home / ".gemini/trustedFolders.json", json.dumps({str(checkout): "TRUST_FOLDER"}))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "scripted", "NO_BROWSER": "1"}

    def allow_commits(self, home):
        rule = """
            [[rule]]
            toolName = "run_shell_command"
            commandPrefix = "git commit"
            decision = "allow"
            priority = 100
        """
        write(home / ".gemini/policies/wakeline.toml", rule)

    def wakeline_tool(self, name, arguments):
        return {"name": f"mcp_wakeline_{name}", "arguments": arguments}

    def shell(self, command):
        return {"name": "run_shell_command", "arguments": {"command": command}}


PROGRAMS = {"claude": Claude(), "codex": Codex(), "gemini": Gemini()}
