"""The demo's generated passwords and API key, kept in its data folder so that a restart prints the same."""

import secrets
from pathlib import Path

from pydantic import BaseModel

from zolva.cli import CommandError
from zolva_base.permissions import Scope

#: Each login with its role. Publishing a change takes two people, hence the approver.
ROLES = {
    "admin": "admin",
    "compliance": "compliance",
    "approver": "compliance",
    "support": "support",
    "auditor": "auditor",
}


class Logins(BaseModel):
    passwords: dict[str, str] = {}
    api_key: str = ""


def claim(data_dir: Path) -> Path:
    """Mark `data_dir` as the demo's, and return the file of logins that marks it.

    It refuses a folder with another database, because fictional history must never enter a real audit log.
    """
    file = data_dir / "demo-logins.json"
    if not file.exists():
        if any(data_dir.glob("*.sqlite3")):
            raise CommandError(
                f"{data_dir} holds a database that the demo did not make. "
                "Unset ZOLVA_DATA_DIR, or point it at an empty folder."
            )
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
    return file


def ensure(file: Path) -> Logins:
    """Create whatever is missing. What was changed in the console since is left as it is."""
    from zolva_site import accounts, keys  # They import models, so Django must be set up first.

    logins = Logins.model_validate_json(file.read_text() or "{}")
    for name in ROLES:
        logins.passwords.setdefault(name, secrets.token_hex(8))
    if keys.find_key(logins.api_key) is None:
        name = f"demo-{secrets.token_hex(2)}"
        logins.api_key = keys.create_key(name=name, scopes=list(Scope), actor="system").token
    file.write_text(logins.model_dump_json(indent=2))
    existing = {user["name"] for user in accounts.summaries()}
    for name, role in ROLES.items():
        if name not in existing:
            accounts.create_user(name=name, role=role, password=logins.passwords[name], actor="system")
    return logins
