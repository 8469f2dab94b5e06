"""Searching conversations.

Their text may be encrypted, so words are matched in Python, in recent ones only.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

from django import forms
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.conversations.models import Conversation, Entry, Status, conversation_id
from agents_app.engine.prompting import seen_by_customer

#: Words are searched for in this many of the latest conversations that pass the other filters.
SEARCHED = 1000
MAX_CHARS = 300
#: A filter beside those of `Status`: the last turn asked for a confirmation that can no longer be given.
UNCONFIRMED = "unconfirmed"

_PHRASE_OR_WORD = re.compile(r'["“”]([^"“”]+)["“”]|([^\s"“”]+)')
_DIGIT_GROUPING = re.compile(r"(?<=\d),(?=\d)")

Row = TypeVar("Row", bound=Model)


class ConversationFilter(forms.Form):
    q = forms.CharField(
        label=_("Customer, conversation or words"),
        required=False,
        max_length=MAX_CHARS,
        widget=forms.SearchInput,
    )
    agent = forms.CharField(label=_("Agent"), required=False, max_length=200, widget=forms.Select)
    status = forms.ChoiceField(
        label=_("Last turn"),
        required=False,
        choices=[("", _("Any")), *Status.choices, (UNCONFIRMED, _("Not confirmed"))],
    )
    since = forms.DateField(label=_("From (UTC)"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To (UTC)"), required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, *args: Any, agents: Iterable[str]) -> None:
        super().__init__(*args)
        names = sorted({*agents, self.data.get("agent", "")} - {""})
        self.fields["agent"].widget.choices = [("", _("Any")), *((name, name) for name in names)]

    def clean_until(self) -> date | None:
        since: date | None = self.cleaned_data.get("since")
        until: date | None = self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError(_("This is before the From date. Swap the two dates."))
        return until


@dataclass(frozen=True)
class Searchable:
    """A row of a list: its conversation, and any words of its own."""

    conversation: Conversation
    text: str = ""


def matching(
    *, q: str, agent: str, status: str, since: date | None, until: date | None
) -> tuple[QuerySet[Conversation], bool]:
    """The conversations that pass the filters, and whether older ones were left unsearched."""
    found = Conversation.objects.defer("state")
    if agent:
        found = found.filter(agent=agent)
    is_in_time = Q(confirm_by__gt=timezone.now())
    if status == Status.AWAITING_CONFIRMATION:
        found = found.filter(is_in_time, status=status)
    elif status == UNCONFIRMED:
        found = found.filter(~is_in_time, status=Status.AWAITING_CONFIRMATION)
    elif status:
        found = found.filter(status=status)
    if since:
        found = found.filter(updated_at__gte=datetime.combine(since, time.min, UTC))
    if until:
        found = found.filter(updated_at__lte=datetime.combine(until, time.max, UTC))
    if not q:
        return found, False
    if Conversation.objects.filter(by_identifier([q])).exists():
        return found.filter(by_identifier([q])), False
    return by_words(found.order_by("-updated_at", "-pk"), q, Searchable)


def by_identifier(names: Iterable[str], path: str = "") -> Q:
    """A filter for conversations that have one of `names` as their customer, session or id.

    `path` is the lookup from the filtered model to its conversation, such as `conversation__`. Each name is
    tried as typed, in lower case and in upper case, because a case-insensitive comparison could use no index.
    """
    spellings = {spelling for name in names for spelling in (name, name.lower(), name.upper())}
    ids = spellings | {conversation_id(spelling) for spelling in spellings}
    return Q((f"{path}customer_ref__in", spellings)) | Q((f"{path}id__in", ids))


def by_words(
    rows: QuerySet[Row], query: str, describe: Callable[[Row], Searchable], path: str = ""
) -> tuple[QuerySet[Row], bool]:
    """The rows that have every word of `query`, and whether some rows were left unsearched.

    A word may be the customer, the session or the agent, or be in the row's text or in any message. It reads
    the first `SEARCHED` rows, and up to as many more whose customer, session or id is one of the words.
    """
    words = [phrase or word for phrase, word in _PHRASE_OR_WORD.findall(query)] or [query]
    patterns = {_normalise(word): _pattern(_normalise(word)) for word in words}
    first = list(rows[: SEARCHED + 1])
    read = {
        row.pk: describe(row)
        for row in [*first[:SEARCHED], *rows.filter(by_identifier(words, path))[:SEARCHED]]
    }

    def found_in(text: str) -> set[str]:
        normalised = _normalise(text)
        return {word for word, pattern in patterns.items() if pattern.search(normalised)}

    in_messages: defaultdict[str, set[str]] = defaultdict(set)
    entries = Entry.objects.filter(conversation__in={row.conversation.pk for row in read.values()})
    for entry in entries.iterator():
        found = in_messages[entry.conversation_id]
        if len(found) == len(patterns):
            continue
        message = entry.message
        if seen_by_customer(message):
            found |= found_in(message.content)

    def has_every_word(row: Searchable) -> bool:
        conversation = row.conversation
        names = (conversation.customer_ref or "", conversation.session_id, conversation.agent)
        return patterns.keys() <= {
            *map(_normalise, names),
            *found_in(row.text),
            *in_messages[conversation.pk],
        }

    matches = [pk for pk, row in read.items() if has_every_word(row)]
    return rows.filter(pk__in=matches), len(first) > SEARCHED


def _normalise(text: str) -> str:
    """Remove differences of case, of apostrophe, and of commas in a number."""
    return _DIGIT_GROUPING.sub("", unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'"))


def _pattern(word: str) -> re.Pattern[str]:
    """Part of a word is enough, except in a reference: `c4` is not found in `c42`."""
    is_reference = re.search("[a-z]", word) and re.search("[0-9]", word)
    return re.compile(f"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])" if is_reference else re.escape(word))
