"""The live runtime, for a REST view."""

from agents_app.engine.runtime import Runtime
from agents_app.releases import live
from zolva_base.api import ApiError


def runtime_or_503(*, newest: bool = False) -> Runtime:
    try:
        return live.runtime(newest=newest)
    except live.NoRelease as error:
        raise ApiError(503, str(error)) from None
