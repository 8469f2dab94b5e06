"""HTML as Markdown. Web pages, Word documents and PDFs all end here, so their articles look alike."""

import re

from bs4 import Tag
from markdownify import MarkdownConverter

from agents_app.engine.knowledge.importing.converted import Unreadable
from agents_app.engine.knowledge.importing.html_tags import CELLS, HEADINGS, text_of

MAX_TABLE_CELLS = 100_000
#: A date or a label may stand above a title, in this many characters.
_ABOVE_TITLE = 100
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\xad\u200b\ufeff\ud800-\udfff]")
_MARKUP = re.compile(r"[\\*`]|<(?=[A-Za-z/!])|\](?=\()|(?<!\w)_(?=\w)|~(?=~)|^(?:#(?=#* )|>|-(?=--))")
#: A first row that holds one of these is data, though it has no figure.
_VALUES = {
    "free",
    "none",
    "no",
    "yes",
    "n/a",
    "nil",
    "no fee",
    "no charge",
    "waived",
    "unlimited",
    "included",
}


def to_markdown(root: Tag) -> str:
    for table in root.find_all("table"):
        if _is_for_layout(table):
            rows = _rows(table)
            for tag in [table, *rows, *(cell for row in rows for cell in _cells(row))]:
                tag.name = "div"
    for row in root.find_all("div"):
        _space_out(row)
    for numbered in root.find_all("ol", start=True):
        numbered["start"] = str(_number(numbered, "start"))
    converter = _Converter(heading_style="atx", bullets="-")
    markdown = _INVISIBLE.sub("", converter.convert_soup(root)).replace("\xa0", " ")
    without_empty_headings = re.sub(r"^#+ +$", "", markdown, flags=re.MULTILINE)
    return re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", without_empty_headings).strip()


def _space_out(row: Tag) -> None:
    """Styles set the spans of a row apart. "Tier 1" beside "25" must not make "Tier 125"."""
    spans = list(row.children)
    if all(isinstance(span, Tag) or not str(span).strip() for span in spans):
        for span in row.find_all("span", recursive=False)[1:]:
            if re.match(r"[\w$€£¥₹]", span.get_text()):
                span.insert_before(" ")


def with_title(markdown: str, title: str) -> str:
    """Raises `Unreadable` if there is no text. A first heading that is alone in its rank is a title."""
    if not markdown:
        raise Unreadable("The document has no text.")
    marks = re.match(r"#+ ", markdown)
    if re.search("^# ", markdown[:_ABOVE_TITLE], re.MULTILINE) and (not marks or marks[0] == "# "):
        return markdown
    if marks and f"\n{marks[0]}" not in markdown:
        return markdown
    return f"# {' '.join(title.split())}\n\n{markdown}"


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Only what would be read as markup, since models and searches read the Markdown itself."""
        return _MARKUP.sub(r"\\\g<0>", _INVISIBLE.sub("", text))

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A relative address leads nowhere once the page has left its site."""
        address = str(el.get("href", "")).strip()
        label = text.strip()
        if not label or not address.lower().startswith(("http://", "https://", "mailto:", "tel:")):
            return text
        if label == address:
            return text
        address = address.replace(" ", "%20").replace("(", "%28").replace(")", "%29")
        return text if "\n" in label else text.replace(label, f"[{label}]({address})", 1)

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """In a table, a picture such as a tick is the cell's value."""
        return str(el.get("alt", "")) if parent_tags.intersection(CELLS) else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Footnote 1 on $25 must not make $251."""
        return f" [{text.strip()}]" if text.strip()[:1].isdigit() else text

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        label = text.strip()
        return f"\n\n{label}\n\n" if el.find([*HEADINGS, "b", "strong"]) else f"\n\n**{label}**\n\n"

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if node.name == "table":
            return _table_in_a_cell(node) if "_inline" in (parent_tags or ()) else self._table(node)
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        is_block = node.name in ("header", "footer", "main", "aside", "figure", "details", "address", "form")
        return f"\n\n{text}\n\n" if is_block else text

    def _table(self, table: Tag) -> str:
        rows = [row for row in _rows(table) if _cells(row)]
        grid = self._grid(rows)
        header_rows = _count_header_rows(rows, grid)
        header = [
            " ".join(dict.fromkeys(filter(None, column))) for column in zip(*grid[:header_rows], strict=True)
        ]
        width = len(grid[0])
        lines = [header or [""] * width, ["---"] * width, *filter(any, grid[header_rows:])]
        caption = table.find("caption")
        above = f"{self.escape(text_of(caption), set())}\n\n" if caption else ""
        return f"\n\n{above}" + "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n\n"

    def _grid(self, rows: list[Tag]) -> list[list[str]]:
        """A merged cell is repeated in each row and column that it covers, so that every row stands alone."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        width = 0
        for top, row in enumerate(rows):
            left, cells = 0, _cells(row)
            is_subheading = len(cells) == 1 and not grid[top]
            for cell in cells:
                while left in grid[top]:
                    left += 1
                right = left + (1 if is_subheading else _number(cell, "colspan"))
                width = max(width, right)
                if width * len(rows) > MAX_TABLE_CELLS:
                    raise Unreadable(f"A table has more than {MAX_TABLE_CELLS:,} cells, which is the limit.")
                text = self._cell(cell)
                for covered in grid[top : top + _number(cell, "rowspan")]:
                    covered.update(dict.fromkeys(range(left, right), text))
                left = right
        return [[row.get(column, "") for column in range(width)] for row in grid]

    def _cell(self, cell: Tag) -> str:
        parts = (self.process_element(child, parent_tags={"td", "_inline"}) for child in cell.children)  # type: ignore[attr-defined]
        return " ".join("".join(parts).split()).replace("|", r"\|")


