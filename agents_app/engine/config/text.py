"""The text of one file in a release, and the paths that such a file may have."""

import hashlib
import os
import re
from pathlib import Path

from agents_app.engine.config.problems import ConfigError, Problem

MAX_FILE_BYTES = 1024 * 1024
MAX_PATH_LENGTH = 255
TOO_LARGE = "The file is larger than 1 MB, which is the limit."
CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def is_config(path: str) -> bool:
    return path.lower().endswith(CONFIG_SUFFIXES)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def normalise_text(text: str) -> str:
    """Text as a release stores it: with LF line endings and no byte order mark."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def file_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def is_too_large(text: str) -> bool:
    return len(text) > MAX_FILE_BYTES or len(text.encode(errors="replace")) > MAX_FILE_BYTES


def text_problem(path: str, text: str) -> Problem | None:
    """Why `text` cannot be stored, if it cannot."""
    if is_too_large(text):
        return Problem(path, None, TOO_LARGE)
    if match := re.search("[\x00\ud800-\udfff]", text):
        line = text.count("\n", 0, match.start()) + 1
        return Problem(path, line, f"Not UTF-8 text: it holds U+{ord(match[0]):04X}. Save it as UTF-8.")
    return None


def path_problem(path: str) -> str | None:
    """Why a release cannot hold a file at `path`, if it cannot. A valid path is safe to export."""
    if len(path) > MAX_PATH_LENGTH:
        return f"A path may be at most {MAX_PATH_LENGTH} characters long."
    if not path.isprintable() or "\\" in path or ":" in path:
        return "A path cannot hold a backslash, a colon or a control character."
    if any(not part or part.startswith(".") for part in path.split("/")):
        return "A path must stay inside the workspace, and no part of it may be empty or begin with a dot."
    if not (is_config(path) or is_markdown(path)):
        return "Only .yaml, .yml, .json and .md files belong to a release."
    return None


def read_text(path: str | os.PathLike[str]) -> str:
    """Read one config or Markdown file. Raises `ConfigError`."""
    name = os.fspath(path)
    try:
        if not Path(name).is_file():
            raise ConfigError([Problem(name, None, "There is no such file.")])
        with open(name, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError([Problem(name, None, TOO_LARGE)])
        text = normalise_text(content.decode())
    except OSError as error:
        raise ConfigError([Problem(name, None, f"The file cannot be read: {error.strerror}.")]) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ConfigError([Problem(name, line, "Not UTF-8 text. Save the file as UTF-8.")]) from None
    if problem := text_problem(name, text):
        raise ConfigError([problem])
    return text
