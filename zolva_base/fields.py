"""Model fields for what customers said: storable on any database, and encrypted once a key is set.

The database may hold only ciphertext, so never filter on their content. Empty text and NULL stay as they are.
"""

import json
import re
from typing import TYPE_CHECKING, Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from zolva_base.encryption import clean_text, decrypt, encrypt

if TYPE_CHECKING:
    _TextField = models.TextField[Any, str]
    _Field = models.Field[Any, Any]
else:
    _TextField, _Field = models.TextField, models.Field

_encode = DjangoJSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# Escaped backslashes are matched too, so that the text `\u0000` is not taken for a NUL.
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")


def storable_json(value: Any) -> str:
    """`value` as JSON text that holds no NUL or lone surrogate, escaped or not."""
    text = _encode(value)
    if "\\u0000" in text:
        text = _ESCAPED_NUL.sub(lambda match: match[1] or "\ufffd", text)
    return clean_text(text)


class PrivateTextField(_TextField):
    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        if value is None or hasattr(value, "as_sql"):
            return value
        return encrypt(clean_text(str(value)))

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        return None if value is None else decrypt(value)


class PrivateJSONField(_Field):
    """JSON data in a text column. `None` is NULL if the field allows it, and JSON's `null` otherwise."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None and self.null else storable_json(value)

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        if hasattr(value, "as_sql"):
            return value
        text = self.get_prep_value(value)
        return None if text is None else encrypt(text)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(decrypt(value))

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)
