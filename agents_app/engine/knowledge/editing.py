"""Changing an article's text: one person's edit, and the merge of two people's edits."""

from collections.abc import Mapping

from agents_app.engine.config import Problems, editing, parse_document
from agents_app.engine.config.merging import Merged, merge_file, merge_lines
from agents_app.engine.knowledge.front_matter import split

#: The front matter is edited and merged as if it were a file of this name.
_AS_FILE = "front-matter.yaml"


def edited(text: str, settings: Mapping[str, str | None], body: str | None = None) -> str:
    """The article with these settings written or, for None, removed. Its comments and order stay."""
    yaml, old_body = _parts(text)
    if body is None:
        body = old_body
    else:
        lines_above = old_body[: len(old_body) - len(old_body.lstrip("\n"))]
        body = lines_above + body.strip("\n") + "\n"
    # With no front matter above it, a line of dashes at the top of the body would open one.
    if not settings and (yaml or not body.lstrip().startswith("---")):
        return text[: len(text) - len(old_body)] + body
    document = parse_document(_AS_FILE, yaml, Problems())
    data = {**(document.data if document else {}), **settings}
    data = {key: value for key, value in data.items() if key not in settings or value is not None}
    if not yaml:
        data.setdefault("audience", "customers")
        body = "\n" + body.lstrip("\n")
    return _joined(editing.rewrite(yaml, data, _AS_FILE) if data else "", body)


def merge_markdown(base: str, mine: str, theirs: str) -> Merged:
    """Front matter is merged by key, so that two people who each add a last day get a clash, not two days."""
    yamls, bodies = zip(*map(_parts, (base, mine, theirs)), strict=True)
    if yamls[0] == yamls[1] == yamls[2]:
        return merge_lines(base, mine, theirs)
    settings, body = merge_file(_AS_FILE, *yamls), merge_lines(*bodies)
    return Merged(
        _joined(settings.mine, body.mine),
        _joined(settings.theirs, body.theirs),
        [*settings.clashes, *body.clashes],
    )


def _parts(text: str) -> tuple[str, str]:
    yaml, body_start = split(text)
    return yaml.lstrip("\n"), text[body_start:]


def _joined(yaml: str, body: str) -> str:
    return f"---\n{yaml}---\n{body}"
