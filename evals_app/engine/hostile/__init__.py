"""The hostile model: finds out what a hijacked model could do without anybody's confirmation.

It is a script, so it needs no provider. `search.py` is the place to start reading.
"""

from evals_app.engine.hostile.report import HostileReport
from evals_app.engine.hostile.search import Assemble, HostileSearch

__all__ = ["Assemble", "HostileReport", "HostileSearch"]
