"""Fails if the report that `make coverage` wrote shows too few lines and branches covered."""

import json
import sys
from fnmatch import fnmatch
from pathlib import Path

#: A name, the files that count, and the lowest percentage that passes.
THRESHOLDS = [("Engines", "*/engine/*", 90), ("Overall", "*", 85)]


def percent_covered(files):
    covered = sum(len(file["executed_lines"]) + len(file["executed_branches"]) for file in files)
    missing = sum(len(file["missing_lines"]) + len(file["missing_branches"]) for file in files)
    return 100 * covered / (covered + missing)


def main(report):
    files, passed = json.loads(Path(report).read_text())["files"], True
    for name, pattern, lowest in THRESHOLDS:
        percent = percent_covered([file for path, file in files.items() if fnmatch(path, pattern)])
        print(f"{name}: {percent:.1f}% of lines and branches are covered, and {lowest}% must be.")
        passed = passed and percent >= lowest
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
