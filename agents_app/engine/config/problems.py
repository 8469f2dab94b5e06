"""What is wrong with a set of config files, gathered so that it can be reported all at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import normalize

MAX_LISTED = 100


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake in a config file, and where it is."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message


class ConfigError(ValueError):
    """The config cannot be used. `problems` holds every reason."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        #: Every problem found, each with a `file`, a `line` and a `message`.
        self.problems = [Problem("", None, problems)] if isinstance(problems, str) else list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:MAX_LISTED]]
        if len(self.problems) > MAX_LISTED:
            lines.append(f"... and {len(self.problems) - MAX_LISTED} more")
        return "\n".join(lines)


class Problems:
    """Collects errors and warnings. A file that two agents share is still reported once."""

    def __init__(self) -> None:
        self._errors: dict[Problem, None] = {}
        self._warnings: dict[Problem, None] = {}
        self._unreadable: set[str] = set()

    def add(self, file: str, line: int | None, message: str) -> None:
        if file not in self._unreadable:
            self._errors[Problem(file, line, message)] = None

    def warn(self, file: str, line: int | None, message: str) -> None:
        self._warnings[Problem(file, line, message)] = None

    def extend(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.add(problem.file, problem.line, problem.message)

    def unreadable(self, file: str, line: int | None, message: str) -> None:
        """Report why a file cannot be read. Later errors in it are dropped, since they follow from this."""
        self.add(file, line, message)
        self._unreadable.add(file)

    @property
    def errors(self) -> list[Problem]:
        return _in_reading_order(self._errors)

    @property
    def warnings(self) -> list[Problem]:
        return _in_reading_order(self._warnings)

    def __len__(self) -> int:
        return len(self._errors)

    def raise_if_any(self) -> None:
        if self._errors:
            raise ConfigError(self.errors)


def _in_reading_order(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (problem.file, problem.line or 0))


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(normalize("NFKC", word[:200]).casefold(), folded, n=1, cutoff=0.65)
    return folded[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    match = closest(word, choices)
    return f' Did you mean "{match}"?' if match else ""


def quoted(text: str) -> str:
    """Quote text from a file for a message. It is shortened, and invisible characters are escaped."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:120])
    return f'"{shown}..."' if len(text) > 120 else f'"{shown}"'
