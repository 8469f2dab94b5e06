"""Replaces Django's command, which writes no audit row and would give a single sign-on user a password."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser


class Command(BaseCommand):
    help = "Use `zolva user password NAME`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", nargs="?", default="NAME")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        raise CommandError(f"Run `zolva user password {username}`, which the audit log records.")
