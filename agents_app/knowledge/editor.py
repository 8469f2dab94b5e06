"""An article in a change's editor."""

from typing import Any

from django.http import HttpRequest

from agents_app.engine.config import Problems, Workspace, load_workspace_config
from agents_app.engine.knowledge import folders
from agents_app.engine.knowledge.articles import read_article
from agents_app.engine.knowledge.listed import is_inside
from agents_app.knowledge.article_form import ArticleForm
from agents_app.releases import storage
from agents_app.releases.hooks import OpenFile


def handle(request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    problems = Problems()
    if (article := read_article(file.path, file.text, problems)) is None:
        return {"problems": problems.errors}
    languages = storage.load(file.workspace).config.settings.languages
    form = ArticleForm(request.POST if request.method == "POST" else None, languages, article)
    return form.written() if form.is_valid() else {"form": form}


def on_reset(base: Workspace, files: Workspace, path: str, text: str | None) -> dict[str, str]:
    """No agent may list an empty folder, so a folder leaves and returns with its last article."""
    return (
        _without_emptied_folders(files, path) if text is None else _with_refilled_folders(base, files, path)
    )


def _without_emptied_folders(files: Workspace, path: str) -> dict[str, str]:
    edits = {}
    for agent_file in load_workspace_config(files, Problems()).documents.values():
        listed = folders.listed_in(files, agent_file)
        emptied = [each for each in listed if folders.articles_in(files, [each]) == [path]]
        if emptied:
            kept = [entry for each, entry in listed.items() if each not in emptied]
            edits[agent_file.file] = folders.with_entries(agent_file, kept)
    return edits


def _with_refilled_folders(base: Workspace, files: Workspace, path: str) -> dict[str, str]:
    agent_files, edits = load_workspace_config(files, Problems()).documents, {}
    for name, old_file in load_workspace_config(base, Problems()).documents.items():
        had = folders.listed_in(base, old_file)
        refilled = [
            each for each in had if is_inside(path, [each]) and not folders.articles_in(files, [each])
        ]
        if refilled and (agent_file := agent_files.get(name)):
            has = folders.listed_in(files, agent_file).values()
            wanted = {*has, *(had[each] for each in refilled)}
            entries = [entry for entry in dict.fromkeys([*had.values(), *has]) if entry in wanted]
            edits[agent_file.file] = folders.with_entries(agent_file, entries)
    return edits
