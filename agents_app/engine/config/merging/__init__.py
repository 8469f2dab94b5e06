"""Three-way merging of one file: `mine` and `theirs` are both edits of `base`.

Config is merged by key and Markdown by line. Only a different edit to the same value or line is a clash.
"""

from agents_app.engine.config import editing
from agents_app.engine.config.document import Document, parse_document
from agents_app.engine.config.merging.layout import lay_out
from agents_app.engine.config.merging.lines import merge_lines
from agents_app.engine.config.merging.result import Clash, Merged, Side, whole_clash
from agents_app.engine.config.merging.values import ValueMerger
from agents_app.engine.config.problems import Problems
from agents_app.engine.config.text import is_config

__all__ = ["Clash", "Merged", "Side", "merge_file", "merge_lines", "whole_clash"]


def merge_file(path: str, base: str | None, mine: str, theirs: str) -> Merged:
    """`base` is None if both sides created the file."""
    if mine in (base, theirs):
        return Merged(theirs, theirs)
    if theirs == base:
        return Merged(mine, mine)
    if not is_config(path):
        return whole_clash("", mine, theirs) if base is None else merge_lines(base, mine, theirs)
    # Each ends with a line break, so that any line can be followed by another.
    texts = [text.removesuffix("\n") + "\n" for text in (base or "", mine, theirs)]
    base_document, my_document, their_document = (_parsed(path, text) for text in texts)
    if base_document is None or my_document is None or their_document is None:
        return whole_clash(base or "", mine, theirs)
    try:
        with_mine, clashes = _merge_config(base_document, my_document, their_document, "mine")
        with_theirs = with_mine
        if clashes:
            with_theirs, _ = _merge_config(base_document, my_document, their_document, "theirs")
        return Merged(with_mine, with_theirs, clashes)
    except editing.EditError:
        return whole_clash(base or "", mine, theirs)


def _merge_config(base: Document, mine: Document, theirs: Document, prefer: Side) -> tuple[str, list[Clash]]:
    merger = ValueMerger(prefer)
    root = merger.merge_document(base.root, mine.root, theirs.root)
    text = lay_out(root, base, mine, theirs)
    # `lay_out` copies whole lines. `rewrite` makes the edits within lines, and checks that the data is exact.
    return editing.rewrite(text, root.value, base.file), merger.clashes


def _parsed(path: str, text: str) -> Document | None:
    problems = Problems()
    document = parse_document(path, text, problems)
    return None if problems else document
