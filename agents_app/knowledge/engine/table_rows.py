"""Shortens the tables of a passage to the rows that a question is about."""

from collections.abc import Sequence

from markdown_it import MarkdownIt

from agents_app.knowledge.engine.subjects import Reader

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def with_matching_rows(passage: str, query: str, languages: Sequence[str]) -> str:
    """Each table keeps the rows with most of the query's words. If no row has any, it keeps them all."""
    reader, lines = Reader(languages), passage.split("\n")
    language = reader.language_of(passage)

    def stems(text: str) -> set[int]:
        return {key for _word, key, _general in reader.stems(text, language)}

    asked, dropped = stems(query), set[int]()
    for token in _MARKDOWN.parse(passage):
        if token.type == "tbody_open" and token.map:
            matches = {number: len(asked & stems(lines[number])) for number in range(*token.map)}
            most = max(matches.values())
            dropped.update(number for number, count in matches.items() if count < most)
    return "\n".join(line for number, line in enumerate(lines) if number not in dropped)
