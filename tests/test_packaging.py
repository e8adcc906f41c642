"""It declares all that it needs, and does the main job when it is installed away from the checkout."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from inspect import getmodulename
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.processes import environment, needs
from tests.talk import block, mail

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PACKAGES = (ROOT / "worker/wakeline", ROOT / "contracts/wakeline_contracts")


def declared():
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return {canonicalize_name(requirement.name): requirement for requirement in map(Requirement, lines)}


def imported_modules():
    """Those inside functions count too."""
    for path in (path for package in PACKAGES for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def modules_of(names):
    """By whole name, since several distributions share the namespace `google`."""
    files = [file for name in names for found in distributions(name=name) for file in found.files]
    modules = [(*file.parts[:-1], getmodulename(file)) for file in files if file.suffix in (".py", ".so")]
    return {".".join(parts).removesuffix(".__init__") for parts in modules}


def test_every_import_comes_from_a_declared_dependency():
    at_hand = sys.stdlib_module_names | {package.name for package in PACKAGES}
    third_party = {module for module in imported_modules() if module.partition(".")[0] not in at_hand}
    assert "redis" in third_party
    assert third_party - modules_of(declared()) == set()


@pytest.mark.parametrize("name", ["a2a-sdk", "agent-client-protocol", "hiredis", "mcp", "redis", "rq", "typer"])
def test_a_package_whose_internals_are_used_has_an_upper_bound(name):
    assert "<" in [clause.operator for clause in declared()[name].specifier]


@pytest.mark.parametrize("lock", ["requirements.lock", "requirements-dev.lock"])
def test_a_lock_file_meets_every_requirement_and_names_no_registry(lock):
    text = (ROOT / lock).read_text()
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))
    assert [name for name, requirement in declared().items() if pins[name] not in requirement.specifier] == []
    assert "://" not in text


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(UV, "build", "-q", "--out-dir", folder, ROOT)  # through the source archive, so that both are whole
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of its own, so that changes are tested before they are committed."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm test"):
        run("git", *words.split(), cwd=folder)
    return f"git+{folder.as_uri()}"


@needs("git", str(UV))
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_pings_the_operator_and_keeps_the_broadcast(source, own_server, tmp_path):
    target = tmp_path / "venv"
    run(UV, "venv", "-q", "--python", sys.executable, target)
    run(UV, "pip", "install", "-q", "--python", target, "-c", ROOT / "requirements.lock", source(tmp_path / "source"))

    def wakeline(*arguments):
        return run(target / "bin/wakeline", *arguments, env=environment(own_server.url), cwd=tmp_path)

    for envelope in (block(), mail(to="AGENT:*")):
        own_server.redis.xadd("wakeline:{default}:intake", {"envelope": json.dumps(envelope)})
    wakeline("worker", "--burst")
    assert "Name the region." in wakeline("inbox", "@operator")
    assert "broadcast" in wakeline("dead", "list")

    (packages,) = target.glob("lib/*/site-packages")
    for package in PACKAGES:
        files = [path.relative_to(package.parent) for path in package.rglob("*.*") if path.suffix != ".pyc"]
        assert [path for path in files if not (packages / path).exists()] == []
    run(target / "bin/python", "-c", "import wakeline.testing, wakeline.web.app, wakeline.wakes.host", cwd=tmp_path)
