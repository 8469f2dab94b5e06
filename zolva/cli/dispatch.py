"""Finds the commands, and turns their failures into a message and an exit code."""

import importlib
import pkgutil
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from zolva.cli import commands
from zolva.cli.output import say, warn

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AppOption = Annotated[
    str | None,
    typer.Option("--app", metavar="MODULE:ATTR", help="Your own AgentApp or ToolRegistry, to import."),
]

#: Errors that the user can fix, as (module, class, prefix for the message). They are looked up by name to
#: keep start-up fast. That is enough, because an error's module is always loaded by the time it is raised.
_USER_ERRORS = (
    ("agents_app.engine.config.problems", "ConfigError", ""),
    ("django.core.exceptions", "ImproperlyConfigured", ""),
    ("django.core.management.base", "CommandError", ""),
    ("django.db.utils", "OperationalError", "The database cannot be used: "),
)


class CommandError(Exception):
    """Bad input or a failed step: the message is printed and the command exits with 1."""


def _message(error: Exception) -> str | None:
    """The message to print for an error that the user can fix. None for a bug, which gets a traceback."""
    if isinstance(error, CommandError):
        return str(error)
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    for module, name, prefix in _USER_ERRORS:
        if isinstance(error, getattr(sys.modules.get(module), name, ())):
            return f"{prefix}{error}"
    return None


class _Root(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if (message := _message(error)) is None:
                raise
            warn(message)
            raise typer.Exit(1) from None


def group(app: typer.Typer, name: str, help: str | None = None) -> typer.Typer:
    """The group of sub-commands called `name`, made by whichever module asks first."""
    for info in app.registered_groups:
        if info.name == name and info.typer_instance is not None:
            found = info.typer_instance
            break
    else:
        found = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
        app.add_typer(found, name=name)
    if help:
        found.info.help = help
    return found


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"zolva {version('zolva-console')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run a bank's AI agents on its own servers, and prove that they behaved."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="zolva",
        cls=_Root,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # its tracebacks can print local variables, and so secrets
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    build_app()(prog_name="zolva")
