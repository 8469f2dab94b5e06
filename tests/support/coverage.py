"""The pytest plugin behind `make coverage`. Each xdist worker writes what it covered to .coverage-reports/.

SlipCover's own command removes its probes while the tests run. That is not safe beside other threads, and the
command cannot tell workers to leave the probes in. They cost little, since only the product's code has them.
"""

import json
import os
import tomllib
from pathlib import Path

import slipcover

ROOT = Path(__file__).parents[2]
REPORTS = ROOT / ".coverage-reports"
NEVER_REMOVE_PROBES = -1

# At import, because pytest-django imports the product before it calls any other plugin.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    files = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["slipcover"]
    meter = slipcover.Slipcover(branch=True, d_miss_threshold=NEVER_REMOVE_PROBES, **files)
    slipcover.ImportManager(meter, slipcover.FileMatcher(files["source"], files["omit"])).__enter__()

    def pytest_sessionfinish():
        REPORTS.mkdir(exist_ok=True)
        (REPORTS / f"{worker}.json").write_text(json.dumps(meter.get_coverage()))
