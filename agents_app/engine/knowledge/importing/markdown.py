"""Markdown, which may have another tool's front matter."""

import re
import tomllib
from typing import Any

import yaml

from agents_app.engine.knowledge.articles import first_heading
from agents_app.engine.knowledge.front_matter import split
from agents_app.engine.knowledge.importing.converted import Converted, Parts, Unreadable, counted, decode
from agents_app.engine.knowledge.importing.settings import take_settings

_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
#: Code is matched too, so that a comment in it is kept.
_COMMENT = re.compile(
    r"(?P<code>^```.*?(?:^```|\Z)|`[^`\n]+`)|<!--.*?(?P<end>-->|\Z)", re.DOTALL | re.MULTILINE
)
_KEY_LINE = re.compile(r"\s*---[ \t]*\n\s*[\w-]+[ \t]*:")


def read(content: bytes, name: str) -> Parts:
    stated, body = _front_matter(decode(content))
    article = Converted(body)
    if dropped := take_settings(article, stated):
        article.notes.append(f"Dropped from its front matter: {', '.join(dropped)}.")
    if comments := sum(bool(match["end"]) for match in _COMMENT.finditer(body)):
        article.body = _COMMENT.sub(lambda match: "" if match["end"] else match[0], body)
        article.notes.append(f"Left out: {counted(comments, 'comment')}.")
    if not first_heading(article.body):
        article.defaults["title"] = name
    return [article]


def _front_matter(text: str) -> tuple[list[tuple[str, Any]], str]:
    """The keys with their values, repeated keys too, and the text below them."""
    if toml := _TOML.match(text):
        try:
            pairs = tomllib.loads(toml[1]).items()
        except tomllib.TOMLDecodeError as error:
            raise Unreadable(f"Its front matter is not valid TOML: {error}.") from None
        return [(k, v if isinstance(v, list | dict) else str(v)) for k, v in pairs], text[toml.end() :]
    source, body_start = split(text)
    if not body_start and _KEY_LINE.match(text):
        raise Unreadable('Its front matter is never closed. End it with a line that holds only "---".')
    try:
        root = yaml.compose(source, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" on line {mark.line + 1}" if mark else ""
        advice = "Put quotes around a value that holds a colon, and indent with spaces."
        raise Unreadable(f"Its front matter is not valid YAML{place}. {advice}") from None
    if root is None:
        return [], text[body_start:]
    if not isinstance(root, yaml.MappingNode):
        raise Unreadable('Its front matter must hold keys with their values, as in "audience: staff".')
    keys = (pair for pair in root.value if isinstance(pair[0], yaml.ScalarNode))
    return [(key.value, _value(value)) for key, value in keys], text[body_start:]


def _value(node: yaml.Node) -> Any:
    """Text as it was typed, so that the language `no` is not read as false."""
    if not isinstance(node, yaml.ScalarNode):
        return [item.value for item in node.value if isinstance(item, yaml.ScalarNode)]
    return "" if node.tag.endswith(":null") else node.value
