"""A procedure's file as the editor opened it, and what the change around it offers."""

from functools import cached_property

from django.utils.http import urlencode

from agents_app.engine.config import Problems, parse_document
from agents_app.engine.procedures.schema import Procedure
from agents_app.procedures.catalogue import agents_with, confirms_for
from agents_app.procedures.diagram import Diagram, Mark
from agents_app.procedures.editor.findings import Checked, Finding
from agents_app.procedures.editor.parts import Surroundings
from agents_app.procedures.engine.outline import as_list, outline_of
from agents_app.releases.hooks import OpenFile


class OpenProcedure:
    def __init__(self, file: OpenFile) -> None:
        self.file = file
        document = parse_document(file.path, file.text, Problems())
        self.data = document.data if document else {}
        self.written_steps = as_list(self.data.get("steps"))
        self.outline = outline_of(file.path, file.text)
        self.checked = Checked(file, file.text)
        self.loaded = self.checked.loaded
        self.agents = agents_with(self.loaded, file.path)

    @cached_property
    def around(self) -> Surroundings:
        config = self.loaded.config
        binds = [frozenset(config.agents[name].bind) for name in self.agents if name in config.agents]
        bound = frozenset.intersection(*binds) if binds else frozenset[str]()
        return Surroundings(self.outline, self.loaded.registry, bound, config.settings.languages)

    def findings_with(self, text: str) -> list[Finding]:
        return (self.checked if text == self.file.text else Checked(self.file, text)).findings

    def index_of(self, step_id: str | None) -> int | None:
        return next((index for index, step in enumerate(self.outline.steps) if step.id == step_id), None)

    def url(self, **query: str) -> str:
        return f"{self.file.url}&{urlencode(query)}"

    def diagram(self, procedure: Procedure, findings: list[Finding], marks: dict[str, Mark]) -> Diagram:
        """Each step links to its form, except one that has a mark, whose form is open."""
        wrong = {finding.step for finding in findings if finding.is_error}
        return Diagram(
            procedure,
            self.around.languages,
            confirms_for(self.loaded, self.file.path),
            marks,
            with_errors=[step.id for index, step in enumerate(procedure.steps) if index in wrong],
            url_of=lambda step_id: "#step-form" if step_id in marks else self.url(step=step_id),
            max_columns=2,
        )
