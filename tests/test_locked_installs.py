"""What the package index publishes next must not change a locked install."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def test_pip_resolves_nothing_when_it_installs_a_lock():
    make = ["make", "--dry-run", "--always-make", "install-dev"]
    recipes = subprocess.run(make, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    lines = [*recipes.splitlines(), *(ROOT / "Dockerfile").read_text().splitlines()]
    installs = [line.split() for line in lines if "-r requirements/" in line]
    assert len(installs) == 3
    for words in installs:
        assert {"--require-hashes", "--no-deps"} <= set(words)


def _imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    own = project["tool"]["mypy"]["packages"]
    required = [*project["project"]["dependencies"], *project["project"]["optional-dependencies"]["local"]]
    declared = {canonicalize_name(Requirement(each).name) for each in required}
    imported = {name for app in own for path in (ROOT / app).rglob("*.py") for name in _imported(path)}
    for_type_checking = {"django_stubs_ext"}
    providers = packages_distributions()
    undeclared = [
        name
        for name in sorted(imported - {*own, *sys.stdlib_module_names, *for_type_checking})
        if not declared & set(map(canonicalize_name, providers.get(name, ())))
    ]
    assert undeclared == []
