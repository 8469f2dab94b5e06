"""What an import would change. Nothing is written here, so a folder and a change get the same result."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError

from agents_app.engine.config import ConfigError, Problems, is_markdown, path_problem, quoted
from agents_app.engine.config.folder import MAX_ARTICLES, TOO_MANY_ARTICLES
from agents_app.engine.config.text import is_too_large
from agents_app.engine.knowledge.articles import Article, read_article
from agents_app.engine.knowledge.changes import OPENNESS
from agents_app.engine.knowledge.front_matter import (
    Audience,
    FrontMatter,
    read_front_matter,
    with_front_matter,
)
from agents_app.engine.knowledge.importing.converted import Converted, Parts, RefusedPart, Unreadable
from agents_app.engine.knowledge.importing.formats import convert, is_asset
from agents_app.engine.knowledge.importing.paths import slug_path
from agents_app.engine.knowledge.importing.sources import SourceFile

Convert = Callable[[str, bytes], Parts]
_STRUCK_OUT = re.compile(r"(?<!\\)~~[^~\n]+~~")
_LOOKS_INTERNAL = re.compile(r"\W*(?:internal|confidential|staff only)\b(?! transfer)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Imported:
    path: str
    status: Literal["new", "changed", "unchanged"]
    title: str
    audience: Audience
    source: str
    text: str
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Refused:
    source: str
    cause: str


@dataclass(slots=True)
class ImportPlan:
    articles: list[Imported] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)
    #: Pictures, styles and scripts in a folder or a zip.
    skipped: list[str] = field(default_factory=list)
    #: Existing articles that a folder, zip or CSV does not hold. They stay, unless the user asks.
    missing: list[str] = field(default_factory=list)

    def with_status(self, status: str) -> list[Imported]:
        return [article for article in self.articles if article.status == status]

    def changes(self, remove_missing: bool = False) -> dict[str, str | None]:
        """The text of each file to write, and None for each to remove."""
        if remove_missing and self.refused:
            first = self.refused[0]
            raise ConfigError(
                "Nothing was imported or removed, because an article may be missing only for a file that was "
                f"refused. {first.source}: {first.cause}"
            )
        written = {article.path: article.text for article in self.articles if article.status != "unchanged"}
        return {**dict.fromkeys(self.missing if remove_missing else ()), **written}


def plan_import(
    files: Sequence[SourceFile],
    existing: Mapping[str, str],
    folder: str,
    audience: Audience,
    convert: Convert = convert,
) -> ImportPlan:
    """`existing` has the text of each file that is there. `folder` is empty or ends with a slash."""
    plan = ImportPlan(skipped=[file.name for file in files if is_asset(file)])
    present = [path for path in existing if path.startswith(folder) and is_markdown(path)]
    # An article that was named by hand, such as "Card Fees.md", is the one that "card-fees.md" would be.
    by_slug = {_slug_of(path.removeprefix(folder)): path for path in sorted(present)}
    candidates: dict[str, list[tuple[str, Converted]]] = defaultdict(list)
    covered = {folder} if any(file.in_collection for file in files) else set()
    for file in files:
        for source, article in () if is_asset(file) else _articles_in(file, plan, convert):
            stem = _slug_of(file.inner_path)
            if article.names:
                covered.add(f"{folder}{stem}/")
                stem = f"{stem}/{slug_path(*article.names)}"
            path = f"{folder}{stem}.md"
            candidates[path if path in existing else by_slug.get(stem, path)].append((source, article))
        if len(candidates) > MAX_ARTICLES:
            raise ConfigError(TOO_MANY_ARTICLES)
    for path, rivals in sorted(candidates.items()):
        source, article = rivals[0]
        try:
            if any((other.body, other.settings) != (article.body, article.settings) for _, other in rivals):
                names = " and ".join(name for name, _ in rivals)
                raise Unreadable(f"{names} would be the same article, {path}. Rename one.")
            plan.articles.append(_imported(path, source, article, existing.get(path), audience))
        except Unreadable as error:
            plan.refused += [Refused(name, str(error)) for name, _ in rivals]
    if len({*present, *candidates}) > MAX_ARTICLES:
        raise ConfigError(TOO_MANY_ARTICLES)
    plan.missing = sorted(
        path for path in present if path not in candidates and path.startswith(tuple(covered))
    )
    return plan


def _slug_of(path: str) -> str:
    return slug_path(*posixpath.splitext(path)[0].split("/"))


def _articles_in(file: SourceFile, plan: ImportPlan, convert: Convert) -> Iterator[tuple[str, Converted]]:
    try:
        parts = convert(file.inner_path, file.read())
    except Unreadable as error:
        parts = [RefusedPart("", str(error))]
    for part in parts:
        source = f"{file.name}, {part.place}" if part.place else file.name
        if isinstance(part, RefusedPart):
            plan.refused.append(Refused(source, part.cause))
        else:
            yield source, part


def _imported(path: str, source: str, new: Converted, old_text: str | None, asked: Audience) -> Imported:
    if reason := path_problem(path):
        raise Unreadable(reason)
    old, old_settings = _existing(path, old_text) if old_text is not None else (None, {})
    notes = list(new.notes)
    audience = _narrowest(asked, new.settings.get("audience"), old, notes)
    settings = _valid(new.defaults | old_settings | new.settings | {"audience": audience})
    has_same_settings = old is not None and settings == _valid(old_settings)
    if old and has_same_settings and old.body.strip() == new.body.strip():
        return Imported(path, "unchanged", old.title, audience, source, old.text, notes)
    if old and has_same_settings and old.body_start:
        # Its front matter stays as it was typed, with any comments.
        text = f"{old.text[: old.body_start]}\n{new.body.strip()}\n"
    else:
        text = _text(settings, new.body)
    article = _checked(path, text)
    if old and old.title != article.title:
        notes.append(f"It replaces the article {quoted(old.title)}.")
    if kept := [key for key in old_settings if key != "audience" and key not in new.settings | new.defaults]:
        notes.append(f"Kept from the existing article: {', '.join(kept)}.")
    if struck := _STRUCK_OUT.search(article.body):
        notes.append(f"It has struck-out text, which an agent could still quote: {quoted(struck[0])}.")
    if audience == "customers" and _LOOKS_INTERNAL.match(article.title):
        notes.append("Its title suggests that it is internal, and customers may be told what it says.")
    return Imported(path, "changed" if old else "new", article.title, audience, source, article.text, notes)


def _existing(path: str, text: str) -> tuple[Article, dict[str, Any]]:
    problems = Problems()
    article, settings = read_article(path, text, problems), read_front_matter(path, text, problems)
    if article is None or settings is None:
        raise Unreadable(
            f"The article that it would replace has an error. Fix that first: {problems.errors[0]}"
        )
    return article, settings.model_dump(mode="json", by_alias=True, exclude_none=True)


def _narrowest(asked: Audience, stated: Audience | None, old: Article | None, notes: list[str]) -> Audience:
    """An import never shows an article to more readers than its source or its last version allows."""
    audience = min(asked, stated or asked, old.audience if old else asked, key=OPENNESS.__getitem__)
    if audience != asked:
        reason = (
            "the source says so"
            if audience == stated
            else "the existing article says so. Edit it to widen it"
        )
        notes.append(f'Its audience is "{audience}", not "{asked}", because {reason}.')
    if old and audience != old.audience:
        notes.append(f'Its audience is now "{audience}". It was "{old.audience}".')
    return audience


def _valid(settings: dict[str, Any]) -> FrontMatter:
    try:
        return FrontMatter.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        subject = (
            f"Its {quoted(str(first['loc'][0]))}, {quoted(str(first['input']))}," if first["loc"] else "It"
        )
        raise Unreadable(f"{subject} {first['msg'].removeprefix('Value error, ')}") from None


def _text(settings: FrontMatter, body: str) -> str:
    try:
        return with_front_matter(settings, body)
    except ConfigError as error:
        raise Unreadable(error.problems[0].message) from None


def _checked(path: str, text: str) -> Article:
    if is_too_large(text):
        raise Unreadable("Its text is larger than 1 MB, which is the limit of an article. Split it.")
    problems = Problems()
    if (article := read_article(path, text, problems)) is None:
        problem = problems.errors[0]
        line = text.split("\n")[(problem.line or 1) - 1]
        raise Unreadable(problem.message if line == "---" else f"{quoted(line)}: {problem.message}")
    return article
