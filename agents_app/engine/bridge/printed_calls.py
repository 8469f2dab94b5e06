"""Detects a tool call that arrived as text, because the model's server did not parse it as a call."""

import re
from collections.abc import Sequence

from agents_app.engine.bridge.types import ToolSpec

_MARKUP = re.compile(
    r"</?(?:\w+:)?(?:tool_calls?|tool_use|tool_code|function_calls?|invoke|arg_key)\b|<function[= ]"
    r"|</function>|<parameter[= ]|\[TOOL_(?:CALLS|REQUEST)\]|<[|｜](?:python_tag|tool[_▁]calls?)"
    r"|```\s*tool_(?:code|call)|\bto=functions\."
)
#: A tool name such as `pay` is also a word, so it counts only with the syntax of a call around it.
_AROUND_ANY_NAME = (
    r"""\b(?:NAME)\(\s*(?:\)|\w+\s*[=:]|["'{\d])"""
    r"""|\b(?:NAME)\s*\{\s*(?:\}|["']?\w+["']?\s*:)"""
    r"""|\b(?:functions|default_api)\.(?:NAME)\b|\bto=(?:NAME)\b|</?(?:NAME)[\s/>]"""
    r"""|["'](?:tool|tool_name|function|action)["']\s*:\s*["'](?:NAME)["']"""
)
#: A name such as `freeze_card` is not an ordinary word, so any punctuation of code beside it counts.
_AROUND_IDENTIFIER = r"""\b(?:NAME)["']?\s*[({\[<]|[>\[=:]\s*["']?(?:NAME)\b|^(?:NAME)$"""
_NAMED_IN_JSON = re.compile(r"""["']name["']\s*:\s*["']([\w-]{1,64})["']""")
_ARGUMENTS_IN_JSON = re.compile(r"""["'](?:arguments|parameters|args|input)["']\s*:""")


def is_printed_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    if not tools:
        return False
    names = [spec.name for spec in tools]
    if _MARKUP.search(text) or _matches_with_name(_AROUND_ANY_NAME, names, text):
        return True
    if _matches_with_name(_AROUND_IDENTIFIER, [name for name in names if "_" in name], text):
        return True
    return not set(names).isdisjoint(_NAMED_IN_JSON.findall(text)) and bool(_ARGUMENTS_IN_JSON.search(text))


def _matches_with_name(pattern: str, names: Sequence[str], text: str) -> bool:
    """Whether `pattern` matches, with any of `names` in place of NAME."""
    mentioned = "|".join(re.escape(name) for name in names if name in text)
    return bool(mentioned) and re.search(pattern.replace("NAME", mentioned), text, re.MULTILINE) is not None
