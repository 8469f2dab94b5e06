"""The kinds of file that a release can hold. docs/extending.md shows how to add one."""

from agents_app.engine.config.layout import Layout, all_kinds
from agents_app.engine.file_kinds.base import AnyKind, Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import BuildOptions, RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection, find_connections
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.file_kinds.root_file import RootFile, RootFileKind
from agents_app.engine.file_kinds.sentences import (
    field_changes,
    listed,
    missing_from,
    quoted_list,
    with_defaults,
)

__all__ = [
    "AnyKind",
    "BuildOptions",
    "Claim",
    "Connection",
    "FileKind",
    "Layout",
    "LoadedWorkspace",
    "RootFile",
    "RootFileKind",
    "RuntimeBuilder",
    "Sentence",
    "all_kinds",
    "field_changes",
    "find_connections",
    "listed",
    "missing_from",
    "quoted_list",
    "with_defaults",
]
