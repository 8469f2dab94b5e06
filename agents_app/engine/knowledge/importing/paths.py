"""Names of files and questions as paths that are safe on any system, and the same at every import."""

import re
import unicodedata

from agents_app.engine.config import file_hash
from agents_app.engine.config.folder import SKIPPED_FOLDERS

#: For one part of a path. File systems count bytes.
_MAX_BYTES = 100
#: Windows cannot store the first names, and a workspace's reader passes over the others.
_RESERVED = re.compile("|".join([r"con|prn|aux|nul|com\d|lpt\d", *SKIPPED_FOLDERS]))
#: Punctuation that changes a name's meaning, as a symbol does: "5%" is not "5", nor "C#" "C".
_MEANINGFUL = "%#"


def slug(name: str) -> str:
    """Letters and digits of any script are kept. A hash stands for whatever else told two names apart."""
    name = " ".join(unicodedata.normalize("NFKC", name).lower().split())
    kept = (char if char == "_" or unicodedata.category(char)[0] in "LNM" else " " for char in name)
    words = "-".join("".join(kept).split()).strip("_-")
    short = words.encode()[:_MAX_BYTES].decode(errors="ignore").rstrip("-")
    has_symbol = any(char in _MEANINGFUL or unicodedata.category(char)[0] == "S" for char in name)
    if short and short == words and not has_symbol and not _RESERVED.fullmatch(short):
        return short
    return f"{short or 'article'}-{file_hash(ascii(name))[:6]}"


def slug_path(*names: str) -> str:
    return "/".join(map(slug, names))
