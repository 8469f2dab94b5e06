"""The ways in which a change to articles is less safe."""

from collections.abc import Iterator
from datetime import date
from urllib.parse import urlsplit

from agents_app.engine.file_kinds.base import Sentence
from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.changes import AUDIENCE_WORDS, OPENNESS
from agents_app.engine.knowledge.listed import Articles


def safety_changes(before: Articles, after: Articles) -> Iterator[Sentence]:
    written = [new for path, new in after.items() if path not in before or before[path].hash != new.hash]
    yield from _shown_to_more(before, written)
    yield from _found_for_longer(before, written)
    yield from _new_sites(before, written)
    yield from _lost_guidance(before, after)


def _shown_to_more(before: Articles, written: list[Article]) -> Iterator[Sentence]:
    """A moved or copied article is recognised by its text."""
    if not written:
        return
    internal = {old.body.strip(): old for old in before.values() if old.audience != "customers"}
    for new in written:
        same_file, same_text = before.get(new.path), internal.get(new.body.strip())
        if same_file and same_text and same_file.body.strip() == same_text.body.strip():
            same_text = None  # This file had that text already.
        for old in filter(None, (same_file, same_text)):
            if OPENNESS[new.audience] > OPENNESS[old.audience]:
                reader = "Customers may be told" if new.audience == "customers" else "Models may read"
                what = f"“{new.title}”" if old is same_file else f"the text of “{old.title}”"
                yield Sentence(new.path, f"{reader} {what}, which was for {AUDIENCE_WORDS[old.audience]}.")
                break


def _found_for_longer(before: Articles, written: list[Article]) -> Iterator[Sentence]:
    for new in written:
        if new.audience == "staff" or (old := before.get(new.path)) is None:
            continue
        if _start(new) < _start(old):
            yield Sentence(
                new.path, f"Agents may use “{new.title}” before {old.first_day}, which was its first day."
            )
        if _end(new) > _end(old):
            yield Sentence(
                new.path, f"Agents may use “{new.title}” after {old.last_day}, which was its last day."
            )


def _new_sites(before: Articles, written: list[Article]) -> Iterator[Sentence]:
    """Every site is new to a workspace's first articles, so those are left out."""
    linked = [(new.path, new.url) for new in written if new.url and new.audience == "customers"]
    if not (before and linked):
        return
    # Parsing is slow, and most links share their start.
    starts = {"/".join(old.url.split("/", 3)[:3]) for old in before.values() if old.url}
    known = {urlsplit(start).hostname for start in starts}
    for path, url in linked:
        if (site := urlsplit(url).hostname) not in known:
            known.add(site)
            yield Sentence(path, f"Customers are sent to {site}, which no article linked to before.")


def _lost_guidance(before: Articles, after: Articles) -> Iterator[Sentence]:
    """An `agent` article may hold a limit or a duty, so it is as serious to drop one as to drop a rule."""
    at_risk = [old for old in before.values() if old.audience == "agent"]
    if before.folders == after.folders:
        at_risk = [old for old in at_risk if not _is_given_as_before(old, after.get(old.path))]
    if not at_risk:
        return
    guidance = {new.body.strip(): new for new in after.values() if new.audience == "agent"}
    for old in at_risk:
        new = after.get(old.path) or guidance.get(old.body.strip())
        if new is None and old.path in after.config.workspace and after.agents_of(old.path):
            continue  # It has errors.
        readers = after.agents_of(new.path) if new and new.audience != "staff" else []
        agents = [name for name in before.agents_of(old.path) if name in after.config.documents]
        if lost := [name for name in agents if name not in readers]:
            yield Sentence(old.path, f"The guidance “{old.title}” is no longer given to {', '.join(lost)}.")
        elif new and (_start(new) > _start(old) or _end(new) < _end(old)):
            yield Sentence(old.path, f"The guidance “{old.title}” applies on fewer days.")


def _is_given_as_before(old: Article, new: Article | None) -> bool:
    if new is None:
        return False
    return (new.audience, new.first_day, new.last_day) == (old.audience, old.first_day, old.last_day)


def _start(article: Article) -> date:
    return article.first_day or date.min


def _end(article: Article) -> date:
    return article.last_day or date.max
