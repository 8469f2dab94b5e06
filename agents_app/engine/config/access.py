"""The settings that decide what a release can reach, so that a change to one can be kept for admins."""

import re
from typing import Any

from agents_app.engine.config.document import leaves
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import Problems
from agents_app.engine.config.secret_rules import is_secret_key
from agents_app.engine.config.workspace import Workspace

_ACCESS_KEY = re.compile(r"(?:^|_)(?:url|uri|endpoint|host|headers|plugins|extra_body|ledger|backends)$")
#: Below these keys are people's words and names that they chose. None of it is dialled or expanded.
_WORDS = {"cases", "custom", "reasons", "bind", "messages", "agents"}


def access_settings(workspace: Workspace) -> dict[tuple[str, KeyPath], Any]:
    """Every URL, header, plugin, ledger path and `${ENV:...}` reference, by file and key path.

    It reads parsed values, so an escape or an alias hides nothing. A model that has any of these is
    listed with its provider, since the provider decides who receives the key.
    """
    found: dict[tuple[str, KeyPath], Any] = {}
    for file in workspace.config_files():
        if (document := workspace.document(file, Problems())) is None:
            continue  # nothing that fails to parse can be run
        for path, value in leaves(document.data):
            if value is not None and _grants_access(path, value):
                found[file, path] = value
                if provider := document.get((path[0], "provider")):
                    found[file, (path[0], "provider")] = provider
    return found


def _grants_access(path: KeyPath, value: Any) -> bool:
    if path[0] in _WORDS or (path[0] in ("pre", "post", "tools", "tool_output") and "reasons" in path):
        return False
    if any(isinstance(part, str) and (_ACCESS_KEY.search(part) or is_secret_key(part)) for part in path):
        return True
    return isinstance(value, str) and ("${ENV:" in value or (path[0] == "channels" and "://" in value))
