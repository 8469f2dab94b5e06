"""Saves each `Served` the work that is the same every time: importing and migrating."""

import shutil
import sys
from contextlib import closing
from functools import cache

import pytest

from tests.support.fork_server import ForkServer
from tests.support.server import Served

DATABASE = "zolva.sqlite3"


@pytest.fixture(autouse=True, scope="session")
def _shortcuts_for_servers(tmp_path_factory):
    @cache
    def migrated_database():
        folder = tmp_path_factory.mktemp("migrated") / "data"
        Served(None, folder).cli("apikey", "list").check_returncode()  # Any command migrates.
        return folder / DATABASE

    def copy_migrated_database(data_dir):
        """Only into a new folder. A test that has made the folder has its own plans for it."""
        if not data_dir.exists():
            data_dir.mkdir(mode=0o700, parents=True)
            shutil.copy(migrated_database(), data_dir)

    fork_server = ForkServer(tmp_path_factory.mktemp("forked"))
    with pytest.MonkeyPatch.context() as patch, closing(fork_server):
        patch.setattr(Served, "copy_migrated_database", staticmethod(copy_migrated_database))
        if sys.platform == "linux":  # On macOS, system libraries are not safe to use after a fork.
            patch.setattr(Served, "fork_server", fork_server)
        yield
