"""Fails if the reports that `make coverage` wrote show too few lines and branches covered."""

import json
import sys
from fnmatch import fnmatch
from functools import reduce
from pathlib import Path

from slipcover import merge_coverage

#: A name, the files that count, and the lowest percentage that passes.
THRESHOLDS = [("Engines", "*/engine/*", 90), ("Overall", "*", 85)]


def percent_covered(files):
    covered = sum(len(file["executed_lines"]) + len(file["executed_branches"]) for file in files)
    missing = sum(len(file["missing_lines"]) + len(file["missing_branches"]) for file in files)
    return 100 * covered / (covered + missing)


def main(paths):
    files = reduce(merge_coverage, (json.loads(Path(path).read_text()) for path in paths))["files"]
    passed = True
    for name, pattern, lowest in THRESHOLDS:
        percent = percent_covered([file for path, file in files.items() if fnmatch(path, pattern)])
        print(f"{name}: {percent:.1f}% of lines and branches are covered, and {lowest}% must be.")
        passed = passed and percent >= lowest
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
