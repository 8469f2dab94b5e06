"""A CSV of questions and answers. Each question becomes an article."""

import csv
import io
import re
from collections import defaultdict
from itertools import islice

from agents_app.engine.config import quoted
from agents_app.engine.config.folder import MAX_ARTICLES
from agents_app.engine.knowledge.importing.converted import Converted, Parts, RefusedPart, Unreadable, decode
from agents_app.engine.knowledge.importing.paths import slug_path
from agents_app.engine.knowledge.importing.settings import is_setting, plain_key, take_settings

#: The names that a column may have, the likeliest first.
_QUESTION = ("question", "questions", "q", "frage", "pregunta", "pergunta", "domanda", "vraag", "title")
_ANSWER = (
    *("answer", "answers", "a", "antwort", "respuesta", "resposta", "risposta", "antwoord", "réponse"),
    *("response", "body", "content"),
)
_CATEGORY = ("category", "topic", "section", "kategorie", "categoría", "categoria", "catégorie")
_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
#: A title and empty rows may come first.
_HEADER_WITHIN_ROWS = 20
_HTML = re.compile(
    r"</(?:p|div|span|a|b|i|u|em|strong|[uo]l|li|table|h[1-6]|script)>|<(?:br|p|li)\s*/?>", re.I
)
_ENTITY = re.compile(r"&(?:amp|nbsp|lt|gt|quot|pound|euro|#\d+);")


def read(content: bytes, name: str) -> Parts:
    text = decode(content, 'Save the spreadsheet as "CSV UTF-8".')
    separators = _SEPARATORS
    if declared := _SEPARATOR_LINE.match(text):
        separators, text = declared[1] + separators, text[declared.end() :]
    separator, header_row = _find_header(text, separators)
    header, *rows = _rows(text, separator)[header_row - 1 :]
    columns = _Columns(header, min(map(len, filter(any, rows)), default=0), separator)
    by_path: dict[str, list[Converted]] = defaultdict(list)
    parts: Parts = []
    for number, row in enumerate(rows, start=header_row + 1):
        if any(row) and row != header:
            try:
                article = columns.article(row, number)
                by_path[slug_path(*article.names)].append(article)
            except Unreadable as error:
                parts.append(RefusedPart(f"row {number}", str(error)))
    if not (by_path or parts):
        raise Unreadable("The file has a header, and no questions below it.")
    return [*(_as_one(same) for same in by_path.values()), *parts]


def _find_header(text: str, separators: str) -> tuple[str, int]:
    """The separator that gives a row with both columns, and that row's number."""
    for separator in separators:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for number, row in enumerate(islice(reader, _HEADER_WITHIN_ROWS), start=1):
                if _column(row, _QUESTION) is not None and _column(row, _ANSWER) is not None:
                    return separator, number
        except csv.Error:
            continue
    first_line = quoted(text.strip().partition("\n")[0])
    raise Unreadable(f'No header row names the columns "question" and "answer". It begins {first_line}.')


