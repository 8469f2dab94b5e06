"""`zolva user` and `zolva apikey`."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated, Any

import typer

from zolva.cli import (
    CommandError,
    JsonOption,
    cli_actor,
    group,
    print_json,
    print_table,
    say,
    setup_django,
    warn,
)

Name = Annotated[str, typer.Argument(metavar="NAME")]
RoleOption = Annotated[str, typer.Option("--role", help="admin, compliance, support or auditor.")]
PasswordStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]


def register(app: typer.Typer) -> None:
    users = group(app, "user", help="Manage who signs in to the console.")
    users.command("create")(create_user)
    users.command("list")(list_users)
    users.command("role")(set_role)
    users.command("password")(set_password)
    users.command("unlock")(unlock)
    users.command("deactivate")(deactivate)
    users.command("reactivate")(reactivate)
    keys = group(app, "apikey", help="Manage the keys of the systems that call the API.")
    keys.command("create")(create_key)
    keys.command("list")(list_keys)
    keys.command("rotate")(rotate_key)
    keys.command("revoke")(revoke_key)


def create_user(name: Name, role: RoleOption, password_stdin: PasswordStdin = False) -> None:
    """Add a user. The password is asked for or, with no terminal, generated and printed."""
    with _database(), _password(password_stdin) as password:
        from zolva_site import accounts

        user = accounts.create_user(name=name, role=role, password=password, actor=cli_actor())
        say(f"Created {user.username} with the role {user.role}.")


def list_users(as_json: JsonOption = False) -> None:
    """Show every user."""
    with _database():
        from zolva_site import accounts

        _show(accounts.summaries(), ("name", "role", "status", "sign_in", "last_sign_in"), as_json)


def set_role(name: Name, role: RoleOption) -> None:
    """Give a user another role."""
    with _database():
        from zolva_site import accounts

        accounts.set_role(user=accounts.user_named(name), role=role, actor=cli_actor())
    say(f"{name} now has the role {role}.")


def set_password(name: Name, password_stdin: PasswordStdin = False) -> None:
    """Set a new password, which ends the user's sessions and lifts a lockout."""
    with _database():
        from zolva_site import accounts

        user = accounts.user_named(name)
        with _password(password_stdin) as password:
            accounts.set_password(user=user, password=password, actor=cli_actor())
            say(f"{user.username} has a new password.")


def unlock(name: Name) -> None:
    """Lift a lockout."""
    with _database():
        from zolva_site import accounts

        accounts.unlock(user=accounts.user_named(name), actor=cli_actor())
    say(f"{name} is unlocked.")


def deactivate(name: Name) -> None:
    """Sign a user out and keep them out."""
    with _database():
        from zolva_site import accounts

        accounts.set_active(user=accounts.user_named(name), active=False, actor=cli_actor())
    say(f"{name} is deactivated.")


def reactivate(name: Name) -> None:
    """Let a deactivated user sign in again."""
    with _database():
        from zolva_site import accounts

        accounts.set_active(user=accounts.user_named(name), active=True, actor=cli_actor())
    say(f"{name} can sign in again.")


def create_key(
    name: Name,
    scopes: Annotated[
        list[str] | None,
        typer.Option("--scope", help="chat (the default), desk, read or privacy. Repeatable."),
    ] = None,
) -> None:
    """Create a key. Only the key is printed on standard output."""
    with _database():
        from zolva_site import keys

        issued = keys.create_key(name=name, scopes=scopes or ["chat"], actor=cli_actor())
    say(issued.token)
    warn(f"Created {name} with the scopes: {', '.join(issued.key.scopes)}. The key is not shown again.")


def list_keys(as_json: JsonOption = False) -> None:
    """Show every key, by its first characters."""
    with _database():
        from zolva_site import keys

        _show(keys.summaries(), ("name", "prefix", "scopes", "status", "last_used", "expires"), as_json)


def rotate_key(
    name: Name,
    grace_hours: Annotated[int, typer.Option(min=0, max=2160, help="How long the old key still works.")] = 24,
) -> None:
    """Replace a key with one of the same name and scopes. Only the new key is printed on standard output."""
    with _database():
        from zolva_site import keys

        newest = keys.keys_named(name)[0]
        issued = keys.rotate_key(key=newest, grace=timedelta(hours=grace_hours), actor=cli_actor())
    say(issued.token)
    warn(f"The old key ({newest.prefix}) works for {grace_hours} more hour(s).")


def revoke_key(name: Annotated[str, typer.Argument(metavar="NAME_OR_PREFIX")]) -> None:
    """Stop every key of this name, or the one with this prefix."""
    with _database():
        from zolva_site import keys

        for key in keys.keys_named(name):
            keys.revoke_key(key=key, actor=cli_actor())
            say(f"Revoked {key.name} ({key.prefix}).")


@contextmanager
def _database() -> Iterator[None]:
    """Set up Django, and turn a service's refusal into the command's error."""
    setup_django()
    from django.core.exceptions import ValidationError

    try:
        yield
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from error


@contextmanager
def _password(from_stdin: bool) -> Iterator[str]:
    if from_stdin:
        yield sys.stdin.readline().rstrip("\r\n")
    elif sys.stdin.isatty():
        yield typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        generated = secrets.token_urlsafe(15)
        yield generated
        say(f"Password: {generated}")


def _show(rows: list[dict[str, Any]], columns: tuple[str, ...], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    else:
        headers = [column.replace("_", " ").capitalize() for column in columns]
        print_table(headers, ([_cell(row[column]) for column in columns] for row in rows))


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    return ",".join(value) if isinstance(value, list) else value or "-"
