"""What is wrong with a procedure, at the step and the key that it is about."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy as _lazy

from agents_app.engine.config import ConfigError, Document, Problem, Problems, parse_document
from agents_app.engine.config.nodes import KeyPath, children
from agents_app.releases import live, release_files
from agents_app.releases.hooks import OpenFile

#: The checks give their advice in the file's terms. Each pattern is replaced with the form's.
_IN_THE_FORMS_WORDS = [
    (r'Lead to it with "next"', _lazy("Make another step lead to it")),
    (
        r'Limit the branch, as in ".*", and add one below it',
        _lazy("Use a branch with a limit, and say where to go"),
    ),
    (
        r'Lead to a step that says something and has "next: .*"',
        _lazy("Go to a step that says something, and give that step a branch with a limit"),
    ),
    (r'Add "next: end", or "next: (.*)" if', _lazy(r"Under “Go on to”, choose the end, or choose \1 if")),
    (
        r'Give it under "with" or, .* in the file of',
        _lazy("Fill it in or, if it names the customer, set where it comes from on the agent"),
    ),
    (r'Add "confirm: customer" or "confirm: human"', _lazy("Choose who must agree first")),
    (r'Give the step or the tool a "summary"', _lazy("Write the words that they agree to")),
    (
        r'Take it out of "tools", or mark it read_only if it changes nothing',
        _lazy("Take it out of the tools that the agent may use"),
    ),
    (r'test it with "is_empty" first', _lazy("first test whether it is empty")),
    (r'^"(?:ask|say|summary)"', _lazy("This text")),
    (r'^"label"', _lazy("The text on a button")),
    (r'"(?:ask|say|summary)"', _lazy("this text")),
    (r'has no "if"', _lazy("always applies")),
    (r'Lower "at_most"', _lazy("Lower the limit")),
    (r"There is no step with the id", _lazy("There is no step named")),
    (r'and "from" must name a list', _lazy("and not a list")),
]


@dataclass(frozen=True)
class Finding:
    #: The step's position. None if it is about the whole procedure, or about another file.
    step: int | None
    #: The key, inside the step if there is one.
    path: KeyPath
    message: str
    is_error: bool
    is_in_this_file: bool = True


class Checked:
    """The change as it would be if the procedure had this text.

    A problem has only a line, and one line of YAML can hold many keys. So the check is made on a copy in
    JSON, with each key on a line of its own.
    """

    def __init__(self, file: OpenFile, text: str) -> None:
        written = parse_document(file.path, text, Problems())
        self._path = file.path
        self._spread = json.dumps(written.data if written else {}, indent=0, ensure_ascii=False)
        try:
            self.loaded = live.check(file.workspace.changed({file.path: self._spread}))
        except ConfigError:  # The copy is too large, so no problem can be placed at its step.
            self.loaded, self._spread = live.check(file.workspace), "{}"

    @cached_property
    def findings(self) -> list[Finding]:
        document = parse_document(self._path, self._spread, Problems())
        paths = {document.line(path): path for path in _paths(document)} if document else {}
        found = self.loaded.problems
        problems = [(problem, True) for problem in found.errors]
        problems += [(problem, False) for problem in found.warnings if problem.file == self._path]
        files = release_files.files_in(self.loaded)
        others = {problem.file for problem, _is_error in problems} - {self._path}
        titles = {path: files[path].title for path in others if path in files}
        return [_finding(problem, is_error, paths, titles) for problem, is_error in problems]


def _paths(document: Document) -> Iterator[KeyPath]:
    def below(data: object, path: KeyPath) -> Iterator[KeyPath]:
        for part, member in children(data) if isinstance(data, dict | list) else ():
            yield (*path, part)
            yield from below(member, (*path, part))

    return below(document.data, ())


def _finding(problem: Problem, is_error: bool, paths: dict[int, KeyPath], titles: dict[str, str]) -> Finding:
    if problem.file in titles:
        return Finding(
            None, (), f"{titles[problem.file]}: {problem.message}", is_error, is_in_this_file=False
        )
    path = paths.get(problem.line or 0, ())
    message = problem.message
    for pattern, words in _IN_THE_FORMS_WORDS:
        message = re.sub(pattern, str(words), message)
    if len(path) > 1 and path[0] == "steps" and isinstance(path[1], int):
        return Finding(path[1], path[2:], message, is_error)
    return Finding(None, path, message, is_error)


def at_its_field(finding: Finding) -> str:
    """The message for beside the field. It need not begin with the key's name, which the form never shows."""
    key = re.escape(str(finding.path[-1])) if finding.path else ""
    return re.sub(f'^"{key}"(?= )', _("This"), finding.message)
