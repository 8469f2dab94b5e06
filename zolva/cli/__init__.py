"""The `zolva` command, and what its sub-commands share."""

from zolva.cli.dispatch import AppOption, CommandError, JsonOption, build_app, group, main
from zolva.cli.host import cli_actor, load_app, setup_django
from zolva.cli.output import print_json, print_table, say, warn

__all__ = [
    "AppOption",
    "CommandError",
    "JsonOption",
    "build_app",
    "cli_actor",
    "group",
    "load_app",
    "main",
    "print_json",
    "print_table",
    "say",
    "setup_django",
    "warn",
]