def _table_in_a_cell(table: Tag) -> str:
    return f" {'; '.join(map(text_of, _rows(table)))} "


def _rows(table: Tag) -> list[Tag]:
    return [row for row in table.find_all("tr") if row.find_parent("table") is table]


def _cells(row: Tag) -> list[Tag]:
    return list(row.find_all(CELLS, recursive=False))


def _number(tag: Tag, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,4})", str(tag.get(attribute, "")))
    return max(1, int(digits[1])) if digits else 1


def _is_for_layout(table: Tag) -> bool:
    if table.find("h1"):
        return True
    # Some help centres give this role to every table, fee tables included.
    if table.get("role") == "presentation" and (len(_rows(table)) < 2 or table.find(["table", *HEADINGS])):
        return True
    if all(len(_cells(row)) < 2 for row in _rows(table)):
        return True
    return len(_rows(table)) == 1 and table.find(["table", *HEADINGS]) is not None


def _count_header_rows(rows: list[Tag], grid: list[list[str]]) -> int:
    """Zero gives an empty header, so that a first row of data is not repeated above every passage."""
    marked = 0
    for row in rows[:-1]:
        in_head = row.parent is not None and row.parent.name == "thead"
        filled = [cell for cell in _cells(row) if text_of(cell)]
        is_subheading = marked and len(_cells(row)) == 1
        if not in_head and (is_subheading or any(cell.name != "th" for cell in filled)):
            break
        marked += 1
    if marked or len(rows) < 2:
        return marked
    first, *others = grid
    if _is_bold(rows[0]) and not _is_bold(rows[1]) and len(_cells(rows[0])) > 1:
        return 1
    if re.search(r"\d", "".join(first)) or _VALUES.intersection(cell.lower() for cell in first):
        return 0
    columns = list(zip(*others, strict=True))[1:]
    has_figures = any(
        sum(bool(re.search(r"\d", cell)) for cell in column) * 2 > len(column) for column in columns
    )
    return int(has_figures and len(others) > 1 and all(first[1:]))


def _is_bold(row: Tag) -> bool:
    return all(text.find_parent(["b", "strong", "th"]) for text in row.find_all(string=re.compile(r"\S")))
