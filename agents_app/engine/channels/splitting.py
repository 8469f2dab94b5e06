"""Cutting a long text into messages that a provider will take."""


def length(text: str) -> int:
    """In UTF-16 units, the strictest way in which a provider counts: most emoji are two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def beginning(text: str, limit: int) -> str:
    """As many whole characters as fit in `limit`."""
    return text[: limit + 1].encode("utf-16-le", "surrogatepass")[: 2 * limit].decode("utf-16-le", "ignore")


def split(text: str, limit: int | None) -> list[str]:
    """Cut at a paragraph, a line, a sentence or a word, so that an amount or a link stays whole."""
    parts = []
    while limit is not None and length(text) > limit:
        longest_part = beginning(text, limit) or text[0]
        cut = _last_break(text[: len(longest_part) + 1]) or len(longest_part)
        parts.append(text[:cut].rstrip())
        text = text[cut:].lstrip()
    return [part for part in (*parts, text) if part]


def _last_break(text: str) -> int:
    """The offset after the best place to cut, or 0 if the text is one word."""
    for separator in ("\n\n", "\n", ". "):
        offset = text.rfind(separator)
        if offset > len(text) // 2:
            return offset + len(separator)
    return max(text.rfind(" "), text.rfind("\n")) + 1
