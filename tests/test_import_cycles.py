"""No module imports itself through others, not even by an import inside a function."""

import tomllib
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def find_cycle(*packages):
    """One cycle of run-time imports, in which each module imports the next. Empty if there is none."""
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    importers = {
        module: graph.find_modules_that_directly_import(module) - {module} for module in graph.modules
    }
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_our_modules_have_no_import_cycle():
    packages = tomllib.loads(PYPROJECT.read_text())["tool"]["importlinter"]["root_packages"]
    cycle = find_cycle(*packages)
    assert not cycle, " imports ".join(cycle)


@pytest.mark.parametrize(
    ("guard", "found"),
    [("def later():", {"toy_cycle.a", "toy_cycle.b"}), ("if TYPE_CHECKING:", set())],
)
def test_an_import_inside_a_function_counts_and_one_for_types_does_not(tmp_path, monkeypatch, guard, found):
    package = tmp_path / "toy_cycle"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("from toy_cycle import b\n")
    (package / "b.py").write_text(f"from typing import TYPE_CHECKING\n{guard}\n    from toy_cycle import a\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(find_cycle("toy_cycle")) == found
