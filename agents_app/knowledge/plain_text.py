"""A passage as plain text, since a reply to a customer is never rendered as Markdown."""

from collections.abc import Iterator
from itertools import dropwhile

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def plain_text(passage: str) -> str:
    """The headings at its top are left out. Each cell of a table is named by its column."""
    blocks = SyntaxTreeNode(_MARKDOWN.parse(passage)).children
    body = list(dropwhile(lambda block: block.type == "heading", blocks)) or blocks
    return "\n\n".join(filter(None, map(_text, body)))


def _text(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text" | "code_inline":
            return node.content
        case "fence" | "code_block":
            return node.content.rstrip()
        case "softbreak":
            return " "
        case "hardbreak":
            return "\n"
        case "link":
            return _link("".join(map(_text, node.children)), str(node.attrs["href"]))
        case "bullet_list" | "ordered_list":
            return "\n".join(_items(node))
        case "table":
            return "\n".join(_rows(node))
        case "list_item" | "blockquote":
            return "\n".join(map(_text, node.children))
        case _:
            return "".join(map(_text, node.children))


def _link(words: str, address: str) -> str:
    """A relative address would lead nowhere from a message."""
    is_web_address = address.lower().startswith(("http://", "https://"))
    return f"{words} ({address})" if is_web_address and words != address else words


def _items(listing: SyntaxTreeNode) -> Iterator[str]:
    for number, item in enumerate(listing.children, int(listing.attrs.get("start", 1))):
        mark = f"{number}." if listing.type == "ordered_list" else "-"
        yield f"{mark} " + _text(item).replace("\n", "\n  ")


def _rows(table: SyntaxTreeNode) -> Iterator[str]:
    header, *rows = (
        [_text(cell) for cell in row.children] for part in table.children for row in part.children
    )
    if not rows:
        yield "; ".join(header)
    for row in rows:
        cells = (f"{name}: {cell}" if name else cell for name, cell in zip(header, row, strict=True) if cell)
        yield "- " + "; ".join(cells)
