"""What the product offers its users, read from the code: names, commands, routes and variables."""

import ast
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import typer.main

from agents_app.engine.limits import Limits, setting_name
from zolva.cli import build_app

ROOT = Path(__file__).parents[2]
MODULES = ("zolva", "zolva.bridge", "zolva.bridge.fake", "zolva.handover", "zolva.sessions")
_VARIABLE = re.compile(r"ZOLVA_[A-Z_]*[A-Z]|[A-Z]+_API_KEY|[A-Z]+_URL")


def names():
    """`zolva.tool` and the like, each with its object."""
    modules = map(import_module, MODULES)
    return {
        f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__
    }


def commands():
    """`zolva audit verify` and the like, each with its parameters."""

    def walk(name, command):
        for word, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {word}", inner)
        if not hasattr(command, "commands"):
            yield name, command.params

    return dict(walk("zolva", typer.main.get_command(build_app())))


def flags(parameters):
    return {flag for each in parameters for flag in (*each.opts, *each.secondary_opts) if flag[0] == "-"}


def routes():
    """`POST /api/v1/feedback` and the like, each with its OpenAPI operation if it has one."""
    from django.urls import get_resolver

    from zolva_site.app_discovery import app_modules
    from zolva_site.openapi import document

    found = {
        f"{method.upper()} {path}": operation
        for path, operations in document()["paths"].items()
        for method, operation in operations.items()
    }
    for name in ("openapi", "healthz", "readyz", "metrics"):
        found.setdefault(f"GET /{get_resolver().namespace_dict['site'][1].reverse(name)}", {})
    for module in app_modules("routing"):
        found |= {f"WS /{route.pattern}": {} for route in getattr(module, "websocket_routes", ())}
        for route in getattr(module, "http_routes", ()):
            found.setdefault("POST /" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(route.pattern)), {})
    return found


def variables():
    """Every environment variable that the source names, with its default if that is a number."""
    from zolva_site import settings
    from zolva_site.roles import Role

    packages = [path for path in ROOT.iterdir() if re.fullmatch(r"zolva(_\w+)?|\w+_app", path.name)]
    trees = {path: ast.parse(path.read_bytes()) for package in packages for path in package.rglob("*.py")}
    own = trees[Path(settings.__file__)]
    # A Django setting that settings.py does not read from the environment is only wiring.
    wiring = set(vars(settings)) - _named_in(own)
    found = dict.fromkeys({name for tree in trees.values() for name in _named_in(tree)} - wiring)
    found |= {f"ZOLVA_OIDC_{role.upper()}_GROUPS": None for role in Role.values}
    found |= {setting_name(limit.name): limit.default for limit in fields(Limits)}
    for node in ast.walk(own):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_positive":
            name, default = node.args[:2]
            if isinstance(default, ast.Constant):  # Any other is a limit's default, which is listed above.
                found[name.value] = default.value
    return found


def _named_in(tree):
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {text for text in constants if isinstance(text, str) and _VARIABLE.fullmatch(text)}
