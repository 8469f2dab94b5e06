import pytest

from tests.support.bank import bank_files, says, write_files
from zolva import AgentApp
from zolva.bridge.fake import FakeAdapter


@pytest.fixture
def bank(tmp_path):
    """Makes a rehearsal of a workspace that lists `languages`. By default, its model says "Done"."""

    def make(languages="en, es, hi", *script, **more):
        settings = {"zolva.yaml": f"languages: [{languages}]\n"} if languages else {}
        model = FakeAdapter(script=list(script) or [says("Done")] * 6)
        folder = write_files(tmp_path, bank_files(files=settings, **more))
        app = AgentApp.from_config(folder, adapter=model).rehearsal()
        app.model = model
        return app

    return make
