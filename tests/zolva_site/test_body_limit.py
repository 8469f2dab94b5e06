"""`ZOLVA_LIMIT_BODY_BYTES` holds on DRF routes as on turn routes, however the body is sent."""

import pytest

from tests.support.bank import bank_files, write_files
from tests.support.server import Served

#: One route of each kind. Neither conversation exists, so a body that was read whole gets 404.
ROUTES = {
    "/api/v1/tickets/take-over": b'{"session_id": "none"}',
    "/api/v1/feedback": b'{"session_id": "none", "signal": "thumbs_up"}',
}


@pytest.mark.parametrize("limit", [2_000, 6_000_000], ids=["below Django's own", "above Django's own"])
def test_a_body_at_the_limit_is_read_and_one_byte_more_is_refused(tmp_path, limit):
    workspace = write_files(tmp_path / "bank", bank_files("{ provider: openai, name: m }"))
    env = {"OPENAI_API_KEY": "unused", "ZOLVA_LIMIT_BODY_BYTES": str(limit)}
    with Served(workspace, tmp_path / "data", env) as server:
        key = server.key("chat", "desk")

        def post(route, size, chunked):
            body = ROUTES[route].rjust(size)
            content = iter([body[:1000], body[1000:]]) if chunked else body
            with server.client(key) as client:
                return client.post(route, content=content, headers={"Content-Type": "application/json"})

        for route in ROUTES:
            for chunked in (False, True):
                at, over = post(route, limit, chunked), post(route, limit + 1, chunked)
                assert (route, chunked, at.status_code, over.status_code) == (route, chunked, 404, 413)
                assert f"{limit:,} bytes (ZOLVA_LIMIT_BODY_BYTES)" in over.json()["detail"]
