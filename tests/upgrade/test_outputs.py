"""Holds `--json` fields, error codes and metrics to outputs.json.

Record additions with `python -m tests.upgrade.test_outputs`.
"""

import json
import re
import tempfile
from pathlib import Path

from tests.docs.pages import code_spans, read
from tests.support import surface
from tests.test_public_api import breaks, record
from tests.upgrade.outputs import observe

RECORD = Path(__file__).with_name("outputs.json")
HOW = "python -m tests.upgrade.test_outputs"


def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


def test_what_programs_read_is_unchanged_and_every_addition_is_recorded(tmp_path):
    before, today = recorded(), observe(tmp_path)
    found = breaks(before, today)
    assert not found, "\n".join(["This breaks what docs/compatibility.md promises:", *found])
    new = [path for path in today if path not in before]
    assert not new, "\n".join([f"If these are meant to be public for good, run `{HOW}`:", *new])


def test_every_command_that_prints_json_is_run():
    commands = {name for name, options in surface.commands().items() if "--json" in surface.flags(options)}
    run = {path.split(" > ")[1] for path in recorded() if path.startswith("json > ")}
    assert commands == {line.partition(" --")[0] for line in run}


def test_every_documented_error_code_is_provoked():
    errors = read("rest.md").partition("## Errors")[2].partition("\n## ")[0]
    rows = [line.split("|") for line in errors.splitlines() if re.match(r"\| \d{3} \|", line)]
    documented = {(int(row[1]), code) for row in rows for code in code_spans(row[2])}
    provoked = {(facts["status"], facts["code"]) for facts in recorded().values() if "code" in facts}
    assert documented == provoked


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(RECORD, observe(Path(folder)))
    print(f"Recorded in {RECORD.relative_to(surface.ROOT)}.")
