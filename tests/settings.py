"""The product's settings, in a throw-away data folder and with a database of this process's own."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="zolva-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ["ZOLVA_DATA_DIR"] = _folder

from zolva_site.settings import *  # noqa: E402, F403
from zolva_site.settings import DATABASES  # noqa: E402

# A file, not memory: threads must share it, with the locking that production has.
DATABASES["default"]["TEST"] = {
    "NAME": os.path.join(_folder, "test.sqlite3")
    if "sqlite" in DATABASES["default"]["ENGINE"]
    else f"test_zolva_{os.getpid()}"
}
# A test is one long transaction, which the server's time-out for idle ones would end.
ZOLVA_POSTGRES_TIMEOUTS = False
# SQLite's rows tend to come in order by luck, and PostgreSQL's do not. This shows up a missing ORDER BY.
if "init_command" in DATABASES["default"]["OPTIONS"]:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA reverse_unordered_selects=ON"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
