"""The articles that a pack's rows name: those that a model was given, and those that a reply cites."""

from collections import defaultdict
from collections.abc import Iterable

from audit_app.engine.evidence.verify import articles_named
from audit_app.engine.rows import Row


def articles_of(row: Row) -> dict[str, str]:
    """The hash of each article, by its path. An erased row names none."""
    return articles_named(row.step.type, row.step.data)


def paths_by_release(rows: Iterable[Row]) -> defaultdict[str, set[str]]:
    paths: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        paths[row.header.release].update(articles_of(row))
    return paths
