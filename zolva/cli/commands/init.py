"""`zolva init`: a starter workspace."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from zolva.cli import CommandError, say


def register(app: typer.Typer) -> None:
    app.command("init")(init)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it. Made if missing.")],
    preset: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Start from a regulation's rules, such as rbi. May be repeated."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER:NAME", help="The agent's model.")] = None,
) -> None:
    """Write a starter workspace. It holds an agent, its policy, a procedure, articles, tests and tools."""
    from guardrails_app.engine.presets import get_preset
    from zolva.starter import AGENT, starter_files

    provider, _, name = (model or "").partition(":")
    if model is not None and not (provider.strip() and name.strip()):
        raise CommandError(f'--model takes PROVIDER:NAME, such as "openai:some-model", not "{model}".')
    try:
        presets = [get_preset(each) for each in dict.fromkeys(preset or [])]
    except ValueError as error:
        raise CommandError(str(error)) from None
    files = starter_files(presets, (provider, name) if model else None)
    if os.path.lexists(folder / ".gitignore"):
        del files[".gitignore"]
    _refuse_to_overwrite(folder, list(files))
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        say(f"Wrote {folder / path}")
    where = shlex.quote(str(folder))
    say(f"\nNext: {'check' if model else 'name'} the model in {folder / AGENT} and set its key. Then run")
    say(f"  zolva validate {where}\n  zolva serve {where}")


def _refuse_to_overwrite(folder: Path, paths: list[str]) -> None:
    targets = [folder / path for path in paths]
    taken = {target for target in targets if os.path.lexists(target)}
    taken |= {parent for target in targets for parent in target.parents if parent.is_file()}
    if taken:
        raise CommandError(f"Nothing was written, since these exist: {', '.join(map(str, sorted(taken)))}")