def _rows(text: str, separator: str) -> list[list[str]]:
    # Without `strict`, a quote that is never closed would take every later row into one answer.
    reader = csv.reader(
        io.StringIO(_without_padding(text, separator)),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[list[str]] = []
    filled = 0
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            filled += any(rows[-1])
            if filled > MAX_ARTICLES + _HEADER_WITHIN_ROWS:
                raise Unreadable(f"The file has more than {MAX_ARTICLES:,} rows, which is the limit.")
    except csv.Error as error:
        if "field limit" in str(error):
            cause = (
                f"a cell of more than {csv.field_size_limit():,} characters, or a quote that is not closed"
            )
        else:
            cause = 'a quote that is not closed. Inside a quoted cell, write each quote twice ("")'
        raise Unreadable(f"Row {len(rows) + 1} has {cause}.") from None
    return rows


def _without_padding(text: str, separator: str) -> str:
    """Remove the spaces after each quoted cell, which a strict reader refuses."""
    edge = re.escape(separator) + r"\n"
    return re.sub(rf'(?<![^{edge}]) *+("(?:[^"]++|"")*+") *+(?![^{edge}])', r"\1", text)


def _column(header: list[str], names: tuple[str, ...]) -> int | None:
    keys = [plain_key(cell) for cell in header]
    return next((keys.index(name) for name in names if name in keys), None)


class _Columns:
    def __init__(self, header: list[str], shortest_row: int, separator: str) -> None:
        self.header, self.separator = header, separator
        #: Some programs end every row with a separator.
        self.width = max(len(header), shortest_row)
        self.question, self.answer, self.category = (
            _column(header, names) for names in (_QUESTION, _ANSWER, _CATEGORY)
        )

    def article(self, row: list[str], number: int) -> Converted:
        cells: dict[int | None, str] = dict(enumerate(row))
        question, answer, category = (cells.pop(at, "") for at in (self.question, self.answer, self.category))
        named = [(name, cells.pop(at, "")) for at, name in enumerate(self.header) if name and at in cells]
        has_unnamed = any(text for at, text in cells.items() if at and at > (self.answer or 0))
        if has_unnamed or (len(row) > self.width and any(text for _, text in named)):
            raise Unreadable(
                "It has more cells than the header. Put quotes around text that holds a separator."
            )
        if self.separator == "," and _is_split_amount(answer, row[(self.answer or 0) + 1 :]):
            raise Unreadable("A comma in an amount seems to end its answer. Put quotes around the answer.")
        question, answer = " ".join(_as_markdown(question).split()), _as_markdown(answer)
        if not (question and answer):
            raise Unreadable(f"{quoted(question)} has no answer." if question else "It has no question.")
        topic = f"Category: {' '.join(category.split())}\n\n" if category else ""
        article = Converted(f"# {question}\n\n{topic}{answer}", place=f"row {number}")
        take_settings(article, [*named, ("category", category)])
        if unused := [name for name, text in named if text and not is_setting(name)]:
            article.notes.append(f"Columns left out: {', '.join(unused)}.")
        article.names = tuple(filter(None, (article.settings.get("language"), category, question)))
        return article


def _is_split_amount(answer: str, later_cells: list[str]) -> bool:
    """Typed without quotes, "$1,000 a day" would make the answer "$1". A bare number may be an id."""
    rest = later_cells[0] if later_cells else ""
    return bool(re.search(r"(?<![\d.,])\d{1,3}$", answer) and re.match(r"0\d\d$|\d{3}[ .]|\d\d ?[€%]", rest))


def _as_markdown(cell: str) -> str:
    if not (_HTML.search(cell) or _ENTITY.search(cell)):
        return cell
    from agents_app.engine.knowledge.importing.web_page import fragment_as_markdown

    has_blocks = re.search(r"<(?:p|div|br|li|table)\b", cell, re.IGNORECASE)
    return fragment_as_markdown(cell if has_blocks else cell.replace("\n", "<br>"))


def _as_one(same: list[Converted]) -> Converted | RefusedPart:
    """One article for a question that is asked more than once, whatever the order of its rows."""
    if len(same) == 1:
        return same[0]
    place = "rows " + ", ".join(each.place.removeprefix("row ") for each in same)
    article = min(same, key=lambda each: each.body)
    if any(each.settings != article.settings for each in same):
        cause = f"{quoted(article.names[-1])} is asked more than once, with different settings. Keep one row."
        return RefusedPart(place, cause)
    heading = article.body.partition("\n\n")[0]
    answers = sorted({each.body.partition("\n\n")[2] for each in same})
    article.place = place
    if len(answers) == 1:
        article.notes.append("The question is repeated with the same answer, and is imported once.")
    else:
        sections = (f"## Answer {number}\n\n{answer}" for number, answer in enumerate(answers, start=1))
        article.body = "\n\n".join([heading, *sections])
        article.notes.append("The question has different answers. All are kept: check that they agree.")
    return article
