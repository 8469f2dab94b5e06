"""Switching the mock bank between its stand-in and a real model."""

from agents_app.engine.config import Problems, Workspace, editing, load_workspace_config
from zolva.cli import CommandError

STAND_IN = "stand-in"


def parse(option: str, spec: str | None, base_url: str | None, stand_in: str) -> dict[str, str]:
    """A `model:` section from `PROVIDER:NAME`. A name may itself hold colons."""
    if spec is None:
        return {"provider": STAND_IN, "name": stand_in}
    provider, _, name = spec.partition(":")
    if not provider or not name:
        raise CommandError(f'{option} takes PROVIDER:NAME, such as openai:my-model, not "{spec}".')
    section = {"provider": provider, "name": name}
    if base_url:
        section["base_url"] = base_url
    return section


def switched(workspace: Workspace, model: dict[str, str], judge: dict[str, str]) -> Workspace:
    """The same files, with every agent on `model`. Each model keeps its budget of tokens."""
    config = load_workspace_config(workspace, Problems())
    edits = [(document, "model", model) for document in config.documents.values()]
    if config.settings_document:
        edits.append((config.settings_document, "judge", judge))
    changes = {}
    for document, key, section in edits:
        budget = (document.data.get(key) or {}).get("context_tokens")
        value = {**section, "context_tokens": budget} if budget else section
        changes[document.file] = editing.set_value(document.text, (key,), value, document.file)
    return workspace.changed(changes)
