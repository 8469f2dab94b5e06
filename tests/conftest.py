"""What holds for every test: loopback only, and seeded property tests."""

import ipaddress
import os
import shutil
import socket
from importlib import import_module
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.accounts import api_client, api_key, client_as  # noqa: F401
from tests.support.browser import chromium, console, open_page  # noqa: F401
from tests.support.demo import running_demo  # noqa: F401
from tests.support.flushing import _flush_by_deleting, _flush_without_refilling  # noqa: F401
from tests.support.lock_order import _late_locks, late_locks  # noqa: F401
from tests.support.shortcuts import _shortcuts_for_servers  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# Hypothesis mixes in the literals of whichever of our modules are imported by then, so a seed alone would
# give a test other examples whenever other tests ran before it. It has no setting for this.
providers.is_local_module_file = lambda path: False

# This import configures logging again. Inside a test, that would detach `caplog`.
import_module("zolva_site.asgi")

# A child process is the product as users start it, so it must not inherit the tests' settings.
os.environ.pop("DJANGO_SETTINGS_MODULE", None)


def pytest_itemcollected(item):
    """`-m database` selects the tests that DATABASE_URL affects: pytest-django lets no other test connect."""
    if item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames):
        item.add_marker("database")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """The runtime's threads keep their connections for good, and PostgreSQL drops no database in use."""
    from django.db import connection

    yield
    if connection.vendor == "postgresql":
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = %s AND pid <> pg_backend_pid()",
                [connection.settings_dict["TEST"]["NAME"]],
            )


@pytest.fixture(autouse=True)
def _no_checkpoint_outlives_its_log():
    """Each test's log starts empty, so a checkpoint left by an earlier test would show it as cut off."""
    checkpoints = Path(django_settings.ZOLVA_DATA_DIR) / "checkpoints"
    yield
    shutil.rmtree(checkpoints, ignore_errors=True)


def _require_loopback(host):
    name = host.decode() if isinstance(host, bytes) else host
    if name in (None, "", "localhost"):
        return
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        address = None
    if address is None or not (address.is_loopback or address.is_unspecified):
        raise OSError(f"Tests may reach loopback only, not {name}")


@pytest.fixture(autouse=True, scope="session")
def _loopback_only():
    def guarded(connect):
        def wrapper(self, address):
            if self.family in (socket.AF_INET, socket.AF_INET6):
                _require_loopback(address[0])
            return connect(self, address)

        return wrapper

    def getaddrinfo(host, *args, _real=socket.getaddrinfo, **kwargs):
        _require_loopback(host)
        return _real(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", guarded(socket.socket.connect))
        patch.setattr(socket.socket, "connect_ex", guarded(socket.socket.connect_ex))
        patch.setattr(socket, "getaddrinfo", getaddrinfo)
        yield
